//! What a traced command showed, and how far its passes can be trusted.

use std::process::ExitStatus;

use pawmark_core::footprint::{Moment, Outcome, Recording};
use pawmark_core::selection::{Decision, Reason};
use pawmark_core::text;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::say;
use crate::session::Selection;
use crate::summary::Summary;

pub struct Observed {
    pub status: ExitStatus,
    pub recording: Recording,
    pub selections: Vec<Selection>,
    pub is_answerable: bool,
    pub missed_its_tests: bool,
}

impl Observed {
    fn decisions(&self) -> impl Iterator<Item = (&String, &Decision)> {
        self.selections.iter().flat_map(|it| it.discovery.tests.iter().zip(&it.decisions))
    }

    /// A command that fails with no test to blame may have been failed by any that ran, as by a
    /// leak check at exit, or may need those that did not.
    pub fn doubt_blameless_failure(&mut self) {
        let tests = &mut self.recording.tests;
        if self.status.success() || tests.iter().any(|(_, it)| it.outcome != Outcome::Passed) {
            return;
        }
        tests.iter_mut().for_each(|(_, footprint)| footprint.outcome = Outcome::Unfinished);
        if self.decisions().any(|(_, decision)| decision.is_skip()) {
            self.missed_its_tests = true;
            say(
                "the command failed although no test did; if it needs the skipped tests, give --all",
            );
        }
    }

    /// A failed test that passes on the same inputs without its forerunners must pass with them too.
    pub fn doubt_lone_passes(&mut self) {
        let mut doubts: FxHashMap<String, Moment> = FxHashMap::default();
        for Selection { discovery, decisions, .. } in &self.selections {
            let moment = |decision: &Decision| decision.footprint.as_ref().map(|it| it.moment);
            let mut earliest_skipped: FxHashMap<i64, Moment> = FxHashMap::default();
            for skipped in decisions.iter().filter(|it| it.is_skip()).filter_map(moment) {
                let known = earliest_skipped.entry(skipped.run).or_insert(skipped);
                known.test = known.test.min(skipped.test);
            }
            for (test, decision) in discovery.tests.iter().zip(decisions) {
                if let (Some(Reason::Failed), Some(failure)) = (&decision.reason, moment(decision))
                    && earliest_skipped.get(&failure.run).is_some_and(|it| it.precedes(failure))
                {
                    doubts.insert(test.clone(), failure);
                }
            }
        }
        let mut doubted = None;
        for (test, footprint) in &mut self.recording.tests {
            if let Some(failure) = doubts.get(test).filter(|_| footprint.outcome == Outcome::Passed)
            {
                (footprint.outcome, footprint.moment) = (Outcome::Unfinished, *failure);
                doubted.get_or_insert(&*test);
            }
        }
        if let Some(test) = doubted {
            say(format_args!(
                "{} passed alone, but had failed after other tests; run again to try it with them",
                text::printable(test)
            ));
        }
    }

    /// `own` is the decision on the command itself.
    pub fn summary(&self, own: &Decision) -> Summary {
        if self.selections.is_empty() {
            let failed = usize::from(!self.status.success());
            let reasons = Summary::of([own]).reasons;
            return Summary { is_one_test: true, ran: 1, failed, reasons, ..Summary::default() };
        }
        let tests = &self.recording.tests;
        let ran: FxHashSet<&String> = tests.iter().map(|(test, _)| test).collect();
        let due: FxHashSet<&String> =
            self.decisions().filter(|(_, it)| !it.is_skip()).map(|(test, _)| test).collect();
        let overruling = &ran - &due;
        let reached = self.decisions().filter(|(test, it)| it.is_skip() || ran.contains(test));
        let overruled = Decision::runs(Reason::Forced { why: "its runner did not skip it".into() });
        let taken =
            reached.map(
                |(test, it)| {
                    if it.is_skip() && overruling.contains(test) { &overruled } else { it }
                },
            );
        let failed = tests.iter().filter(|(_, it)| it.outcome == Outcome::Failed).count();
        Summary { failed, ..Summary::of(taken) }
    }
}
