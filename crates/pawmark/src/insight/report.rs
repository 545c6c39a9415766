//! `pawmark report`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use pawmark_engine::project::Project;
use pawmark_engine::say;
use pawmark_survey::overview::{overview, page};

use super::markdown;
use crate::report::write_json;

#[derive(Args)]
pub struct Report {
    /// Where to write it [default: .pawmark/report.html, or standard output for the other formats]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a short summary for a CI job in place of the page
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// As for `gaps`
    #[arg(long, value_name = "REVISION")]
    since: Option<String>,
}

pub fn report(project: &Project, arguments: Report, json: bool) -> Result<ExitCode> {
    let (overview, gathered) = overview(project, arguments.since)?;
    let (mut bytes, mut output) = (Vec::new(), arguments.output);
    if arguments.markdown {
        bytes = markdown::summary(&overview).into();
    } else if json {
        write_json(&mut bytes, &overview)?;
    } else {
        bytes = pawmark_server::report_page(&serde_json::to_string(&page(
            project, &overview, &gathered,
        ))?)
        .into();
        output.get_or_insert_with(|| project.records_folder().join("report.html"));
    }
    match output {
        Some(path) => {
            fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
            say(format_args!("wrote {}", path.display()));
        }
        None => io::stdout().write_all(&bytes)?,
    }
    Ok(ExitCode::SUCCESS)
}
