//! Turns file events into sights and writes.

use super::drafts::{Aspect, COMMAND, Item, Sight};
use super::tree::{Effect, Link, NodeId, Write};
use super::{Actor, Attribution, Depth, Disk, When};
use crate::event::{Altered, Created, Found, LookupKind, OpenMode};
use crate::footprint::ScopeKind;
use crate::input::State;
use crate::listing::EntryKind;
use crate::scratch::{self, Role};

/// How a path was looked at.
#[derive(Clone, Copy)]
pub struct Glance {
    pub aspect: Aspect,
    found: Found,
    pub opened: bool,
}

const READ: Glance = Glance { aspect: Aspect::Content, found: Found::Yes, opened: true };
const PRESENT: Glance = Glance { aspect: Aspect::Kind, found: Found::Yes, opened: false };
const LISTED: Glance = Glance { aspect: Aspect::Listing(None), ..PRESENT };
const ABSENT: Glance = Glance { found: Found::No, ..PRESENT };

/// What a rename carries from one name to another.
struct Cargo {
    /// The names that lead from the renamed path to this part of it.
    names: Vec<Box<[u8]>>,
    node: NodeId,
    kind: EntryKind,
    link: Link,
    origin: Option<NodeId>,
}

impl Attribution {
    /// Resolves a path, and charges the links on the way. `None` if it led nowhere.
    pub(super) fn reach(
        &mut self,
        actor: Actor,
        path: &[u8],
        follow: bool,
        found: Found,
        disk: &mut dyn Disk,
    ) -> Option<NodeId> {
        let resolved = self.tree.resolve(path, follow, found == Found::Yes, disk);
        for node in resolved.through {
            self.see(actor, node, PRESENT, disk);
        }
        if resolved.cut_short {
            self.see(actor, resolved.node, Glance { found: Found::Unsure, ..PRESENT }, disk);
        }
        (!resolved.cut_short).then_some(resolved.node)
    }

    fn see(&mut self, actor: Actor, id: NodeId, mut glance: Glance, disk: &mut dyn Disk) {
        let node = &self.tree[id];
        match node.role {
            Role::Ignored if glance.opened && scratch::is_bytecode(&node.name) => {
                glance.aspect = Aspect::Bytecode;
            }
            Role::Ignored => return,
            Role::Temporary if !glance.opened => return,
            Role::Temporary | Role::Plain => {}
        }
        let (targets, loader) = self.watchers(actor, id, &mut glance);
        let Glance { aspect, found, opened } = glance;
        let (observer, last) = (targets[0], node.writes.last().copied());
        let step = match aspect {
            Aspect::Listing(_) => node.step().max(node.names_step),
            _ if last.is_some_and(|it| it.scope == observer && it.effect.changes_name()) => return,
            _ => node.step(),
        };
        let displaced = (last.is_none() || matches!(aspect, Aspect::Listing(_)))
            && self.tree.lineage(id).any(|above| self.tree[above].origin.is_some());
        let sight = Sight { node: id, aspect, found, step, opened, displaced };
        let entry = self.sights.entry(sight);
        let position = entry.index() as u32;
        let is_new = matches!(entry, indexmap::map::Entry::Vacant(_));
        entry.or_insert(actor.time);

        // Look at once, before the run changes it.
        let group = self.drafts[observer].group;
        let depth = if aspect == Aspect::Content { Depth::Content } else { Depth::Kind };
        match (aspect, last) {
            (Aspect::Listing(_), _) if is_new => _ = disk.folder(&self.tree.path(id), When::First),
            (Aspect::Kind | Aspect::Content | Aspect::Target, None)
                if is_new && found != Found::No =>
            {
                disk.look(&self.tree.path(id), depth, When::First);
            }
            (Aspect::Content, Some(write))
                if group != COMMAND && self.drafts[write.scope].group != group =>
            {
                let look = || disk.look(&self.tree.path(id), depth, When::Now);
                self.snapshots.entry((id, step)).or_insert_with(look);
            }
            _ => {}
        }
        self.loaders.sights.extend(loader.map(|scope| (scope, position)));
        // Tracebacks and `inspect` check the date of every source, and keep nothing of it.
        let may_be_kept = opened || !self.tree[id].is_code;
        self.charge_to(&targets, actor, Item::Sight(position, observer), may_be_kept);
        if self.drafts[observer].kind == ScopeKind::Module && self.is_from_test(&sight) {
            self.offer_to_later_tests(actor, observer, Item::Sight(position, observer));
        }
    }

