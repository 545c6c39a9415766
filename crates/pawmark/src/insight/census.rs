//! `pawmark census`.

use std::process::ExitCode;

use pawmark_engine::project::Project;
use pawmark_engine::summary::{count, tests};
use pawmark_insight::census::{Census, Extension};
use pawmark_insight::kinds::Kind;
use pawmark_survey::gather::gather;
use pawmark_survey::knowledge::Knowledge;

use crate::report;

const LEADING_PAIRS: usize = 5;

pub fn census(project: &Project, json: bool) -> anyhow::Result<ExitCode> {
    let census = pawmark_insight::census::census(&gather(&mut Knowledge::load(project)?)?.suite);
    report::print(json, &census, || lines(&census))?;
    Ok(ExitCode::SUCCESS)
}

fn lines(census: &Census) -> Vec<String> {
    let mut lines = vec![format!(
        "Touched by {}: {}, {} and {}",
        tests(census.tests),
        count(census.gpls, "general-purpose language"),
        count(census.dsls, "DSL extension"),
        count(census.non_code, "non-code extension"),
    )];
    for group in census.extensions.chunk_by(|one, next| one.kind == next.kind) {
        let heading = match group[0].kind {
            Kind::Gpl => "General-purpose",
            Kind::Dsl => "DSLs",
            Kind::NonCode => "Non-code",
        };
        lines.extend([String::new(), format!("{heading:<32}{:>8}{:>8}", "Files", "Tests")]);
        lines.extend(group.iter().map(
            |Extension { extension, language, files, tests, .. }| {
                let extension =
                    if extension.is_empty() { "(none)".into() } else { format!(".{extension}") };
                format!(
                    "  {extension:<13} {:<16}{files:>8}{tests:>8}",
                    language.unwrap_or_default()
                )
            },
        ));
    }
    if !census.pairs.is_empty() {
        lines.extend([String::new(), format!("{:<40}{:>8}", "Commonest pairs", "Tests")]);
    }
    let pairs = census.pairs.iter().take(LEADING_PAIRS);
    lines.extend(
        pairs.map(|pair| format!("  {:<38}{:>8}", pair.languages.join(" and "), pair.tests)),
    );
    lines
}
