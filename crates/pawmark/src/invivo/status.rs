//! `pawmark invivo status`.

use std::process::ExitCode;

use pawmark_client::link::Link;
use pawmark_engine::project::Project;
use pawmark_invivo::tally::Tally;
use pawmark_live::production::headline;

use crate::report;

pub fn status(project: &Project, json: bool) -> anyhow::Result<ExitCode> {
    let tally: Tally = Link::find(project)?.get("/api/invivo")?;
    report::print(json, &tally, || {
        let mut lines = Vec::new();
        for counts in &tally.bindings {
            lines.push(headline(counts));
            for cause in &counts.causes {
                let state = if cause.has_state { ", with its state" } else { "" };
                lines.push(format!(
                    "{:7}  {} ({}{state})",
                    cause.count, cause.failure.message, cause.failure.cause
                ));
            }
            lines.extend(
                counts
                    .reasons
                    .iter()
                    .map(|(reason, count)| format!("{count:7}  inconclusive: {reason}")),
            );
            lines.extend(counts.disabled.iter().map(|why| format!("         disabled: {why}")));
        }
        if lines.is_empty() {
            lines.push(
                "No verdicts yet. Start the application with `pawmark invivo -- COMMAND`.".into(),
            );
        }
        lines
    })?;
    Ok(ExitCode::SUCCESS)
}
