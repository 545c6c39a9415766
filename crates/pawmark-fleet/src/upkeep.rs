//! Drops what no test's record needs.

use std::collections::BTreeSet;

use pawmark_report::{SECOND, Time};

use crate::ledger::Ledger;

/// A driver may still ask for a run this long after its end, and a service may still report on it.
const GRACE: Time = 3600 * SECOND;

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

    pub fn sweep(&mut self, now: Time) {
        let latest = self.latest().into_iter().filter(|(name, _)| self.test(name).is_some());
        let recent = self.runs.values().filter(|run| run.end() > now - GRACE);
        let mut runs: BTreeSet<&String> =
            latest.map(|(_, run)| run).chain(recent).map(|run| &run.id).collect();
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
