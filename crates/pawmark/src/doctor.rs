//! `pawmark doctor`.

use std::process::ExitCode;

use pawmark_engine::doctor::{Check, diagnose};
use pawmark_engine::project::{self, Project};
use pawmark_trace::privilege::Privileges;

use crate::report;

pub fn doctor(
    project: Result<Project, project::Error>,
    privileges: &Privileges,
    json: bool,
) -> anyhow::Result<ExitCode> {
    let diagnosis = diagnose(project, privileges);
    report::print(json, &diagnosis, || {
        let mut lines = Vec::new();
        for Check { name, ok, detail, fix } in &diagnosis.checks {
            lines.push(format!("{:4}{name:9}{detail}", if *ok { "ok" } else { "NO" }));
            lines.extend(
                fix.iter().flat_map(|fix| fix.lines()).map(|line| format!("{:13}{line}", "")),
            );
        }
        lines.push(format!("Pawmark {} record here.", if diagnosis.ok { "can" } else { "cannot" }));
        lines
    })?;
    Ok(if diagnosis.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
