//! Who inherits what a test read, since it may stay in memory.
//!
//! By default all later tests of the process do. An adapter that knows the code behind a read
//! claims it for a keeper, or for nobody.

use rustc_hash::{FxHashMap, FxHashSet};

use super::drafts::{Aspect, DraftId, Item, OrderedSet, Sight};
use super::probes::Sighting;
use super::tree::NodeId;
use super::{Actor, Attribution};
use crate::footprint::ScopeKind;
use crate::input::Key;
use crate::marker::Holder;

/// What the tests of one runner have read so far.
#[derive(Default)]
pub struct Kept {
    /// The last link of the chain that later tests rest on, and whether one does yet.
    head: Option<(DraftId, bool)>,
    chained: FxHashSet<Item>,
    /// Reads whose claims may still be on their way.
    pending: OrderedSet<Read>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Read {
    reader: DraftId,
    item: Item,
    by_child: bool,
}

#[derive(Clone, Default)]
pub struct Claim {
    keepers: Vec<DraftId>,
    is_shared: bool,
}

/// By a scope and a path that it opened. No path stands for all that its children did.
pub type Claims = FxHashMap<(DraftId, Option<NodeId>), Claim>;

impl Attribution {
    pub(super) fn offer_to_later_tests(&mut self, actor: Actor, reader: DraftId, item: Item) {
        let runner = self.process(actor).runner.map(|index| &mut self.runners[index]);
        if let Some(runner) = runner.filter(|runner| !runner.is_isolated) {
            let by_child = actor.process != runner.process;
            runner.kept.pending.insert(Read { reader, item, by_child });
        }
    }

    pub(super) fn claim(
        &mut self,
        actor: Actor,
        runner: usize,
        node: Option<NodeId>,
        holder: Holder,
    ) {
        let keepers = holder.keeper().map(|keeper| self.scopes_of(runner, keeper, None));
        let claim = self.claims.entry((self.targets(actor, false)[0], node)).or_default();
        claim.keepers.extend(keepers.into_iter().flatten());
        claim.keepers.dedup();
        claim.is_shared |= holder == Holder::Anyone;
    }

    /// Notes that the current scope got at a module's names in a way that its source does not show.
    pub(super) fn sighting(&mut self, actor: Actor, runner: usize, seen: Sighting, holder: Holder) {
        let (current, known) = (self.targets(actor, false)[0], &mut self.runners[runner]);
        let scope = *known.code.sightings.entry(seen).or_insert_with_key(|(module, paths)| {
            let name = match &paths[..] {
                [path] if !path.is_empty() => format!("a look-up of {module}.{path}"),
                _ => format!("a look-up in {module}"),
            };
            self.drafts.add(ScopeKind::Statement, &name, self.drafts[current].group)
        });
        self.drafts.rest(current, scope);
        if holder == Holder::Anyone || actor.process != known.process {
            self.charge(actor, Item::Base(scope));
        } else if let Some(keeper) = holder.keeper() {
            for keeper in self.scopes_of(runner, keeper, None) {
                self.drafts.rest(keeper, scope);
            }
        }
    }

    /// Makes a test that begins rest on what earlier ones may have left for all.
    pub(super) fn inherit(&mut self, runner: usize, test: DraftId) {
        self.settle_reads(runner);
        if let Some((link, used)) = &mut self.runners[runner].kept.head {
            *used = true;
            self.drafts.rest(test, *link);
        }
    }

    pub(super) fn settle_reads(&mut self, runner: usize) {
        let mut reads = std::mem::take(&mut self.runners[runner].kept.pending);
        // Whoever imports a module that a test wrote rests on its loading anyway.
        let is_loaders = |it: Sight| !it.opened || self.tree[it.node].is_code;
        reads.retain(|read| {
            self.drafts[read.reader].is_testing()
                || !self.sight_of(read.item).is_some_and(is_loaders)
        });
        let claims: Vec<Option<Claim>> = reads.iter().map(|read| self.claim_on(read)).collect();
        let claimed = reads.iter().zip(&claims).filter(|(_, claim)| claim.is_some());
        let opened: FxHashSet<NodeId> = claimed
            .filter_map(|(read, _)| self.sight_of(read.item))
            .filter(|it| it.opened)
            .map(|it| it.node)
            .collect();
        for (read, claim) in reads.into_iter().zip(claims) {
            for keeper in claim.iter().flat_map(|claim| &claim.keepers) {
                self.drafts[*keeper].items.insert(read.item);
            }
            // Nobody claims a `stat`. Beside an open it is taken to ask only whether the file exists.
            let is_glance =
                |it: &Sight| !read.by_child && !it.opened && it.aspect == Aspect::Content;
            let glance = self.sight_of(read.item).filter(is_glance);
            let item = match (claim, glance) {
                (Some(claim), _) if claim.is_shared => read.item,
                (_, Some(glance)) if opened.contains(&glance.node) => {
                    self.without_content(read.item)
                }
                (Some(_), None) => continue,
                _ => read.item,
            };
            self.chain(runner, read.reader, item);
        }
    }