    /// Whether a sight shows something that a test wrote.
    pub(super) fn is_from_test(&self, sight: &Sight) -> bool {
        let mut writes =
            self.tree[sight.node].writes.iter().take_while(|write| write.step <= sight.step);
        writes.any(|write| write.test.is_some() && write.effect != Effect::Dates)
    }

    fn write(&mut self, actor: Actor, id: NodeId, effect: Effect, informed: bool) {
        let parent = self.tree[id].parent;
        self.tree[parent].stirred |= effect.changes_name();
        if self.tree[id].role == Role::Ignored {
            return;
        }
        let targets = self.targets(actor, false);
        let scope = targets[0];
        let runner = self.processes[&actor.process].runner.map(|index| &self.runners[index]);
        let mut open = runner.iter().flat_map(|runner| &runner.open).copied();
        let test = open.rfind(|open| self.drafts[*open].kind == ScopeKind::Test);
        let node = &mut self.tree[id];
        let repeats = |last: &Write| (last.scope, last.test, last.effect) == (scope, test, effect);
        if !effect.is_fresh() && node.writes.last().is_some_and(repeats) {
            return;
        }
        self.steps += 1;
        node.writes.push(Write {
            step: self.steps,
            time: actor.time,
            scope,
            test,
            effect,
            informed,
        });
        if effect.changes_name() {
            (node.link, node.origin) = (Link::No, None);
            self.tree[parent].names_step = self.steps;
        }
    }

    /// Making a name shows that its folder was there and that the name was not.
    pub(super) fn make(
        &mut self,
        actor: Actor,
        node: NodeId,
        kind: EntryKind,
        disk: &mut dyn Disk,
    ) {
        self.see(actor, self.tree[node].parent, PRESENT, disk);
        self.see(actor, node, ABSENT, disk);
        self.write(actor, node, Effect::Created(kind), false);
    }

    pub(super) fn read(&mut self, actor: Actor, path: &[u8], disk: &mut dyn Disk) {
        if let Some(node) = self.reach(actor, path, true, Found::Yes, disk) {
            self.see(actor, node, READ, disk);
        }
    }

    /// An input that an adapter names, whether or not it exists.
    pub(super) fn declare(&mut self, actor: Actor, path: &[u8], disk: &mut dyn Disk) -> NodeId {
        let node = self.reach(actor, path, true, Found::Unsure, disk);
        let node = node.unwrap_or_else(|| self.tree.literal(path, disk));
        self.see(actor, node, Glance { found: Found::Unsure, ..READ }, disk);
        node
    }

    pub(super) fn open(
        &mut self,
        actor: Actor,
        path: &[u8],
        resolved: Option<Vec<u8>>,
        mode: OpenMode,
        disk: &mut dyn Disk,
    ) {
        let Some(mut node) = self.reach(actor, path, true, Found::Yes, disk) else { return };
        // Paths such as /proc/self/cwd/data lead back to real files.
        if self.tree[node].role == Role::Ignored
            && let Some(real) = resolved.filter(|real| real.starts_with(b"/"))
            && !real.starts_with(b"/memfd:")
            && !real.ends_with(b" (deleted)")
        {
            node = self.tree.literal(&real, disk);
        }
        if mode.folder {
            self.see(actor, node, PRESENT, disk);
        } else if mode.created {
            self.make(actor, node, EntryKind::Other, disk);
        } else {
            let reads = mode.read && !mode.truncated;
            if reads {
                self.see(actor, node, READ, disk);
            } else if self.tree[node].role != Role::Ignored {
                self.see(actor, self.tree[node].parent, PRESENT, disk);
                if self.tree[node].writes.is_empty() {
                    self.see(actor, node, Glance { aspect: Aspect::Target, ..PRESENT }, disk);
                }
            }
            if mode.truncated {
                self.write(actor, node, Effect::Truncated, false);
            } else if mode.write {
                self.write(actor, node, Effect::Modified, reads);
            }
        }
    }

