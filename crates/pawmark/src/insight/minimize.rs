//! `pawmark minimize`.

use std::process::ExitCode;

use pawmark_engine::project::Project;
use pawmark_engine::summary::{duration, tests};
use pawmark_insight::minimize::Redundant;
use pawmark_survey::gather::gather;
use pawmark_survey::knowledge::Knowledge;

use crate::report;

const NAMED_TESTS: usize = 3;

pub fn minimize(project: &Project, json: bool) -> anyhow::Result<ExitCode> {
    let suite = gather(&mut Knowledge::load(project)?)?.suite;
    let advice = pawmark_insight::minimize::minimize(&suite);
    report::print(json, &advice, || {
        let mut lines = vec![format!(
            "{} of {} touch all {} files and functions that the suite touches, in {} of {}.",
            advice.kept.len(),
            tests(suite.tests.len()),
            advice.touched,
            duration(advice.kept_seconds),
            duration(advice.total_seconds),
        )];
        if !advice.redundant.is_empty() {
            lines.push(
                "The others touch nothing more, though they may check more. Nothing is deleted."
                    .into(),
            );
        }
        lines.extend(advice.redundant.iter().flat_map(describe));
        lines
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(Redundant { name, seconds, covered_by }: &Redundant) -> [String; 2] {
    let (named, others) = covered_by.split_at(covered_by.len().min(NAMED_TESTS));
    let more =
        if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    [format!("  {name} ({seconds:.3} s)"), format!("    covered by {}{more}", named.join(", "))]
}
