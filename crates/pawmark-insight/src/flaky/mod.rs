//! Finds the tests that both passed and failed on the same inputs, and their likely causes.

mod causes;
mod inputs;

use pawmark_core::footprint::{Archive, Footprint, Outcome};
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
    fn has_passed(&self, run: &Footprint) -> bool {
        run.outcome == Outcome::Passed || run.is_lone_pass(&self.footprints)
    }

    fn failures(&self) -> impl Iterator<Item = &Footprint> {
        self.footprints.iter().filter(|it| it.outcome == Outcome::Failed)
    }
}

pub fn find(histories: &[History], archive: &dyn Archive) -> Findings {
    let runs = histories.iter().flat_map(|history| &history.footprints);
    let mut reader = Reader::new(archive, runs);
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

/// The tests that came before the latest run of one that had an outcome, in their order.
pub fn forerunners(histories: &[History], test: &str, outcome: Outcome) -> Vec<String> {
    let mut runs = histories.iter().filter(|it| it.test == test).flat_map(|it| &it.footprints);
    runs.find(|run| run.outcome == outcome).map_or_else(Vec::new, |run| {
        let earlier = Neighbours::of(histories).before(run.moment);
        earlier.into_iter().filter(|name| *name != test).map(String::from).collect()
    })
}
