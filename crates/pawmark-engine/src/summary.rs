//! What a run did, in a few lines.

use std::fmt;

use pawmark_core::selection::Decision;
use rustc_hash::FxHashMap;
use serde::Serialize;

const LEADING_REASONS: usize = 3;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// Whether the command was started at all.
    pub started: bool,
    /// No runner divided the command into tests.
    #[serde(skip)]
    pub is_one_test: bool,
    pub tracer: Option<&'static str>,
    pub ran: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Those of the skipped tests that a change reaches, but a rule leaves out.
    #[serde(skip_serializing_if = "is_zero")]
    pub pruned: usize,
    /// What the skipped tests took when they last ran.
    pub saved_seconds: f64,
    /// The most common first.
    pub reasons: Vec<Count>,
}

#[derive(Debug, Serialize)]
pub struct Count {
    pub code: String,
    pub reason: String,
    pub tests: usize,
}

impl Summary {
    /// Counts every test that is due as one that ran.
    pub fn of<'run>(decisions: impl IntoIterator<Item = &'run Decision>) -> Self {
        Self::of_tests(decisions.into_iter().map(|decision| {
            let reason = decision.reason.as_ref().map(|it| (it.code().into(), it.to_string()));
            (reason, decision.duration().as_secs_f64())
        }))
    }

    /// Each test has its seconds, and a code and a reason if it ran.
    pub fn of_tests(tests: impl Iterator<Item = (Option<(String, String)>, f64)>) -> Self {
        let mut summary = Self::default();
        let mut counts = FxHashMap::default();
        for (reason, seconds) in tests {
            if let Some(reason) = reason {
                summary.ran += 1;
                *counts.entry(reason).or_default() += 1;
            } else {
                summary.skipped += 1;
                summary.saved_seconds += seconds;
            }
        }
        let counts =
            counts.into_iter().map(|((code, reason), tests)| Count { code, reason, tests });
        summary.reasons = counts.collect();
        summary.reasons.sort_by(|a, b| b.tests.cmp(&a.tests).then_with(|| a.reason.cmp(&b.reason)));
        summary
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

pub fn tests(count: usize) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.failed {
            _ if !self.started => write!(out, "nothing changed, skipped {}", tests(self.skipped))?,
            0 if self.is_one_test => write!(out, "ran the command as one test")?,
            _ if self.is_one_test => write!(out, "ran the command as one test, which failed")?,
            0 => write!(out, "ran {}, skipped {}", tests(self.ran), self.skipped)?,
            failed => {
                write!(out, "ran {} ({failed} failed), skipped {}", tests(self.ran), self.skipped)?
            }
        }
        if self.pruned > 0 {
            write!(out, " ({} of them pruned)", self.pruned)?;
        }
        match self.saved_seconds {
            ..0.05 => {}
            seconds @ ..120.0 => write!(out, ", saved {seconds:.1} s")?,
            seconds => write!(out, ", saved {:.0} min", seconds / 60.0)?,
        }
        let (leading, others) = self.reasons.split_at(self.reasons.len().min(LEADING_REASONS));
        for Count { reason, tests, .. } in leading {
            write!(out, "\n{tests:>7}  {}", pawmark_core::text::printable(reason))?;
        }
        match others.iter().map(|count| count.tests).sum() {
            0 => Ok(()),
            tests => write!(out, "\n{tests:>7}  other reasons"),
        }
    }
}
