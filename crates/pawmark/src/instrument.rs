//! `pawmark instrument`: probes for an app that can have no agent.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Error, Result};

use crate::report;

#[derive(clap::Args)]
pub struct Instrument {
    /// Class files, folders and jars: all of the app's own code, at once
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A new or empty folder for the copies with probes, and their runtime
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// What the collector calls the app
    #[arg(long, value_name = "NAME", default_value = "android")]
    client: String,
}

pub fn instrument(arguments: Instrument, json: bool) -> Result<ExitCode> {
    let Instrument { inputs, output, client } = arguments;
    let summary = pawmark_instrument::instrument(&inputs, &output, &client).map_err(Error::msg)?;
    report::print(json, &summary, || {
        let whole = |class| format!("{class} is too large for probes, and counts for every test.");
        let mut lines: Vec<String> = summary.whole.iter().map(whole).collect();
        lines.push(format!(
            "Classes with probes: {}. Methods: {}.",
            summary.classes, summary.methods
        ));
        lines.push("Build the app from these, in place of the inputs:".into());
        let paths = summary.outputs.iter().chain([&summary.runtime]);
        lines.extend(paths.map(|path| format!("  {}", path.display())));
        lines
    })?;
    Ok(ExitCode::SUCCESS)
}
