//! `pawmark flaky --confirm`: runs a test again, alone and after its suspects.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use pawmark_core::footprint::Outcome;
use pawmark_core::text::printable;
use pawmark_engine::journal::{self, Entry};
use pawmark_engine::say;
use pawmark_engine::summary::count;
use pawmark_insight::flaky::{self, Findings, History};
use serde::{Deserialize, Serialize};

use crate::knowledge::Knowledge;

/// The file through which a `pawmark run --trial` gets its tests, and gives their outcomes.
#[derive(Default, Serialize, Deserialize)]
pub struct Trial {
    pub tests: Vec<String>,
    pub outcomes: Vec<(String, Outcome)>,
}

impl Trial {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        fs::write(path, serde_json::to_vec(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

#[derive(Default, Serialize)]
pub struct Tally {
    passed: u16,
    failed: u16,
}

#[derive(Serialize)]
pub struct Confirmation {
    name: String,
    alone: Tally,
    /// The tests that it was then run after, in their order.
    after: Vec<String>,
    in_order: Tally,
    /// `order`, `flaky`, `fails`, `passes` or `not-run`.
    verdict: &'static str,
}

impl Confirmation {
    pub fn has_failed(&self) -> bool {
        self.alone.failed + self.in_order.failed > 0
    }

    pub fn lines(&self) -> Vec<String> {
        let verdict = match self.verdict {
            "order" => "its outcome depends on the tests before it",
            "flaky" => "it both passes and fails",
            "fails" => "it fails every time",
            "passes" => "it did not fail again, which does not clear it",
            _ => {
                "it could not be run again; run its command with `pawmark run`, or repeat it by hand"
            }
        };
        let tally = |how: String, Tally { passed, failed }: &Tally| {
            (passed + failed > 0).then(|| format!("    {how}: passed {passed}, failed {failed}"))
        };
        let after = match &self.after[..] {
            [_, _, _, _, ..] => format!("after {}", count(self.after.len(), "test")),
            few => format!("after {}", few.join(", ")),
        };
        let tallies = [tally("alone".into(), &self.alone), tally(after, &self.in_order)];
        [format!("  {}: {verdict}", self.name)]
            .into_iter()
            .chain(tallies.into_iter().flatten())
            .collect()
    }
}

/// Tries the flaky tests, the failures that no change explains, and the `named` tests.
pub fn confirm(
    knowledge: &Knowledge,
    histories: &[History],
    findings: &Findings,
    named: &[&String],
    times: u16,
) -> Result<Vec<Confirmation>> {
    let is_flaky = |name: &String| findings.flaky.iter().any(|it| it.name == *name);
    let failures = findings.failures.iter().filter(|it| it.changed.is_none()).map(|it| &it.name);
    let others = failures.filter(|name| !named.contains(name)).chain(named.iter().copied());
    let flaky = findings.flaky.iter().map(|it| (&it.name, &it.suspects[..]));
    let (entries, mut confirmations) = (journal::read(knowledge.project), Vec::new());
    for (name, suspects) in flaky.chain(others.filter(|it| !is_flaky(it)).map(|it| (it, &[][..]))) {
        let plan =
            knowledge.plans.iter().find(|plan| plan.decisions().iter().any(|it| it.0 == name));
        let entry = plan.and_then(|plan| entries.iter().find(|entry| entry.name == plan.name));
        let mut after = flaky::forerunners(histories, name, Outcome::Failed);
        if !suspects.is_empty() {
            let later =
                suspects.iter().filter(|it| !after.contains(it)).cloned().collect::<Vec<_>>();
            after.retain(|test| suspects.contains(test));
            after.extend(later);
        }
        let tally = |before: &[String]| match entry {
            Some(entry) => try_after(&knowledge.project.root, entry, before, name, times),
            None => Ok(Tally::default()),
        };
        say(format_args!("running {} again", printable(name)));
        let alone = tally(&[])?;
        if suspects.is_empty() && alone.passed == 0 {
            // It may need what came before its passes.
            after = flaky::forerunners(histories, name, Outcome::Passed);
        }
        let in_order = if after.is_empty() { Tally::default() } else { tally(&after)? };
        let is_mixed = |it: &Tally| it.passed > 0 && it.failed > 0;
        let verdict = match (alone.passed + in_order.passed, alone.failed + in_order.failed) {
            (0, 0) => "not-run",
            (0, _) => "fails",
            (_, 0) => "passes",
            _ if is_mixed(&alone) || is_mixed(&in_order) => "flaky",
            _ => "order",
        };
        confirmations.push(Confirmation { name: name.clone(), alone, after, in_order, verdict });
    }
    Ok(confirmations)
}

/// A process can load a tracer only once, so each run has its own.
fn try_after(
    root: &Path,
    entry: &Entry,
    before: &[String],
    test: &str,
    times: u16,
) -> Result<Tally> {
    let (file, mut tally) = (tempfile::NamedTempFile::new()?, Tally::default());
    for _ in 0..times {
        Trial { tests: [before, &[test.into()]].concat(), ..Trial::default() }
            .write(file.path())?;
        let mut run = Command::new(std::env::current_exe()?);
        run.args(["run", "--all", "--trial"]).arg(file.path()).args(&entry.arguments);
        run.current_dir(root.join(&entry.folder))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if run
            .status()
            .with_context(|| format!("cannot run {} again", entry.name))?
            .code()
            .is_none()
        {
            bail!("{} was stopped by a signal", entry.name);
        }
        let outcomes = Trial::read(file.path())?.outcomes;
        // A command that is one test has no other name.
        let is_it = |name: &String| name == test || entry.name == test;
        match outcomes.iter().filter(|(name, _)| is_it(name)).map(|(_, outcome)| *outcome).max() {
            Some(Outcome::Passed) => tally.passed += 1,
            Some(_) => tally.failed += 1,
            None => break,
        }
    }
    Ok(tally)
}
