//! The tests that a runner found, as ordering and sharding see them.

use pawmark_core::footprint::{Discovery, Moment};
use pawmark_core::path::Root;
use pawmark_core::selection::{Changes, Decision, Difference, Reason, Standing};
use pawmark_insight::budget;
use pawmark_insight::order::Sets;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Found<'run> {
    pub discovery: &'run Discovery,
    pub decisions: &'run [Decision],
    pub changes: &'run [Changes],
    pub nests: &'run [Vec<usize>],
    /// The runner would fail without some of them.
    pub needs_all: bool,
}

fn recorded_seconds(decision: &Decision) -> Option<f64> {
    decision.footprint.as_ref().map(|footprint| footprint.duration.as_secs_f64())
}

impl Found<'_> {
    pub fn due(&self) -> Vec<usize> {
        (0..self.decisions.len()).filter(|at| !self.decisions[*at].is_skip()).collect()
    }

    pub fn usual_seconds(&self) -> f64 {
        budget::usual_seconds(self.decisions.iter().filter_map(recorded_seconds))
    }

    /// `usual` is for those without a record.
    pub fn seconds(&self, usual: Option<f64>) -> Vec<f64> {
        let usual = usual.unwrap_or_else(|| self.usual_seconds());
        self.decisions.iter().map(|it| recorded_seconds(it).unwrap_or(usual)).collect()
    }

    fn positions(&self) -> FxHashMap<&String, usize> {
        self.discovery.tests.iter().zip(0..).collect()
    }

    /// The tests that have one name, or that their runner joins.
    pub fn declared_sets(&self) -> Sets {
        let (Discovery { tests, together, .. }, positions) = (self.discovery, self.positions());
        let mut sets = Sets::new(tests.len());
        tests.iter().enumerate().for_each(|(at, test)| sets.join(at, positions[test]));
        let pairs = together.iter().flat_map(|set| set.windows(2));
        for pair in pairs.filter(|pair| pair[0].max(pair[1]) < tests.len()) {
            sets.join(pair[0], pair[1]);
        }
        sets
    }

    /// The tests that run together and in the runner's order, or not at all.
    pub fn sets(&self) -> Sets {
        let (mut sets, positions, decisions) =
            (self.declared_sets(), self.positions(), self.decisions);
        for (at, decision) in decisions.iter().enumerate() {
            let partner = match &decision.reason {
                Some(Reason::Input { difference: Difference::Rewritten { test }, .. }) => {
                    Some(test)
                }
                Some(Reason::With { test }) => Some(test),
                _ => None,
            };
            let companions = decision.footprint.iter().flat_map(|footprint| &footprint.companions);
            for other in companions.chain(partner).filter_map(|name| positions.get(name)) {
                sets.join(at, *other);
            }
        }
        join_forerunners(decisions, &mut sets);
        join_new_tests_to_writers(decisions, &mut sets);
        sets
    }
}

/// A test that failed goes first. If it passes there, it must pass after the earlier ones too.
fn join_forerunners(decisions: &[Decision], sets: &mut Sets) {
    let moments =
        || (0..).zip(decisions).filter_map(|(at, it)| Some((at, it.footprint.as_ref()?.moment)));
    let mut latest: FxHashMap<i64, (usize, Moment)> = FxHashMap::default();
    for failure in moments().filter(|(at, _)| decisions[*at].standing == Standing::FailingInOrder) {
        let known = latest.entry(failure.1.run).or_insert(failure);
        *known = if known.1.precedes(failure.1) { failure } else { *known };
    }
    for (at, moment) in moments() {
        if let Some((failing, _)) = latest.get(&moment.run).filter(|it| moment.precedes(it.1)) {
            sets.join(at, *failing);
        }
    }
}

/// A test without a record may read any file in the project that an earlier one is about to write.
fn join_new_tests_to_writers(decisions: &[Decision], sets: &mut Sets) {
    let mut writers = Vec::new();
    for (at, decision) in decisions.iter().enumerate().filter(|(_, it)| !it.is_skip()) {
        match &decision.footprint {
            Some(it) if it.writes.iter().any(|path| path.root == Root::Project) => writers.push(at),
            Some(_) => {}
            None => {
                writers.iter().for_each(|writer| sets.join(at, *writer));
                writers.truncate(1);
            }
        }
    }
}