    pub(super) fn look_up(
        &mut self,
        actor: Actor,
        path: &[u8],
        follow: bool,
        kind: LookupKind,
        found: Found,
        disk: &mut dyn Disk,
    ) {
        // Whoever finds no file and then makes it, as with a snapshot, may read it next time.
        let reads = matches!(kind, LookupKind::Stat | LookupKind::Open)
            || (kind, found) == (LookupKind::Access, Found::No);
        let aspect = if reads { Aspect::Content } else { Aspect::Kind };
        if let Some(node) = self.reach(actor, path, follow, found, disk) {
            self.see(actor, node, Glance { aspect, found, opened: false }, disk);
            // `os.removedirs` climbs up to the temporary folder, where others' names come and go.
            if kind == LookupKind::Full && !self.settings.temporary.contains(&self.tree.path(node))
            {
                self.see(actor, node, LISTED, disk);
            }
        }
    }

    pub(super) fn list(
        &mut self,
        actor: Actor,
        path: &[u8],
        pattern: Option<u32>,
        disk: &mut dyn Disk,
    ) {
        let found = if pattern.is_some() { Found::Unsure } else { Found::Yes };
        if let Some(node) = self.reach(actor, path, true, found, disk) {
            let aspect = Aspect::Listing(pattern);
            self.see(actor, node, Glance { aspect, found, opened: false }, disk);
        }
    }

    pub(super) fn create(&mut self, actor: Actor, path: &[u8], what: Created, disk: &mut dyn Disk) {
        let Some(node) = self.reach(actor, trimmed(path), false, Found::Yes, disk) else { return };
        match what {
            Created::Folder => self.make(actor, node, EntryKind::Folder, disk),
            Created::Node => self.make(actor, node, EntryKind::Other, disk),
            Created::Symlink { target } => {
                self.make(actor, node, EntryKind::Link, disk);
                self.tree[node].link = Link::To(target.into());
            }
        }
    }

    pub(super) fn remove(&mut self, actor: Actor, path: &[u8], disk: &mut dyn Disk) {
        if let Some(node) = self.reach(actor, trimmed(path), false, Found::Yes, disk) {
            self.see(actor, node, PRESENT, disk);
            // Only an empty folder can be removed.
            if self.is_older_folder(node, disk) {
                self.see(actor, node, LISTED, disk);
            }
            self.write(actor, node, Effect::Removed, false);
        }
    }

    /// Whether it is a folder from before the run. Where the look comes too late, its kind is unknown.
    fn is_older_folder(&self, id: NodeId, disk: &mut dyn Disk) -> bool {
        let mut look = || disk.look(&self.tree.path(id), Depth::Kind, When::First);
        self.tree[id].role == Role::Plain
            && self.tree[id].naming_at(u32::MAX).is_none()
            && matches!(look().state, State::Folder { .. })
    }

    pub(super) fn alter(
        &mut self,
        actor: Actor,
        path: &[u8],
        follow: bool,
        what: Altered,
        disk: &mut dyn Disk,
    ) {
        if let Some(node) = self.reach(actor, path, follow, Found::Yes, disk) {
            self.see(actor, node, PRESENT, disk);
            let effect = match what {
                Altered::Content => Effect::Modified,
                Altered::Attributes => Effect::Attributes,
                Altered::Dates => Effect::Dates,
            };
            self.write(actor, node, effect, false);
        }
    }

