//! `pawmark invivo status`.

use std::process::ExitCode;

use pawmark_engine::project::Project;
use pawmark_invivo::tally::{Counts, Tally};
use pawmark_invivo::verdict::Skip;

use crate::fleet::link::Link;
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

pub fn headline(counts: &Counts) -> String {
    let Counts { binding, passed, failed, inconclusive, .. } = counts;
    if counts.instances == 0 {
        return format!("{binding} matches no method that was loaded");
    }
    let skips = counts.skipped.iter().map(|(why, count)| match why {
        Skip::Seen => format!(", {count} seen before"),
        Skip::Policy => format!(", {count} declined by its policy"),
        Skip::Torn => format!(", {count} skipped for a held lock"),
    });
    format!(
        "{binding}: {passed} passed, {failed} failed, {inconclusive} inconclusive{}",
        skips.collect::<String>()
    )
}
