//! A short summary for a CI job.

use pawmark_core::text::printable;
use pawmark_engine::summary::{duration, tests};
use pawmark_survey::overview::Overview;

use super::flaky::explain;

const MAX_ENTRIES: usize = 10;
const MAX_LETTERS: usize = 300;

/// Nothing within a code span is markup, a link or a mention.
fn code(text: &str) -> String {
    let text: String = printable(text).chars().take(MAX_LETTERS).collect();
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0) + 1);
    let space = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

fn section(heading: &str, entries: impl ExactSizeIterator<Item = String>) -> String {
    let more =
        entries.len().checked_sub(MAX_ENTRIES + 1).map(|more| format!("and {} more", more + 1));
    let list: String =
        entries.take(MAX_ENTRIES).chain(more).map(|entry| format!("- {entry}\n")).collect();
    if list.is_empty() { list } else { format!("\n**{heading}**\n\n{list}") }
}

pub fn summary(Overview { runs, findings, gaps, .. }: &Overview) -> String {
    let mut text = String::from("### Pawmark\n");
    if let Some(run) = runs.first() {
        let summary = &run.summary;
        text += &format!(
            "\n{} {}: ran {} ({} failed), skipped {}, saved {}.\n",
            code(&run.name),
            if run.passed { "passed" } else { "**failed**" },
            tests(summary.ran),
            summary.failed,
            summary.skipped,
            duration(summary.saved_seconds),
        );
        if summary.left_out > 0 {
            text += &format!("The budget left out {}, still due.\n", tests(summary.left_out));
        }
        if summary.other_shards > 0 {
            text += &format!("Other shards have {}.\n", tests(summary.other_shards));
        }
        if let Some(shadow) = &summary.shadow {
            let (skipped, saved) = (tests(shadow.would_skip), duration(shadow.would_save_seconds));
            text += &format!("Selection would have skipped {skipped} and saved {saved}.\n");
            text += &section(
                "Failures that it would have missed",
                shadow.missed.iter().map(|it| code(it)),
            );
        }
        let reasons =
            summary.reasons.iter().map(|it| format!("{}: {}", tests(it.tests), code(&it.reason)));
        text += &section("Why tests ran", reasons);
    }
    let failures =
        findings.failures.iter().map(|it| format!("{}: {}", code(&it.name), code(&explain(it))));
    text += &section("Failing", failures);
    text += &section(
        "Flaky",
        findings.flaky.iter().map(|it| format!("{}: {}", code(&it.name), code(&it.evidence))),
    );
    if let Some(gaps) = gaps {
        text += &section(
            "Changed, and run by no test",
            gaps.changes.iter().map(|gap| code(&gap.to_string())),
        );
    }
    text
}
