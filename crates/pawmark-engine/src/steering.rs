//! Puts the due tests in order, and leaves out those that the user has no time for.

use std::hash::BuildHasher;
use std::time::Duration;

use pawmark_core::footprint::{Discovery, Moment, Outcome};
use pawmark_core::path::Root;
use pawmark_core::selection::{Changes, Decision, Difference, Reason, Standing};
use pawmark_insight::budget;
use pawmark_insight::order::{self, Candidate, Sets};
use pawmark_store::Store;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::plan::Plan;

/// A failure is recent for so many runs of its test.
const RECENT_RUNS: usize = 3;

#[derive(Clone, Debug, Default)]
pub enum Wish {
    /// The runner's own order.
    #[default]
    Usual,
    /// Likely failures first, and only as many as fit in any budget.
    Ordered(Option<Duration>),
    /// Just these tests, in this order. Nothing is recorded.
    Trial(Vec<String>),
}

/// What becomes of the due tests of one runner, by their positions.
#[derive(Debug, Default)]
pub struct Course {
    /// Empty for the runner's own.
    pub order: Vec<usize>,
    pub left_out: Vec<usize>,
}

pub struct Steering {
    pub wish: Wish,
    /// The seconds that are left of the budget.
    room: f64,
    /// Runners ask one after another, so time is held for the best tests that are still to come.
    reserved: FxHashMap<String, f64>,
    /// A runner that tries a test again asks for it again.
    admitted: FxHashSet<String>,
    usual_seconds: Option<f64>,
}

/// The tests that a runner found.
pub struct Found<'run> {
    pub discovery: &'run Discovery,
    pub decisions: &'run [Decision],
    pub changes: &'run [Changes],
    pub nests: &'run [Vec<usize>],
    /// The runner would fail without some of them.
    pub needs_all: bool,
}

impl Steering {
    pub fn new(wish: Wish) -> Self {
        let room = match wish {
            Wish::Ordered(Some(budget)) => budget.as_secs_f64(),
            _ => f64::INFINITY,
        };
        let (reserved, admitted, usual_seconds) = Default::default();
        Self { wish, room, reserved, admitted, usual_seconds }
    }

    pub fn has_budget(&self) -> bool {
        self.room.is_finite()
    }

    /// Takes what the command would do if it found the tests that it found last time.
    pub fn foresee(&mut self, plan: Plan, store: &Store) {
        let (tests, decisions): (Vec<String>, Vec<Decision>) = plan.tests.into_iter().unzip();
        self.usual_seconds = (!tests.is_empty()).then(|| usual_seconds(&decisions));
        let discovery = Discovery { tests, ..Discovery::default() };
        let (decisions, changes) = (&decisions, &plan.changes);
        let found =
            Found { discovery: &discovery, decisions, changes, nests: &[], needs_all: false };
        let (ranked, seconds) = self.rank(&found, store);
        let sets = sets(&found).gather(&ranked);
        let chosen = budget::fit(sets, |at| seconds[at], &mut self.room.clone());
        self.reserved =
            chosen.iter().map(|at| (discovery.tests[*at].clone(), seconds[*at])).collect();
    }

    pub fn steer(&mut self, found: &Found, store: &Store) -> Course {
        let tests = &found.discovery.tests;
        let order: Vec<usize> = match &self.wish {
            Wish::Usual => return Course::default(),
            Wish::Trial(wanted) => {
                let positions: FxHashMap<&String, usize> = tests.iter().zip(0..).collect();
                wanted.iter().filter_map(|name| positions.get(name).copied()).collect()
            }
            Wish::Ordered(_) => {
                let (mut ranked, seconds) = self.rank(found, store);
                if self.has_budget() && !found.needs_all {
                    let chosen = self.spend(found, sets(found).gather(&ranked), &seconds);
                    ranked.retain(|at| chosen.contains(at));
                }
                order::arrange(&ranked, sets(found), found.nests)
            }
        };
        let taken: FxHashSet<&String> = order.iter().map(|at| &tests[*at]).collect();
        let is_left_out =
            |at: &usize| !found.decisions[*at].is_skip() && !taken.contains(&tests[*at]);
        Course { left_out: (0..tests.len()).filter(is_left_out).collect(), order }
    }

