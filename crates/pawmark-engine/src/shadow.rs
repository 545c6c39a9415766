//! What selection would have done in a run that skipped nothing.

use std::fmt;

use pawmark_core::footprint::Outcome;
use pawmark_core::selection::{Decision, Reason};
use pawmark_core::text::printable;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::observed::Observed;
use crate::summary::{duration, tests};

const NAMED_TESTS: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shadow {
    pub would_skip: usize,
    /// What those tests took in this run.
    pub would_save_seconds: f64,
    /// Those of them that failed.
    pub missed: Vec<String>,
}

/// Makes every test run. Returns the positions of those that would not have.
pub(crate) fn overrule(decisions: &mut [Decision]) -> Vec<usize> {
    let spared: Vec<usize> = (0..decisions.len()).filter(|at| decisions[*at].is_skip()).collect();
    let reason = Reason::Forced { why: "--shadow was given".into() };
    spared.iter().for_each(|at| decisions[*at].reason = Some(reason.clone()));
    spared
}

impl Shadow {
    /// With `is_needless`, the command would not have been started at all.
    pub(crate) fn of(observed: &Observed, command: &str, is_needless: bool) -> Self {
        let spared = observed.selections.iter().flat_map(|selection| {
            selection.spared.iter().map(|at| &selection.discovery.tests[*at])
        });
        let spared: FxHashSet<&String> = spared.collect();
        let runs = observed.recording.tests.iter();
        let runs: Vec<_> = runs.filter(|(test, _)| is_needless || spared.contains(test)).collect();
        let failed = runs.iter().filter(|(_, footprint)| match footprint.outcome {
            Outcome::Passed => false,
            Outcome::Unfinished => !observed.status.success(),
            Outcome::Failed => true,
        });
        let mut shadow = Self {
            would_skip: runs.iter().map(|(test, _)| test).collect::<FxHashSet<_>>().len(),
            would_save_seconds: runs.iter().fold(0.0, |sum, it| sum + it.1.duration.as_secs_f64()),
            missed: failed.map(|(test, _)| test.clone()).collect(),
        };
        shadow.missed.dedup();
        if is_needless {
            shadow.would_skip = shadow.would_skip.max(1);
            shadow.would_save_seconds = observed.recording.command.duration.as_secs_f64();
            if shadow.missed.is_empty() && !observed.status.success() {
                shadow.missed.push(command.into());
            }
        }
        shadow
    }
}

impl fmt::Display for Shadow {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (skipped, saved) = (tests(self.would_skip), duration(self.would_save_seconds));
        write!(out, "selection would have skipped {skipped} and saved {saved}, and ")?;
        match self.missed.len() {
            0 => return write!(out, "missed no failure"),
            count => write!(out, "MISSED the failure of {}:", tests(count))?,
        }
        for name in self.missed.iter().take(NAMED_TESTS) {
            write!(out, "\n    {}", printable(name))?;
        }
        if self.missed.len() > NAMED_TESTS {
            write!(out, "\n    and {} more, which --json names", self.missed.len() - NAMED_TESTS)?;
        }
        write!(out, "\n  `pawmark flaky` looks for the cause")
    }
}
