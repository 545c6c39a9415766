//! Gives the functions that ran their inputs: their own bodies, and the top-level names that they
//! can reach. `docs/functions.md` gives the rules.

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::drafts::{Aspect, Draft, DraftId, Drafts, Group, Item, OrderedSet};
use super::probes::{Sighting, Source};
use super::reach::{Modules, Target};
use super::states::Settler;
use super::tree::NodeId;
use super::{Attribution, Disk, first_calls};
use crate::code::{Mention, Piece, Unit};
use crate::event::Found;
use crate::footprint::ScopeKind;
use crate::input::{Input, Key};
use crate::marker::Kind;
use crate::path::StoredPath;

struct Linker<'run> {
    sources: &'run [Source],
    /// Missing for a source that changed during the run. Its loading has the whole file.
    paths: Vec<Option<StoredPath>>,
    modules: &'run Modules<'run>,
    group: Group,
    drafts: &'run mut Drafts,
    units: &'run mut OrderedSet<Input>,
    /// The keepers whose results are found through a name.
    served: FxHashMap<Target, Vec<DraftId>>,
    items: FxHashMap<Target, Item>,
    unfilled: Vec<(Target, DraftId)>,
}

impl Attribution {
    pub(super) fn link_code(&mut self, disk: &mut dyn Disk) {
        let mut settler = Settler::new(self, disk);
        let mut steady: FxHashMap<NodeId, bool> = FxHashMap::default();
        for source in self.runners.iter().flat_map(|runner| &runner.code.sources) {
            let is_same =
                source.content.is_some() && source.content == settler.steady_content(source.node);
            *steady.entry(source.node).or_insert(true) &= is_same;
        }
        drop(settler);
        steady.retain(|_, is_steady| *is_steady);
        self.drop_loaders_sights(&steady);

        for runner in self.runners.iter_mut().filter(|it| !it.code.sources.is_empty()) {
            let code = mem::take(&mut runner.code);
            let scopes = runner.named.iter().filter(|(name, _)| name.kind == Kind::Module);
            let scopes = scopes.map(|(name, scope)| (name.name.as_str(), *scope)).collect();
            let path = |source: &Source| {
                let stored = || self.settings.roots.store(&self.tree.path(source.node));
                steady.contains_key(&source.node).then(stored)
            };
            let linker = Linker {
                sources: &code.sources,
                paths: code.sources.iter().map(path).collect(),
                modules: &Modules::new(&code.sources, scopes),
                group: self.drafts[runner.scope].group,
                drafts: &mut self.drafts,
                units: &mut self.units,
                served: FxHashMap::default(),
                items: FxHashMap::default(),
                unfilled: Vec::new(),
            };
            linker.link((!runner.forgets_modules).then_some(runner.scope), &code.sightings);
            if !runner.is_isolated && !runner.forgets_modules {
                first_calls::inherit(&code.sources, &mut self.drafts);
            }
        }
    }

    /// Loaders look at a source before they load it. Only a real open reads it as data.
    fn drop_loaders_sights(&mut self, probed: &FxHashMap<NodeId, bool>) {
        for id in self.drafts.ids().filter(|_| !probed.is_empty()) {
            if matches!(self.drafts[id].kind, ScopeKind::Module | ScopeKind::Runner) {
                self.drafts[id].items.retain(|item| {
                    let Item::Sight(at, _) = item else { return true };
                    let (sight, _) = self.sights.get_index(*at as usize).expect("a known sight");
                    let is_read = sight.opened && sight.found == Found::Yes;
                    is_read || sight.aspect != Aspect::Content || !probed.contains_key(&sight.node)
                });
            }
        }
    }
}

