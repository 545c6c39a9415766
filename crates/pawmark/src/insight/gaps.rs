//! `pawmark gaps`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use pawmark_engine::project::Project;
use pawmark_engine::summary::count;
use pawmark_survey::gaps::{Found, Gap, Options, find};
use pawmark_survey::gather::gather;
use pawmark_survey::knowledge::Knowledge;

use crate::report;

#[derive(Args)]
pub struct Gaps {
    /// Count what changed since the work left this revision [default: the main branch]
    #[arg(long, value_name = "REVISION")]
    since: Option<String>,
    /// Leave out the files that match, with * for any text
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Reports of a probed production run: a file, or a folder of them
    #[arg(long, value_name = "PATH")]
    production: Option<PathBuf>,
    /// Exit with 1 if there are such gaps [default: changes]
    #[arg(long, value_name = "KIND", value_delimiter = ',', num_args = 0..=1, default_missing_value = "changes")]
    fail: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Kind {
    Changes,
    Fixtures,
    Production,
}

pub fn gaps(project: &Project, arguments: Gaps, json: bool) -> Result<ExitCode> {
    ensure!(
        arguments.production.is_some() || !arguments.fail.contains(&Kind::Production),
        "--fail production needs the reports of a production run; give them with --production"
    );
    let mut knowledge = Knowledge::load(project)?;
    let gathered = gather(&mut knowledge)?;
    let Gaps { since, exclude, production, fail } = arguments;
    let options = Options { since, exclude, production };
    let found = find(&mut knowledge, &gathered, &options)?;
    report::print(json, &found, || lines(&found, options.production.is_some()))?;
    let fails = fail.iter().any(|kind| match kind {
        Kind::Changes => !found.changes.is_empty(),
        Kind::Fixtures => !found.fixtures.is_empty(),
        Kind::Production => !found.production.is_empty(),
    });
    Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn lines(found: &Found, has_production: bool) -> Vec<String> {
    let Found { since, changes, built, fixtures, production } = found;
    let mut lines = Vec::new();
    let mut list = |heading: String, entries: Vec<String>| {
        lines.extend((!entries.is_empty()).then_some(heading));
        lines.extend(entries.into_iter().map(|entry| format!("  {entry}")));
    };
    let spell = |gaps: &[Gap]| gaps.iter().map(Gap::to_string).collect();
    list(
        format!("{} since {since} that no test has run:", count(changes.len(), "change")),
        spell(changes),
    );
    list(
        "Changed, and read only by the build, so it is not known whether a test runs them:".into(),
        built.clone(),
    );
    list(format!("{} that no test reads:", count(fixtures.len(), "fixture")), fixtures.clone());
    let heading =
        format!("{} that production runs and no test does:", count(production.len(), "function"));
    list(heading, spell(production));
    if production.iter().any(Gap::is_on_the_jvm) {
        lines.push("Those on the JVM are candidates for `pawmark invivo`.".into());
    } else if has_production && production.is_empty() {
        lines.push("Tests run every function that production ran.".into());
    }
    if changes.is_empty() {
        lines.insert(0, format!("No gap among the changes since {since}."));
    }
    lines
}