    /// A hard link reads its source, and moves the source's change time.
    pub(super) fn hard_link(&mut self, actor: Actor, from: &[u8], to: &[u8], disk: &mut dyn Disk) {
        if let Some(node) = self.reach(actor, from, false, Found::Yes, disk) {
            if self.tree.link_target(node, disk).is_some() {
                // The new name shows what the symbolic link leads to.
                self.declare(actor, from, disk);
            }
            self.see(actor, node, READ, disk);
            self.write(actor, node, Effect::Modified, true);
        }
        self.create(actor, to, Created::Node, disk);
    }

    pub(super) fn rename(
        &mut self,
        actor: Actor,
        from: &[u8],
        to: &[u8],
        exchange: bool,
        disk: &mut dyn Disk,
    ) {
        let from = self.reach(actor, trimmed(from), false, Found::Yes, disk);
        let to = self.reach(actor, trimmed(to), false, Found::Yes, disk);
        let (Some(from), Some(to)) = (from, to) else { return };
        if from == to {
            return self.see(actor, from, PRESENT, disk);
        }
        self.network.rename(self.tree.path(from), self.tree.path(to));
        let forth = self.pick_up(actor, from, to, disk);
        if exchange {
            let back = self.pick_up(actor, to, from, disk);
            self.put_down(actor, from, back, disk);
        }
        self.see(actor, self.tree[to].parent, PRESENT, disk);
        self.put_down(actor, to, forth, disk);
    }

    /// Reads and removes a path, with all that the run has written beneath it.
    fn pick_up(
        &mut self,
        actor: Actor,
        top: NodeId,
        to: NodeId,
        disk: &mut dyn Disk,
    ) -> Vec<Cargo> {
        let mut cargo = Vec::new();
        for id in self.tree.subtree(top) {
            let node = &self.tree[id];
            let (kind, origin) = match node.naming_at(u32::MAX).map(|write| write.effect) {
                Some(Effect::Created(kind) | Effect::Replaced(kind)) => (kind, node.origin),
                _ if id != top => continue,
                _ => match disk.look(&self.tree.path(to), Depth::Kind, When::Now).state {
                    State::Folder { .. } => (EntryKind::Folder, Some(id)),
                    State::Link { .. } => (EntryKind::Link, Some(id)),
                    _ => (EntryKind::Other, Some(id)),
                },
            };
            let link = if origin == Some(id) { Link::Unasked } else { node.link.clone() };
            let above = self.tree.lineage(id).take_while(|id| *id != top);
            let names = above.map(|id| self.tree[id].name.clone()).collect();
            cargo.push(Cargo { names, node: id, kind, link, origin });
        }
        for part in &cargo {
            // Runners rename the temporary folders of earlier runs in order to delete them.
            let opened = part.origin.is_none() && part.kind != EntryKind::Folder;
            self.see(actor, part.node, Glance { opened, ..READ }, disk);
            self.write(actor, part.node, Effect::Removed, false);
        }
        cargo
    }

    fn put_down(&mut self, actor: Actor, top: NodeId, cargo: Vec<Cargo>, disk: &mut dyn Disk) {
        for part in cargo {
            let id = part.names.iter().rfold(top, |at, name| self.tree.child(at, name, disk));
            let is_new = id != top || self.tree[self.tree[id].parent].was_created();
            let is_new = is_new && self.tree[id].writes.is_empty();
            let effect = if is_new { Effect::Created } else { Effect::Replaced };
            self.write(actor, id, effect(part.kind), false);
            self.tree[id].link = part.link;
            self.tree[id].origin = part.origin.filter(|origin| *origin != id);
        }
    }
}

/// Calls that make or remove a name do not follow it, even with a trailing slash.
fn trimmed(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|byte| *byte != b'/').map_or(path.len(), |last| last + 1)]
}
