//! Puts the due tests in order, and leaves out those that the user has no time for.

use std::hash::BuildHasher;
use std::time::Duration;

use pawmark_core::footprint::{Discovery, Outcome};
use pawmark_core::selection::{Decision, Reason, Standing};
use pawmark_insight::budget;
use pawmark_insight::order::{self, Candidate};
use pawmark_store::Store;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::found::Found;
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
    /// By the budget.
    pub left_out: Vec<usize>,
    /// Other shards run these.
    pub elsewhere: Vec<usize>,
}

impl Course {
    /// The due tests that do not run here.
    pub fn absent(&self) -> impl Iterator<Item = usize> {
        self.left_out.iter().chain(&self.elsewhere).copied()
    }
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
        let discovery = Discovery { tests, ..Discovery::default() };
        let (decisions, changes) = (&decisions, &plan.changes);
        let found =
            Found { discovery: &discovery, decisions, changes, nests: &[], needs_all: false };
        self.usual_seconds = (!decisions.is_empty()).then(|| found.usual_seconds());
        let (ranked, seconds) = self.rank(&found, store);
        let sets = found.sets().gather(&ranked);
        let chosen = budget::fit(sets, |at| seconds[at], &mut self.room.clone());
        self.reserved =
            chosen.iter().map(|at| (discovery.tests[*at].clone(), seconds[*at])).collect();
    }

    /// `elsewhere` are the due tests that other shards run.
    pub fn steer(&mut self, found: &Found, elsewhere: Vec<usize>, store: &Store) -> Course {
        if matches!(self.wish, Wish::Usual) || elsewhere.is_empty() {
            return Course { elsewhere, ..self.steer_all(found, store) };
        }
        let mut decisions = found.decisions.to_vec();
        elsewhere.iter().for_each(|at| decisions[*at].reason = None);
        Course { elsewhere, ..self.steer_all(&Found { decisions: &decisions, ..*found }, store) }
    }

    fn steer_all(&mut self, found: &Found, store: &Store) -> Course {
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
                    let chosen = self.spend(found, found.sets().gather(&ranked), &seconds);
                    ranked.retain(|at| chosen.contains(at));
                }
                order::arrange(&ranked, found.sets(), found.nests)
            }
        };
        let taken: FxHashSet<&String> = order.iter().map(|at| &tests[*at]).collect();
        let is_left_out =
            |at: &usize| !found.decisions[*at].is_skip() && !taken.contains(&tests[*at]);
        Course {
            left_out: (0..tests.len()).filter(is_left_out).collect(),
            order,
            elsewhere: vec![],
        }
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
        let (due, seconds) = (found.due(), found.seconds(self.usual_seconds));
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

/// The function of a test with parameters, and the class or the file of any other.
fn family(test: &str) -> &str {
    let parts = test.split_once('[').or_else(|| test.rsplit_once("::")).or(test.split_once('#'));
    parts.map_or(test, |(before, _)| before)
}
