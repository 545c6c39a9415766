//! What a traced command showed, and how far its passes can be trusted.

use std::process::ExitStatus;

use pawmark_core::footprint::{Moment, Outcome, Recording};
use pawmark_core::selection::{Decision, Reason, Standing};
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

fn moment(decision: &Decision) -> Option<Moment> {
    decision.footprint.as_ref().map(|footprint| footprint.moment)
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
        if self.selections.iter().any(|it| it.course.absent().next().is_some()) {
            say(
                "the command failed although no test did; it may need the tests that were left out",
            );
        } else if self.decisions().any(|(_, decision)| decision.is_skip()) {
            self.missed_its_tests = true;
            say(
                "the command failed although no test did; if it needs the skipped tests, give --all",
            );
        }
    }

    /// A failed test that passes on the same inputs without its forerunners must pass with them too.
    pub fn doubt_lone_passes(&mut self) {
        let tests = &self.recording.tests;
        let passes = tests.iter().filter(|(_, footprint)| footprint.outcome == Outcome::Passed);
        let passes: FxHashMap<&String, Moment> =
            passes.map(|(test, it)| (test, it.moment)).collect();
        let ran: FxHashMap<&String, Moment> = tests.iter().map(|it| (&it.0, it.1.moment)).collect();
        let (mut doubts, mut moved) = (FxHashMap::default(), FxHashMap::default());
        for Selection { discovery, decisions, course, .. } in &self.selections {
            let all = || discovery.tests.iter().zip(decisions);
            let is_steered = !course.order.is_empty() || !course.elsewhere.is_empty();
            for (test, decision) in all().filter(|(_, it)| it.standing != Standing::Clear) {
                let Some((failure, pass)) = moment(decision).zip(passes.get(test)) else {
                    continue;
                };
                let forerunners =
                    || all().filter(|(_, it)| moment(it).is_some_and(|it| it.precedes(failure)));
                let was_missing = |(other, decision): (&String, &Decision)| {
                    decision.is_skip()
                        || is_steered && !ran.get(other).is_some_and(|it| it.precedes(*pass))
                };
                if forerunners().any(was_missing) {
                    doubts.insert(test.clone(), failure);
                    // They must still be known as its forerunners.
                    if is_steered {
                        moved.extend(forerunners().map(|(other, it)| (other.clone(), moment(it))));
                    }
                }
            }
        }
        let mut doubted = None;
        for (test, footprint) in &mut self.recording.tests {
            if let Some(failure) = doubts.get(test).filter(|_| footprint.outcome == Outcome::Passed)
            {
                (footprint.outcome, footprint.moment) = (Outcome::Unfinished, *failure);
                doubted.get_or_insert(&*test);
            } else if let Some(Some(earlier)) = moved.get(test) {
                footprint.moment = *earlier;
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
        let left_out = self.selections.iter().flat_map(|selection| {
            selection.course.left_out.iter().map(|at| &selection.discovery.tests[*at])
        });
        let left_out = left_out.filter(|test| !ran.contains(test)).cloned().collect();
        let elsewhere = self.selections.iter().flat_map(|selection| {
            selection.course.elsewhere.iter().map(|at| &selection.discovery.tests[*at])
        });
        let other_shards = elsewhere.filter(|test| !ran.contains(test)).count();
        Summary { failed, other_shards, ..Summary::of(taken) }.leaving_out(left_out)
    }
}
