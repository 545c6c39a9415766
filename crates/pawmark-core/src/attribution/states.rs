//! Settles what a look at a file saw, and who had written it.

use rustc_hash::FxHashMap;

use super::drafts::{Aspect, COMMAND, DraftId, Sight};
use super::tree::{Effect, NodeId, Write};
use super::{Attribution, Depth, Disk, Folder, Look, When};
use crate::digest::Digest;
use crate::event::Found;
use crate::input::{Input, Key, State};

/// File dates come from a clock that may lag by this much.
const TICK_NANOSECONDS: i64 = 20_000_000;

#[derive(Default)]
pub struct Settled {
    pub input: Option<Input>,
    /// Writes that the observer rests on.
    pub writers: Vec<Write>,
    /// A write from another group that the observer read.
    pub supplier: Option<Write>,
}

/// The disk as the run left it, looked at once.
pub struct Settler<'run> {
    pub run: &'run Attribution,
    pub disk: &'run mut dyn Disk,
    looks: FxHashMap<(NodeId, bool), Look>,
    pub folders: FxHashMap<NodeId, Folder>,
}

impl<'run> Settler<'run> {
    pub fn new(run: &'run Attribution, disk: &'run mut dyn Disk) -> Self {
        Self { run, disk, looks: FxHashMap::default(), folders: FxHashMap::default() }
    }

    pub fn last_look(&mut self, node: NodeId, depth: Depth) -> Look {
        let look = || self.disk.look(&self.run.tree.path(node), depth, When::Now);
        *self.looks.entry((node, depth == Depth::Content)).or_insert_with(look)
    }

    pub fn key(&self, node: NodeId, depth: Depth) -> Key {
        let path = self.run.settings.roots.store(&self.run.tree.path(node));
        if depth == Depth::Content { Key::Content(path) } else { Key::Kind(path) }
    }