impl Linker<'_> {
    /// `runner` is missing where each test loads its modules anew.
    fn link(mut self, runner: Option<DraftId>, sightings: &BTreeMap<Sighting, DraftId>) {
        let (sources, hidden) = (self.sources, self.find_served());
        for (at, source) in sources.iter().enumerate() {
            self.link_functions(at, source);
            self.link_effects(at, false);
        }
        for ((module, paths), scope) in sightings {
            for path in paths.iter().cloned() {
                self.mention(*scope, 0, &Mention::Import { module: module.clone(), path });
            }
        }
        self.fill();
        self.spread_keepers();
        // Being assigned at import does not make a cache's content reach every importer.
        (0..sources.len()).for_each(|at| self.link_effects(at, true));
        if let Some(runner) = runner {
            (0..sources.len()).for_each(|at| self.link_patches(at, runner));
        }
        self.fill();
        self.link_loading();
        hidden.into_iter().for_each(|keeper| self.fill_hidden_cache(keeper));
    }

    /// Returns the keepers that stand for caches with no probe beneath them.
    fn find_served(&mut self) -> Vec<DraftId> {
        let mut hidden = Vec::new();
        for (at, source) in self.sources.iter().enumerate() {
            for (position, keeper) in &source.keepers {
                let function = source.outline.functions.get(*position as usize);
                for name in function.iter().flat_map(|function| &function.serves) {
                    self.served.entry(Target::Name(at, name.clone())).or_default().push(*keeper);
                }
            }
            let hiding = source.outline.bindings.iter().filter(|(_, it)| it.hides_calls);
            for name in hiding.map(|(name, _)| name).chain(&source.caches) {
                let keeper = self.add(ScopeKind::Keeper, &format!("{name} in {}", source.name));
                self.served.entry(Target::Name(at, name.clone())).or_default().push(keeper);
                hidden.push(keeper);
            }
        }
        hidden
    }

    fn add(&mut self, kind: ScopeKind, name: &str) -> DraftId {
        self.drafts.add(kind, name, self.group)
    }

    fn unit(&mut self, source: usize, unit: Unit) -> Item {
        let Some(path) = self.paths[source].clone() else {
            return Item::Base(self.sources[source].scope);
        };
        let state = self.sources[source].outline.state(&unit);
        Item::Unit(self.units.insert_full(Input::new(Key::Code(path, unit), state)).0 as u32)
    }

    fn add_unit(&mut self, scope: DraftId, source: usize, unit: Unit) {
        let item = self.unit(source, unit);
        self.drafts[scope].items.insert(item);
    }

    fn link_functions(&mut self, at: usize, source: &Source) {
        let mut pending: Vec<(u32, DraftId)> =
            source.functions.iter().map(|(position, ran)| (*position, ran.scope)).collect();
        for (position, keeper) in &source.keepers {
            source
                .functions
                .get(position)
                .into_iter()
                .for_each(|it| self.drafts.rest(*keeper, it.scope));
        }
        while let Some((position, scope)) = pending.pop() {
            self.drafts.rest(scope, source.scope);
            let Some(function) = source.outline.functions.get(position as usize) else { continue };
            self.add_unit(scope, at, Unit::Function(function.name.clone()));
            self.mention(scope, at, &Mention::Global(function.owner().into()));
            function.piece.mentions.iter().for_each(|mention| self.mention(scope, at, mention));
            // A closure's variables and defaults come from the function that made it.
            match function.parent.map(|parent| (parent, source.functions.get(&parent))) {
                Some((_, Some(ran))) => self.drafts.rest(scope, ran.scope),
                Some((parent, None)) => pending.push((parent, scope)),
                None => {}
            }
        }
    }

    fn link_effects(&mut self, at: usize, assignments: bool) {
        let source = &self.sources[at];
        if self.paths[at].is_none() {
            return self.mention(source.scope, at, &Mention::Everything);
        }
        // The absent one after the last shows a new one.
        for position in (0..=source.outline.effects.len() as u32).filter(|_| assignments) {
            self.add_unit(source.scope, at, Unit::Effect(position));
        }
        let effects = source.outline.effects.iter().filter(|it| it.is_assignment == assignments);
        for mention in effects.flat_map(|effect| &effect.piece.mentions) {
            self.mention(source.scope, at, mention);
        }
    }

    /// What a file does to another module reaches tests that never import the file.
    fn link_patches(&mut self, at: usize, runner: DraftId) {
        if self.paths[at].is_some() {
            self.add_unit(runner, at, Unit::Patches);
            let mentions = self.sources[at].outline.patches.iter().flat_map(|it| &it.mentions);
            let targets = mentions.flat_map(|mention| self.modules.reach(at, mention));
            for target in targets.filter(|target| matches!(target, Target::Name(..))) {
                let item = self.item(target);
                self.drafts[runner].items.insert(item);
            }
        }
    }

    fn mention(&mut self, scope: DraftId, from: usize, mention: &Mention) {
        for target in self.modules.reach(from, mention) {
            let item = self.item(target);
            if item != Item::Base(scope) {
                self.drafts[scope].items.insert(item);
            }
        }
    }

    /// A name that leads no further needs no scope of its own.
    fn item(&mut self, target: Target) -> Item {
        if let Some(item) = self.items.get(&target) {
            return *item;
        }
        let item = match &target {
            Target::Module(scope) => Item::Base(*scope),
            Target::Names(at) => self.unit(*at, Unit::Names),
            Target::Whole(at) => {
                self.open(&target, &format!("every name in {}", self.sources[*at].name))
            }
            Target::Name(at, name) => {
                let source = &self.sources[*at];
                let leads_on = source
                    .outline
                    .bindings
                    .get(name)
                    .is_some_and(|it| !it.piece.mentions.is_empty());
                if leads_on || self.served.contains_key(&target) {
                    self.open(&target, &format!("the definition of {name} in {}", source.name))
                } else {
                    self.unit(*at, Unit::Name(name.clone()))
                }
            }
        };
        self.items.insert(target, item);
        item
    }

    fn open(&mut self, target: &Target, name: &str) -> Item {
        let scope = self.add(ScopeKind::Statement, name);
        self.unfilled.push((target.clone(), scope));
        Item::Base(scope)
    }

    fn fill(&mut self) {
        let sources = self.sources;
        while let Some((target, scope)) = self.unfilled.pop() {
            match target {
                Target::Name(at, name) => {
                    let binding = sources[at].outline.bindings.get(&name);
                    self.add_unit(scope, at, Unit::Name(name));
                    for mention in binding.iter().flat_map(|binding| &binding.piece.mentions) {
                        self.mention(scope, at, mention);
                    }
                }
                Target::Whole(at) => {
                    let outline = &sources[at].outline;
                    self.add_unit(scope, at, Unit::Names);
                    self.drafts.rest(scope, sources[at].scope);
                    let names = outline.bindings.keys().cloned().map(Mention::Global);
                    let star = |module: &String| Mention::Import {
                        module: module.clone(),
                        path: "*".into(),
                    };
                    for mention in names.chain(outline.stars.iter().map(star)) {
                        self.mention(scope, at, &mention);
                    }
                }
                Target::Names(_) | Target::Module(_) => {}
            }
        }
    }

    /// By scope of one of these kinds: the scopes that rest on it.
    fn users(&self, is_followed: impl Fn(ScopeKind) -> bool) -> FxHashMap<DraftId, Vec<DraftId>> {
        let mut users: FxHashMap<DraftId, Vec<DraftId>> = FxHashMap::default();
        for user in self.drafts.ids() {
            for base in self.drafts[user].bases().filter(|it| is_followed(self.drafts[*it].kind)) {
                users.entry(base).or_default().push(user);
            }
        }
        users
    }

    /// Code that can reach a cache by name rests on what ran to fill it.
    fn spread_keepers(&mut self) {
        let users = self.users(|kind| kind == ScopeKind::Statement);
        for (target, keepers) in mem::take(&mut self.served) {
            let Some(Item::Base(name)) = self.items.get(&target) else { continue };
            for user in reaching(&users, *name) {
                if self.drafts[user].kind != ScopeKind::Statement {
                    keepers.iter().for_each(|keeper| self.drafts.rest(user, *keeper));
                }
            }
        }
    }

    /// Anything that a user of such a cache did may have filled it, but the test's own function.
    fn fill_hidden_cache(&mut self, keeper: DraftId) {
        let users = reaching(&self.users(|_| true), keeper);
        let mut items: Vec<Item> = Vec::new();
        for user in users.iter().map(|it| &self.drafts[*it]).filter(|it| it.is_testing()) {
            let is_own = |item: &&Item| matches!(item, Item::Base(id) if is_body_of(&self.drafts[*id], user));
            items.extend(user.items.iter().filter(|item| !is_own(item)));
        }
        self.drafts[keeper].items.extend(items);
    }

    /// Any top-level statement can fail an import, and with it a test that uses none of its names.
    fn link_loading(&mut self) {
        let sources = self.sources;
        let name = |source: &Source| format!("the top-level code in {}", source.name);
        let tops: Vec<DraftId> =
            sources.iter().map(|it| self.add(ScopeKind::Statement, &name(it))).collect();
        for (at, source) in sources.iter().enumerate() {
            // In some languages, the effects hold all the top-level code.
            if self.paths[at].is_none() || source.outline.top_level == Piece::default() {
                continue;
            }
            self.add_unit(tops[at], at, Unit::TopLevel);
            let mentions = source.outline.top_level.mentions.iter();
            for target in mentions.flat_map(|mention| self.modules.reach(at, mention)) {
                let (other, unit) = match target {
                    Target::Name(other, name) => (other, Unit::Name(name)),
                    Target::Names(other) | Target::Whole(other) => (other, Unit::Names),
                    Target::Module(_) => continue,
                };
                // `TopLevel` has all but the plain functions already.
                if !matches!(&unit, Unit::Name(name) if sources[other].outline.is_in_top_level(name))
                {
                    self.add_unit(tops[at], other, unit);
                }
                self.drafts.rest(tops[at], tops[other]);
            }
            let loading = self.add(ScopeKind::Loading, &source.name);
            self.drafts.rest(loading, tops[at]);
            self.drafts.rest(source.scope, loading);
        }
    }
}

/// As `Cart.test_sum in shop.py` is the body of `shop.py::Cart::test_sum[1]`.
fn is_body_of(function: &Draft, test: &Draft) -> bool {
    let called = function.name.split(' ').next().and_then(|name| name.rsplit('.').next());
    let tested = test.name.split('[').next().and_then(|name| name.rsplit("::").next());
    (function.kind, test.kind) == (ScopeKind::Function, ScopeKind::Test) && called == tested
}

fn reaching(users: &FxHashMap<DraftId, Vec<DraftId>>, start: DraftId) -> FxHashSet<DraftId> {
    let (mut reached, mut pending) = (FxHashSet::default(), vec![start]);
    while let Some(id) = pending.pop() {
        pending.extend(users.get(&id).into_iter().flatten().filter(|user| reached.insert(**user)));
    }
    reached
}
