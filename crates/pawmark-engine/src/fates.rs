//! What became of each test in a run, for a report that leaves none out.

use pawmark_core::footprint::{Footprint, Outcome};
use pawmark_core::selection::Decision;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::observed::Observed;

const UNAFFECTED: &str = "unaffected: it passed before, and nothing that it touched has changed";

pub struct Fate {
    pub name: String,
    pub seconds: f64,
    /// `None` if it did not run.
    pub outcome: Option<Outcome>,
    /// Why it ran, or why not.
    pub reason: String,
}

impl Fate {
    pub fn unaffected(name: &str) -> Self {
        Self::not_run(name, UNAFFECTED.into())
    }

    fn not_run(name: &str, reason: String) -> Self {
        Self { name: name.into(), seconds: 0.0, outcome: None, reason }
    }

    fn of_run(name: &str, footprint: &Footprint, reason: String) -> Self {
        let (seconds, outcome) = (footprint.duration.as_secs_f64(), Some(footprint.outcome));
        Self { name: name.into(), seconds, outcome, reason }
    }
}

/// The command itself is among them if it has no tests, or failed although none did.
pub(crate) fn list(observed: &Observed, command: &str, own: &Decision) -> Vec<Fate> {
    let why = |it: &Decision| it.reason.as_ref().map(ToString::to_string).unwrap_or_default();
    // A test that ran several times is listed once, with its worst outcome.
    let mut runs: Vec<_> = observed.recording.tests.iter().map(|(test, run)| (test, run)).collect();
    runs.sort_by_key(|(_, run)| run.outcome);
    let runs: FxHashMap<&String, &Footprint> = runs.into_iter().collect();
    let (mut fates, mut listed) = (Vec::new(), FxHashSet::default());
    for selection in &observed.selections {
        let left_out: FxHashSet<&usize> = selection.course.left_out.iter().collect();
        let elsewhere: FxHashSet<&usize> = selection.course.elsewhere.iter().collect();
        let tests = selection.discovery.tests.iter().zip(&selection.decisions).enumerate();
        for (at, (test, decision)) in tests.filter(|(_, (test, _))| listed.insert(*test)) {
            let due = |how: &str| Fate::not_run(test, format!("{how}: {}", why(decision)));
            fates.push(match runs.get(test) {
                Some(footprint) => Fate::of_run(test, footprint, why(decision)),
                None if decision.is_skip() => Fate::unaffected(test),
                None if elsewhere.contains(&at) => due("left to another shard"),
                None if left_out.contains(&at) => due("left out by the budget, and still due"),
                None => due("not reached, and still due"),
            });
        }
    }
    let unannounced = observed.recording.tests.iter().filter(|(test, _)| listed.insert(test));
    fates.extend(unannounced.map(|(test, _)| Fate::of_run(test, runs[test], String::new())));
    if observed.status.success() {
        // As a test that needed a retry, which the runner has let pass.
        let doubted = fates.iter_mut().filter(|fate| fate.outcome == Some(Outcome::Unfinished));
        doubted.for_each(|fate| fate.outcome = Some(Outcome::Passed));
    }
    let is_blamed = fates.iter().any(|fate| fate.outcome > Some(Outcome::Passed));
    if fates.is_empty() || !observed.status.success() && !is_blamed {
        fates.push(Fate::of_run(command, &observed.recording.command, why(own)));
    }
    fates
}
