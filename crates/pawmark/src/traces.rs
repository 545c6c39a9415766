//! `pawmark export` and `pawmark import`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use pawmark_core::prost::SpawnOrder;
use pawmark_engine::project::Project;
use pawmark_survey::traces::{self, Trace};

use crate::arguments::TraceOutput;
use crate::report;

pub fn export(project: &Project, output: &TraceOutput, direct: bool) -> Result<ExitCode> {
    write(traces::export(project, output.filter, direct)?, output)
}

pub fn import(
    project: &Project,
    logs: [&Path; 2],
    order: Option<SpawnOrder>,
    output: &TraceOutput,
) -> Result<ExitCode> {
    write(traces::import(project, logs, order, output.filter)?, output)
}

fn write(traces: Vec<Trace>, output: &TraceOutput) -> Result<ExitCode> {
    let result = BTreeMap::from([("tests", traces)]);
    match &output.output {
        None => report::write_json(std::io::stdout().lock(), &result)?,
        Some(path) => File::create(path)
            .and_then(|file| report::write_json(file, &result))
            .with_context(|| format!("cannot write {}", path.display()))?,
    }
    Ok(ExitCode::SUCCESS)
}
