//! Settles what a listing saw. The run's own changes to a folder are replayed from its events.

use super::drafts::{DraftId, Sight};
use super::states::{Settled, Settler};
use super::tree::{Effect, Node, NodeId, Write};
use super::{Folder, When};
use crate::event::Found;
use crate::input::{Input, Key, State};
use crate::listing::{self, Entry, EntryKind, Pattern};
use crate::scratch::Role;

impl Settler<'_> {
    pub(super) fn settle_listing(
        &mut self,
        sight: Sight,
        time: i64,
        pattern: Option<u32>,
        observer: DraftId,
    ) -> Settled {
        let run = self.run;
        let (folder, path) = (&run.tree[sight.node], run.tree.path(sight.node));
        let pattern = pattern.map(|position| &run.patterns[position as usize]);
        let first = self.disk.folder(&path, When::First);
        let look = || self.disk.folder(&path, When::Now);
        let last = self.folders.entry(sight.node).or_insert_with(look).clone();

        let mut settled = Settled::default();
        let mut expected = self.untouched(sight.node, &first, pattern);
        let mut is_known = !sight.displaced
            && expected == self.untouched(sight.node, &last, pattern)
            && (first.changed <= time || folder.stirred || !folder.writes.is_empty())
            && !self.was_moved(sight.node);
        // `seen` is what the listing showed, and `expected` the same without the group's own changes.
        let mut seen = expected.clone();
        let children = folder.children.values().map(|id| &run.tree[*id]);
        for child in children.filter(|child| is_replayed(child)) {
            if pattern.is_some_and(|pattern| !pattern.matches(&child.name)) {
                continue;
            }
            let earlier = child.writes.iter().filter(|write| write.step <= sight.step);
            let mut namings = earlier.filter(|write| write.effect.changes_name());
            let latest = namings.clone().next_back();
            let original = original_kind(child, &first, run.settings.start);
            is_known &= original.is_some() || latest.is_some();
            let foreign = namings.rfind(|write| self.is_foreign(observer, write));
            let before = foreign.map_or(original.flatten(), kind_after);
            let then = latest.map_or(before, kind_after);
            if then != before {
                settled.writers.extend(latest.filter(|write| write.scope != observer));
            }
            let entry = |kind| Entry { name: child.name.to_vec(), kind };
            expected.extend(before.map(entry));
            seen.extend(then.map(entry));
        }
        if self.is_ephemeral(sight.node) && !sight.displaced {
            return settled;
        }

        let made = folder.writes.first().filter(|_| folder.was_created());
        let was_absent =
            made.is_some_and(|it| it.step > sight.step || !self.is_foreign(observer, it));
        expected.sort();
        seen.sort();
        let state = match &first.entries {
            _ if !is_known => State::Unknown,
            _ if was_absent => State::Absent,
            Err(state) if sight.found == Found::Unsure && folder.writes.is_empty() => *state,
            Err(_) if folder.writes.is_empty() => State::Unknown,
            _ => listing::fingerprint(&expected),
        };
        let existed = made.is_none_or(|write| write.step <= sight.step);
        let differs = is_known && existed && (was_absent || seen != expected);
        let key = Key::Listing(run.settings.roots.store(&path), pattern.cloned());
        settled.input =
            Some(Input { key, state, left: differs.then(|| listing::fingerprint(&seen)) });
        settled
    }

    /// The entries whose names the run neither made nor removed.
    fn untouched(&self, node: NodeId, folder: &Folder, pattern: Option<&Pattern>) -> Vec<Entry> {
        let tree = &self.run.tree;
        let is_untouched = |entry: &&Entry| {
            tree[node].children.get(entry.name.as_slice()).is_none_or(|id| !is_replayed(&tree[*id]))
        };
        let entries = folder.entries.as_deref().unwrap_or_default();
        listing::matching(entries, pattern).filter(is_untouched).cloned().collect()
    }
}

fn is_replayed(node: &Node) -> bool {
    node.role == Role::Plain && node.naming_at(u32::MAX).is_some()
}

fn kind_after(write: &Write) -> Option<EntryKind> {
    match write.effect {
        Effect::Created(kind) | Effect::Replaced(kind) => Some(kind),
        _ => None,
    }
}

/// What had a name before the run, if that is known.
fn original_kind(child: &Node, first: &Folder, start: i64) -> Option<Option<EntryKind>> {
    let entries = first.entries.as_deref().unwrap_or_default();
    let position = entries.binary_search_by(|entry| entry.name.as_slice().cmp(&child.name));
    let listed = position.ok().map(|position| entries[position].kind);
    if child.was_created() {
        Some(None)
    } else {
        (first.entries.is_ok() && first.changed < start).then_some(listed)
    }
}