    fn spend(&mut self, found: &Found, sets: Vec<Vec<usize>>, seconds: &[f64]) -> FxHashSet<usize> {
        let tests = &found.discovery.tests;
        tests.iter().for_each(|test| _ = self.reserved.remove(test));
        let held: f64 = self.reserved.values().sum();
        // Sums in another order must not turn a test that was foreseen away.
        let mut room = self.room - held + 1e-9;
        let price = |at: usize| if self.admitted.contains(&tests[at]) { 0.0 } else { seconds[at] };
        // A run that left out a known failure would pass.
        let is_failing = |at: &usize| found.decisions[*at].standing != Standing::Clear;
        let (failing, others): (Vec<_>, _) =
            sets.into_iter().partition(|it| it.iter().any(is_failing));
        let mut chosen = failing.concat();
        room -= chosen.iter().map(|at| price(*at)).sum::<f64>();
        chosen.extend(budget::fit(others, price, &mut room));
        self.room = room + held;
        self.admitted.extend(chosen.iter().map(|at| tests[*at].clone()));
        chosen.into_iter().collect()
    }

    /// The due tests with the best first, and the seconds of all.
    fn rank(&self, found: &Found, store: &Store) -> (Vec<usize>, Vec<f64>) {
        let Found { discovery, decisions, changes, .. } = found;
        let usual = self.usual_seconds.unwrap_or_else(|| usual_seconds(decisions));
        let seconds: Vec<f64> = decisions.iter().map(|it| seconds(it).unwrap_or(usual)).collect();
        let due: Vec<usize> = (0..decisions.len()).filter(|at| !decisions[*at].is_skip()).collect();
        let candidate = |at: &usize| {
            let (name, decision) = (&discovery.tests[*at], &decisions[*at]);
            let history = store.history(name).unwrap_or_default();
            let mut recent = history.iter().take(RECENT_RUNS);
            let changes = match (&decision.reason, changes.get(*at)) {
                // It is a change itself.
                (Some(Reason::New), _) => vec![(u64::MAX - *at as u64, 1.0)],
                (_, changes) => {
                    changes.into_iter().flat_map(|it| it.iter()).map(|it| (it.0.0, it.1)).collect()
                }
            };
            Candidate {
                seconds: seconds[*at],
                failed: recent.position(|run| run.outcome != Outcome::Passed),
                changes,
                uses_network: history.iter().any(|run| run.conduct.endpoints().next().is_some()),
                family: FxBuildHasher.hash_one(family(name)),
            }
        };
        let candidates: Vec<Candidate> = store.consistently(|| due.iter().map(candidate).collect());
        (order::rank(&candidates).into_iter().map(|at| due[at]).collect(), seconds)
    }
}

fn seconds(decision: &Decision) -> Option<f64> {
    decision.footprint.as_ref().map(|footprint| footprint.duration.as_secs_f64())
}

fn usual_seconds(decisions: &[Decision]) -> f64 {
    budget::usual_seconds(decisions.iter().filter_map(seconds))
}

/// The function of a test with parameters, and the class or the file of any other.
fn family(test: &str) -> &str {
    let parts = test.split_once('[').or_else(|| test.rsplit_once("::")).or(test.split_once('#'));
    parts.map_or(test, |(before, _)| before)
}

/// The tests that run together and in the runner's order, or not at all.
fn sets(Found { discovery, decisions, .. }: &Found) -> Sets {
    let (mut sets, mut positions) = (Sets::new(decisions.len()), FxHashMap::default());
    for (at, test) in discovery.tests.iter().enumerate() {
        sets.join(at, *positions.entry(test).or_insert(at));
    }
    let pairs = discovery.together.iter().flat_map(|set| set.windows(2));
    for pair in pairs.filter(|pair| pair[0].max(pair[1]) < decisions.len()) {
        sets.join(pair[0], pair[1]);
    }
    for (at, decision) in decisions.iter().enumerate() {
        let partner = match &decision.reason {
            Some(Reason::Input { difference: Difference::Rewritten { test }, .. }) => Some(test),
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
