//! Notes how tests behave toward each other, which may explain a flaky one.

use super::drafts::{Aspect, DraftId, Item};
use super::tree::{Effect, NodeId, Write};
use super::{Actor, Attribution};
use crate::event::Address;
use crate::footprint::{Conduct, ScopeKind};
use crate::listing::EntryKind;

/// Of each list in a test's conduct.
const MAX_ENTRIES: usize = 16;

fn add<T: PartialEq>(list: &mut Vec<T>, entry: T) {
    if list.len() < MAX_ENTRIES && !list.contains(&entry) {
        list.push(entry);
    }
}

impl Attribution {
    fn conduct(&mut self, actor: Actor) -> Option<&mut Conduct> {
        let is_test = |scope: &DraftId| self.drafts[*scope].kind == ScopeKind::Test;
        let test = self.targets(actor, false).into_iter().find(is_test)?;
        Some(self.conducts.entry(test).or_default())
    }

    pub(super) fn note_endpoint(&mut self, actor: Actor, address: &Address, is_bound: bool) {
        let endpoint = self.settings.peers.endpoint(address);
        if let Some(Conduct { bound, called, .. }) = self.conduct(actor) {
            add(if is_bound { bound } else { called }, endpoint);
        }
    }

    /// A runtime's own threads start others at any time, and have entered no scope.
    pub(super) fn note_thread(&mut self, actor: Actor) {
        let is_tests = !self.process(actor).speaks || !self.frames(actor).is_empty();
        if is_tests && let Some(conduct) = self.conduct(actor) {
            conduct.threads += 1;
        }
    }

    /// Notes the files that a test looked at, and that another wrote at any time in the run.
    pub(super) fn note_shared_files(&mut self) {
        for test in self.tests.iter().map(|test| test.scope) {
            let mut shared = Vec::new();
            for item in &self.drafts[test].items {
                let Item::Sight(position, observer) = *item else { continue };
                let sight = self.sight(position);
                let files: Vec<NodeId> = match sight.aspect {
                    _ if observer != test => continue,
                    Aspect::Listing(None) if self.tree[sight.node].names_step > 0 => {
                        self.tree[sight.node].children.values().copied().collect()
                    }
                    Aspect::Content | Aspect::Kind if !self.tree[sight.node].writes.is_empty() => {
                        vec![sight.node]
                    }
                    _ => continue,
                };
                for file in files {
                    let writes = self.tree[file].writes.iter().rev().take(MAX_ENTRIES);
                    for write in writes.filter(|write| self.is_anothers(write, test)) {
                        add(&mut shared, (file, write.scope));
                    }
                }
            }
            for (file, writer) in shared {
                let path = self.settings.roots.store(&self.tree.path(file));
                let conduct = self.conducts.entry(test).or_default();
                conduct.shared.push((path, self.drafts[writer].name.clone()));
            }
        }
    }

    /// Whichever test comes first makes the folders that all of them need.
    fn is_anothers(&self, write: &Write, test: DraftId) -> bool {
        let writer = &self.drafts[write.scope];
        writer.kind == ScopeKind::Test
            && writer.name != self.drafts[test].name
            && !matches!(write.effect, Effect::Dates | Effect::Created(EntryKind::Folder))
    }
}
