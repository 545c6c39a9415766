//! Drops what no test's record needs.

use std::collections::BTreeSet;

use pawmark_report::{SECOND, Time};

use crate::ledger::Ledger;
use crate::run::Verdict;

/// A driver may still ask for a run this long after its end, and a service may still report on it.
const GRACE: Time = 3600 * SECOND;

const LONGEST_RUN: Time = 24 * 3600 * SECOND;

impl Ledger {
    /// Returns whether there was such a test.
    pub fn remove_test(&mut self, name: &str) -> bool {
        let count = self.tests.len();
        self.tests.retain(|test| test.name != name);
        self.changed.lists = true;
        self.tests.len() < count
    }

    /// Later tests no longer wait for a service, unless it reports again.
    pub fn forget_service(&mut self, name: &str) -> bool {
        for (id, instance) in &mut self.instances {
            if instance.origin.service == name && !instance.has_ended {
                instance.is_forgotten = true;
                self.changed.instances.insert(id.clone());
            }
        }
        self.changed.lists = true;
        self.services.remove(name)
    }

    /// A run that is left open would take the work of all later tests, and keep it from being swept.
    fn end_abandoned_runs(&mut self, now: Time) {
        for run in self.runs.values_mut() {
            if run.ended.is_none() && now - run.began > LONGEST_RUN {
                (run.ended, run.verdict) = (Some(now), Some(Verdict::Failed));
                run.note = "It was not ended within a day.".into();
                self.changed.runs.insert(run.id.clone());
            }
        }
    }

    pub fn sweep(&mut self, now: Time) {
        self.end_abandoned_runs(now);
        let latest = self.latest().into_iter().filter(|(name, _)| self.test(name).is_some());
        let recent = self.runs.values().filter(|run| run.end() > now - GRACE);
        let kept = latest.map(|(_, run)| run).chain(recent).chain(self.contrasts());
        let mut runs: BTreeSet<&String> = kept.map(|run| &run.id).collect();
        let living = self.instances.iter().filter(|(_, it)| self.end_of(it) > now - GRACE);
        let mut instances: BTreeSet<&String> = living.map(|(id, _)| id).collect();
        loop {
            let count = runs.len();
            let served = runs.iter().filter_map(|id| self.runs.get(*id));
            instances.extend(served.flat_map(|run| self.during(run)).map(|(id, _)| id));
            runs.extend(instances.iter().flat_map(|id| self.instances[*id].callers()));
            if runs.len() == count {
                break;
            }
        }
        // A killed instance is known to have ended only by the one that took its place.
        let ends: Vec<Time> =
            instances.iter().map(|id| self.end_of(&self.instances[*id])).collect();
        let successors = self.instances.iter().filter(|(_, it)| ends.contains(&it.origin.started));
        instances.extend(successors.map(|(id, _)| id));

        let old_runs: Vec<String> =
            self.runs.keys().filter(|id| !runs.contains(id)).cloned().collect();
        let old_instances: Vec<String> =
            self.instances.keys().filter(|id| !instances.contains(id)).cloned().collect();
        old_runs.iter().for_each(|id| _ = self.runs.remove(id));
        old_instances.iter().for_each(|id| _ = self.instances.remove(id));
        self.changed.runs.extend(old_runs);
        self.changed.instances.extend(old_instances);
    }
}

#[cfg(test)]
mod tests {
    use pawmark_report::{CALL, Hits, Origin, Report, Test};

    use super::*;
    use crate::run::Run;

    fn start(ledger: &mut Ledger, id: &str, test: &str, began: Time, ended: Option<Time>) {
        let test = Test { name: test.into(), ..Test::default() };
        let run = Run::new(id.into(), test, false, &[], began);
        let verdict = ended.map(|_| Verdict::Passed);
        ledger.start(Run { ended, verdict, ..run }, std::iter::empty());
    }

    fn live(ledger: &mut Ledger, id: &str, started: Time, until: Time, hits: Vec<Hits<u32>>) {
        let origin = Origin { service: "cart".into(), started, ..Origin::default() };
        let (instance, has_ended) = (id.into(), true);
        ledger.take(&Report { instance, origin, until, hits, has_ended, ..Report::default() });
    }

    #[test]
    fn a_sweep_keeps_each_latest_run_and_all_that_it_inherits_from() {
        let mut ledger = Ledger::default();
        for (id, began) in [("oldest", 10), ("old", 110), ("filler", 120), ("latest", 130)] {
            start(&mut ledger, id, "pay", began, Some(began + 5));
        }
        start(&mut ledger, "abandoned", "search", 140, None);
        live(&mut ledger, "first", 0, 50, Vec::new());
        let call =
            Hits { keeper: Some(1), from: 121, to: 122, sites: vec![CALL], ..Hits::default() };
        live(&mut ledger, "second", 100, 200, vec![call]);
        ledger.sweep(2 * LONGEST_RUN);
        assert_eq!(ledger.runs.keys().collect::<Vec<_>>(), ["abandoned", "filler", "latest"]);
        assert_eq!(ledger.instances.keys().collect::<Vec<_>>(), ["second"]);
        assert_eq!(ledger.runs["abandoned"].verdict, Some(Verdict::Failed));
    }
}
