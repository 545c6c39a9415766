//! Finds the tests that both passed and failed on the same inputs, and their likely causes.

mod causes;
mod inputs;

use pawmark_core::footprint::{Archive, Footprint, Outcome};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use self::causes::{Evidence, Neighbours};
use self::inputs::{Inputs, Reader};

/// So many changes or suspects are enough to name.
const NAMED: usize = 5;

/// A test with its footprints and their conduct, newest first.
pub struct History {
    pub test: String,
    pub footprints: Vec<Footprint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    File,
    Port,
    Peer,
    Input,
    Threads,
    Order,
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flaky {
    pub name: String,
    pub passes: usize,
    pub failures: usize,
    pub cause: Cause,
    pub evidence: String,
    /// The other tests that may be to blame.
    pub suspects: Vec<String>,
}

/// A test whose latest run failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    /// What it touched that has changed since it passed. Missing where that cannot be told.
    pub changed: Option<Vec<String>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    pub flaky: Vec<Flaky>,
    pub failures: Vec<Failure>,
}

impl History {
    /// A pass without the tests that had come before a failure is stored as unfinished, at the
    /// moment of that failure.
    fn has_passed(&self, run: &Footprint) -> bool {
        let is_retried = |it: &Footprint| it.outcome == Outcome::Failed && it.moment == run.moment;
        run.outcome == Outcome::Passed
            || run.outcome == Outcome::Unfinished && self.footprints.iter().any(is_retried)
    }

    fn failures(&self) -> impl Iterator<Item = &Footprint> {
        self.footprints.iter().filter(|it| it.outcome == Outcome::Failed)
    }
}

pub fn find(histories: &[History], archive: &dyn Archive) -> Findings {
    let runs = histories.iter().flat_map(|history| &history.footprints);
    let written = runs.flat_map(|run| run.writes.iter().chain(run.conduct.shared_paths()));
    let mut reader = Reader::new(archive, written.collect::<FxHashSet<_>>());
    let (neighbours, mut findings) = (Neighbours::of(histories), Findings::default());
    for history in histories.iter().filter(|it| it.failures().next().is_some()) {
        let passes = history.footprints.iter().filter(|run| history.has_passed(run));
        let passes: Vec<Inputs> = passes.map(|run| reader.read(run)).collect();
        let failures: Vec<Inputs> = history.failures().map(|run| reader.read(run)).collect();
        let changes = |failure: &Inputs, pass: &Inputs| reader.changes(failure, pass);
        let is_same = |failure: &Inputs, pass: &Inputs| {
            changes(failure, pass).is_some_and(|changes| changes.is_empty())
        };
        if history.footprints[0].outcome == Outcome::Failed {
            let all = passes.iter().filter_map(|pass| changes(&failures[0], pass));
            let mut changed = all.min_by_key(|changes| !changes.is_empty());
            changed.iter_mut().for_each(|changes| changes.truncate(NAMED));
            findings.failures.push(Failure { name: history.test.clone(), changed });
        }
        let is_doubtful = |failure: &&Inputs| passes.iter().any(|pass| is_same(failure, pass));
        if let Some(latest) = failures.iter().find(is_doubtful) {
            let evidence = Evidence {
                history,
                passes: passes.iter().filter(|pass| is_same(latest, pass)).collect(),
                failures: failures.iter().filter(|other| is_same(latest, other)).collect(),
                neighbours: &neighbours,
            };
            findings.flaky.push(evidence.weigh());
        }
    }
    findings
}

/// The tests that ran before the latest failure of one, in their order.
pub fn forerunners(histories: &[History], test: &str) -> Vec<String> {
    let failure = histories.iter().find(|it| it.test == test).and_then(|it| it.failures().next());
    failure.map_or_else(Vec::new, |failure| {
        let earlier = Neighbours::of(histories).before(failure.moment);
        earlier.into_iter().filter(|name| *name != test).map(String::from).collect()
    })
}