    /// A file that was opened for writing and left alone was not written.
    pub fn history(&mut self, node: NodeId) -> &'run [Write] {
        let writes = &self.run.tree[node].writes;
        let untouched = !writes.is_empty()
            && writes.iter().all(|write| write.effect == Effect::Modified)
            && (1..self.run.settings.start).contains(&self.last_look(node, Depth::Kind).changed);
        if untouched { &[] } else { writes }
    }

    /// Whether the observer's tests are selected without regard to the writer's.
    pub fn is_foreign(&self, observer: DraftId, write: &Write) -> bool {
        let group = self.run.drafts[observer].group;
        group != COMMAND && group != self.run.drafts[write.scope].group
    }

    pub fn settle(&mut self, position: u32, observer: DraftId) -> Settled {
        let (&sight, &time) = self.run.sights.get_index(position as usize).expect("a known sight");
        match sight.aspect {
            Aspect::Kind => self.settle_file(sight, time, Depth::Kind, observer),
            Aspect::Content => self.settle_file(sight, time, Depth::Content, observer),
            Aspect::Listing(pattern) => self.settle_listing(sight, time, pattern, observer),
            Aspect::Target => {
                let state =
                    self.disk.look(&self.run.tree.path(sight.node), Depth::Kind, When::First).state;
                let input = self.input(
                    sight.node,
                    Depth::Kind,
                    state,
                    Some(State::Absent).filter(|_| state != State::Unknown),
                );
                // A file that is gone again was as good as absent. An unknown one is an input.
                let counts = state != State::Absent;
                Settled { input: counts.then_some(input), ..Settled::default() }
            }
            Aspect::Bytecode => {
                let path = self.run.tree.path(sight.node);
                let state = Some(self.disk.bytecode(&path)).filter(|it| *it != State::Absent);
                let key = Key::Bytecode(self.run.settings.roots.store(&path));
                Settled { input: state.map(|state| Input::new(key, state)), ..Settled::default() }
            }
        }
    }

    fn settle_file(&mut self, sight: Sight, time: i64, depth: Depth, observer: DraftId) -> Settled {
        // Python looks again for each archive that it ever imported from.
        if sight.found == Found::No && self.is_ephemeral(sight.node) {
            return Settled::default();
        }
        let history = self.history(sight.node);
        let (before, after) = history.split_at(history.partition_point(|it| it.step <= sight.step));
        let shows = |write: &&Write| match write.effect {
            Effect::Modified | Effect::Truncated => depth == Depth::Content,
            // Another group's write shows that the file's change time says nothing.
            Effect::Dates => self.is_foreign(observer, write),
            _ => true,
        };
        let (before, next) = (
            Vec::from_iter(before.iter().filter(shows)),
            after.iter().find(|it| shows(it) || it.effect == Effect::Dates),
        );
        let mut settled = Settled::default();
        for write in before.into_iter().rev() {
            let crosses = self.run.drafts[write.scope].group != self.run.drafts[observer].group;
            if crosses && sight.found == Found::Yes {
                settled.supplier.get_or_insert(*write);
            }
            if self.is_foreign(observer, write) {
                let state = self.state_between(sight, time, depth, next);
                settled.input = Some(self.input(sight.node, depth, state, None));
                return settled;
            }
            if write.scope != observer {
                settled.writers.push(*write);
            }
            if write.effect.is_fresh() || write.informed {
                return settled;
            }
        }
        let state = self.state_at_start(sight, depth, history);
        let holds_a_root = matches!(state, State::Folder { .. })
            && self.run.settings.roots.lead_through(&self.run.tree.path(sight.node));
        if holds_a_root || state == State::Absent && self.is_ephemeral(sight.node) {
            return settled;
        }
        let makes_it = state == State::Absent && self.makes(observer, after.first());
        let left = makes_it.then(|| self.last_look(sight.node, depth).state);
        settled.input = Some(self.input(sight.node, depth, state, left));
        settled
    }

    /// Outside tests, the programs of a group act as one: make looks, and the compiler creates.
    pub fn makes(&self, observer: DraftId, write: Option<&Write>) -> bool {
        write.is_some_and(|write| {
            let (one, other) = (&self.run.drafts[observer], &self.run.drafts[write.scope]);
            write.scope == observer
                || one.group == other.group && !one.is_testing() && !other.is_testing()
        })
    }

    fn input(&self, node: NodeId, depth: Depth, state: State, left: Option<State>) -> Input {
        let left = left.filter(|left| *left != state && *left != State::Unknown);
        let has_bytes = |state| matches!(state, State::File { .. } | State::Unknown);
        let depth =
            if has_bytes(state) || left.is_some_and(has_bytes) { depth } else { Depth::Kind };
        Input { key: self.key(node, depth), state, left }
    }

    /// Whether it lies in something that the run made in the temporary folder and took away.
    pub fn is_ephemeral(&mut self, node: NodeId) -> bool {
        let tree = &self.run.tree;
        tree.lineage(node).take_while(|id| tree[*id].in_temp).any(|id| {
            tree[id].was_created()
                && tree[id].writes.last().is_some_and(|write| write.effect == Effect::Removed)
        })
    }

    /// The state that another group's write left, if it still held when the observer came.
    fn state_between(
        &mut self,
        sight: Sight,
        time: i64,
        depth: Depth,
        next: Option<&Write>,
    ) -> State {
        let snapshot = self.run.snapshots.get(&(sight.node, sight.step)).copied();
        let look = match (next, snapshot.filter(|_| depth == Depth::Content)) {
            _ if sight.found == Found::No => return State::Absent,
            (None, _) => self.last_look(sight.node, depth),
            (Some(next), Some(look)) if look.changed + TICK_NANOSECONDS < next.time => look,
            _ => return State::Unknown,
        };
        match look.state {
            State::Absent if sight.found == Found::Yes => State::Unknown,
            State::Special if sight.opened => State::Unknown,
            State::File { content: Some(_), .. } if look.changed > time => State::Unknown,
            state => state,
        }
    }

    fn state_at_start(&mut self, sight: Sight, depth: Depth, history: &[Write]) -> State {
        let (node, start) = (sight.node, self.run.settings.start);
        if sight.displaced {
            return State::Unknown;
        }
        if self.run.tree[node].was_created() {
            return if sight.found == Found::Yes { State::Unknown } else { State::Absent };
        }
        let is_unwritten = history.iter().all(|write| write.effect == Effect::Dates);
        let last = is_unwritten.then(|| self.last_look(node, depth));
        if sight.found == Found::No && last.is_some_and(|last| last.state == State::Absent) {
            return State::Absent;
        }
        let first = self.disk.look(&self.run.tree.path(node), depth, When::First);
        let changed = last
            .filter(|_| history.is_empty())
            .map_or(first.changed, |last| last.changed.max(first.changed));
        let is_old = changed < start;
        let keeps_its_kind = match first.state {
            State::Folder { .. } => {
                history.iter().all(|it| matches!(it.effect, Effect::Modified | Effect::Dates))
            }
            _ if depth == Depth::Content || history.is_empty() => false,
            _ => history.iter().all(|it| {
                matches!(it.effect, Effect::Modified | Effect::Truncated | Effect::Dates)
            }),
        };
        match (sight.found, first.state) {
            // A look-up also fails where something old is in the way, as with `file/`.
            (Found::No, state) if !is_old || state == State::Absent => State::Absent,
            (Found::Yes, State::Absent) => State::Unknown,
            (_, State::Absent) if !history.is_empty() => State::Unknown,
            (_, State::Special) if sight.opened => State::Unknown,
            (_, state) if last.is_some_and(|last| last.state != state) => State::Unknown,
            (_, state) if (is_old || keeps_its_kind) && !self.was_moved(node) => state,
            _ => State::Unknown,
        }
    }

    /// The hash of a file that nothing changed from before the run until now.
    pub fn steady_content(&mut self, node: NodeId) -> Option<Digest> {
        let tree = &self.run.tree;
        let displaced = tree.lineage(node).any(|above| tree[above].origin.is_some());
        let (aspect, found) = (Aspect::Content, Found::Yes);
        let sight = Sight { node, aspect, found, step: 0, opened: true, displaced };
        match self
            .history(node)
            .is_empty()
            .then(|| self.state_at_start(sight, Depth::Content, &[]))?
        {
            State::File { content, .. } => content,
            _ => None,
        }
    }

    /// Whether something outside the run renamed a folder above. That leaves the dates of the
    /// files alone, and moves the folder's change time but not its modification time.
    pub fn was_moved(&mut self, node: NodeId) -> bool {
        let (tree, start) = (&self.run.tree, self.run.settings.start);
        tree.lineage(node).skip(1).any(|above| {
            let look = self.last_look(above, Depth::Kind);
            let is_ours = tree[above].stirred || !tree[above].writes.is_empty();
            !is_ours && look.changed >= start && look.changed != look.modified
        })
    }
}