    fn sight_of(&self, item: Item) -> Option<Sight> {
        if let Item::Sight(at, _) = item { Some(*self.sight(at)) } else { None }
    }

    fn claim_on(&self, read: &Read) -> Option<Claim> {
        let observer =
            if let Item::Sight(_, observer) = read.item { observer } else { read.reader };
        if !read.by_child {
            return self.claims.get(&(observer, Some(self.sight_of(read.item)?.node))).cloned();
        }
        let lives_on = self.processes.values().any(|process| process.base == observer);
        self.claims.get(&(observer, None)).filter(|_| !lives_on).cloned()
    }

    fn without_content(&mut self, item: Item) -> Item {
        let Item::Sight(at, observer) = item else { return item };
        let (sight, time) = (*self.sight(at), self.sights[at as usize]);
        let entry = self.sights.entry(Sight { aspect: Aspect::Kind, ..sight });
        let position = entry.index() as u32;
        entry.or_insert(time);
        Item::Sight(position, observer)
    }

    fn chain(&mut self, runner: usize, reader: DraftId, item: Item) {
        let kept = &mut self.runners[runner].kept;
        let anonymous =
            if let Item::Sight(at, _) = item { Item::Sight(at, DraftId(0)) } else { item };
        if !kept.chained.insert(anonymous) {
            return;
        }
        let link = match kept.head {
            Some((link, false)) => link,
            earlier => {
                let (name, group) = (self.drafts[reader].name.clone(), self.drafts[reader].group);
                let link = self.drafts.add(ScopeKind::Kept, &name, group);
                self.drafts[link].items.extend(earlier.map(|(earlier, _)| Item::Base(earlier)));
                kept.head = Some((link, false));
                link
            }
        };
        self.drafts[link].items.insert(item);
    }

    /// What one module has another read while it loads may stay in the other, for all its users.
    pub(super) fn hand_data_to_holders(&mut self) {
        let mut gifts = Vec::new();
        for module in self
            .drafts
            .ids()
            .filter(|id| self.drafts[*id].kind == ScopeKind::Module)
            .collect::<Vec<_>>()
        {
            let items = self.drafts[module].items.iter().copied();
            let mut data: OrderedSet<Item> = items.filter(|item| self.is_data(*item)).collect();
            data.retain(|item| {
                let node = self.sight_of(*item).map(|sight| sight.node);
                let Some(claim) = node.and_then(|node| self.claims.get(&(module, Some(node))))
                else {
                    return true;
                };
                claim
                    .keepers
                    .iter()
                    .for_each(|keeper| _ = self.drafts[*keeper].items.insert(*item));
                claim.is_shared
            });
            if !data.is_empty() {
                gifts.push((module, data, self.holders_beneath(module)));
            }
        }
        for (module, data, holders) in gifts.into_iter().filter(|gift| !gift.2.is_empty()) {
            let (name, group) = (self.drafts[module].name.clone(), self.drafts[module].group);
            let kept = self.drafts.add(ScopeKind::Kept, &name, group);
            self.drafts[kept].items = data;
            for holder in holders {
                self.drafts.rest(holder, kept);
            }
        }
    }

    fn is_data(&self, item: Item) -> bool {
        match item {
            Item::Sight(at, _) => {
                let sight = self.sight(at);
                let is_loader = matches!(sight.aspect, Aspect::Bytecode | Aspect::Listing(Some(_)));
                // What tests write goes to later tests alone, or every user would rest on them.
                !is_loader && !self.tree[sight.node].is_code && !self.is_from_test(sight)
            }
            Item::Key(at) => matches!(self.keys[at as usize], Key::Variable(_)),
            Item::Environment => true,
            Item::Base(_) | Item::Unit(_) => false,
        }
    }

    fn holders_beneath(&self, module: DraftId) -> Vec<DraftId> {
        let mut reached = OrderedSet::from_iter([module]);
        let mut next = 0;
        while let Some(&id) = reached.get_index(next) {
            let is_module = |base: &DraftId| self.drafts[*base].kind == ScopeKind::Module;
            reached.extend(self.drafts[id].bases().filter(is_module));
            next += 1;
        }
        reached.into_iter().skip(1).filter(|id| self.drafts[*id].holds).collect()
    }
}
