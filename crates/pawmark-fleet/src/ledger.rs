//! Charges the hits that services report to the tests that were under way.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_report::{CALL, Hits, Report, Test, Time};

use crate::instance::{Instance, note};
use crate::run::{Run, Verdict};

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub tests: Vec<Test>,
    pub instances: BTreeMap<String, Instance>,
    pub runs: BTreeMap<String, Run>,
    /// The services that every test waits for: those that have ever reported, until forgotten.
    pub services: BTreeSet<String>,
    pub changed: Changed,
}

/// What must be saved, or deleted if it is gone.
#[derive(Clone, Debug, Default)]
pub struct Changed {
    /// The tests or the services.
    pub lists: bool,
    pub instances: BTreeSet<String>,
    pub runs: BTreeSet<String>,
}

impl Ledger {
    /// Adds tests or replaces them, and returns how many are new.
    pub fn describe(&mut self, tests: Vec<Test>) -> usize {
        let count = self.tests.len();
        let mut positions: BTreeMap<String, usize> =
            self.tests.iter().map(|test| test.name.clone()).zip(0..).collect();
        for test in tests {
            match *positions.entry(test.name.clone()).or_insert(self.tests.len()) {
                known if known < self.tests.len() => self.tests[known] = test,
                _ => self.tests.push(test),
            }
        }
        self.changed.lists = true;
        self.tests.len() - count
    }

    pub fn has_heard_of(&self, name: &str) -> bool {
        self.instances.values().any(|instance| instance.origin.service == name)
            || self.runs.values().any(|run| run.clients.contains_key(name))
    }

    pub fn test(&self, name: &str) -> Option<&Test> {
        self.tests.iter().find(|test| test.name == name)
    }

    /// `configured` are further services that must report.
    pub fn start(&mut self, mut run: Run, configured: impl Iterator<Item = String>) {
        if self.test(&run.test.name).is_none() {
            self.describe(vec![run.test.clone()]);
        }
        run.expected = self.services.iter().cloned().chain(configured).collect();
        self.changed.runs.insert(run.id.clone());
        self.runs.insert(run.id.clone(), run);
    }

    pub fn run_to_change(&mut self, id: &str) -> Option<&mut Run> {
        let run = self.runs.get_mut(id)?;
        self.changed.runs.insert(id.into());
        Some(run)
    }

    /// By test: the run that began last, unless it was cancelled. Of two at once, a failure counts.
    pub fn latest(&self) -> BTreeMap<&str, &Run> {
        let mut runs: Vec<&Run> = self.runs.values().collect();
        runs.retain(|run| run.verdict != Some(Verdict::Cancelled));
        runs.sort_by_key(|run| run.began);
        let mut latest = BTreeMap::<&str, &Run>::new();
        for run in runs {
            let hides_failure =
                |it: &&Run| it.verdict == Some(Verdict::Failed) && it.end() > run.began;
            if !latest.get(&*run.test.name).is_some_and(hides_failure) {
                latest.insert(&run.test.name, run);
            }
        }
        latest
    }

    pub fn take(&mut self, report: &Report) {
        let id = &report.instance;
        let instance = self.instances.entry(id.clone()).or_default();
        if report.until > instance.heard {
            self.changed.lists |= self.services.insert(report.origin.service.clone());
        }
        let known = instance.until;
        let is_new = instance.hear(report);
        // A heartbeat is worth saving only where it completes a run.
        if is_new || self.runs.values().any(|run| (known..=instance.until).contains(&run.end())) {
            self.changed.instances.insert(id.clone());
        }
        if is_new {
            let earliest = report.hits.iter().map(|hits| hits.from).min().unwrap_or(Time::MAX);
            let recent = self.runs.values().filter(|run| run.end() >= earliest);
            let recent: Vec<String> = recent.map(|run| run.id.clone()).collect();
            report.hits.iter().for_each(|hits| self.charge(id, hits, &recent));
        }
    }

    fn charge(&mut self, id: &str, hits: &Hits<u32>, recent: &[String]) {
        let Hits { from, to, sites, .. } = hits;
        let Some(instance) = self.instances.get_mut(id) else { return };
        let tagged = hits.test.as_ref().and_then(|test| self.runs.get(test));
        let active =
            recent.iter().map(|run| &self.runs[run]).filter(|run| run.overlaps(*from, *to));
        let mut runs: Vec<&Run> = tagged.into_iter().collect();
        // A thread may keep the context of a test that has ended, and work for others in it.
        if tagged.is_none_or(|run| *to > run.end().saturating_add(pawmark_report::TICK)) {
            runs.extend(active);
        }
        // A test that began during the start-up cannot tell its own work from that.
        let holds = |run: &&Run| {
            instance.ready.is_some_and(|ready| ready <= run.began) && run.overlaps(*from, *from)
        };
        let calls = sites.contains(&CALL);
        if tagged.is_none() && !runs.iter().any(holds) {
            note(&mut instance.outside, sites, *from);
        }
        let (runs, tagged): (Vec<String>, _) =
            (runs.iter().map(|run| run.id.clone()).collect(), tagged.map(|run| run.id.clone()));

        note(&mut instance.reached, sites, *from);
        let keeper = hits.keeper.map(|keeper| instance.keepers.entry(keeper).or_default());
        for kept in keeper.into_iter().chain(hits.lasting.then_some(&mut instance.lasting)) {
            note(&mut kept.sites, sites, *from);
            kept.callers.extend(runs.iter().filter(|_| calls).cloned());
        }
        for name in &runs {
            if let Some(run) = self.run_to_change(name) {
                run.is_tagged |= tagged.as_ref() == Some(name);
                run.add_hits(id, sites, *from);
            }
        }
    }
}
