//! Compares the inputs of two runs of a test.

use std::collections::BTreeSet;
use std::rc::Rc;

use pawmark_core::footprint::{Archive, Footprint, InputId, Moment, Scope, ScopeId, ScopeKind};
use pawmark_core::input::{Input, Key, State, Unseen};
use pawmark_core::path::{Root, StoredPath};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kinds;

/// What one run saw.
pub struct Inputs<'run> {
    pub run: &'run Footprint,
    pub seen: FxHashMap<Key, Sight>,
    /// Nothing is missing.
    is_whole: bool,
}

pub struct Sight {
    input: Rc<Input>,
    pub nearness: Nearness,
    /// It belongs to the machine or to the moment, and not to what is being tested.
    pub is_ambient: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    Own,
    SetUp,
    Inherited,
}

impl Sight {
    pub fn agrees_with(&self, other: &Sight) -> bool {
        let (one, other) = (&self.input, &other.input);
        one.accepts(other.state) || other.accepts(one.state)
    }

    pub fn is_known(&self) -> bool {
        self.input.state != State::Unknown
    }
}

impl Inputs<'_> {
    /// A path that is absent has the key of a kind, however it was looked at.
    pub fn counterpart(&self, key: &Key, sight: &Sight) -> Option<&Sight> {
        self.seen.get(key).or_else(|| match key {
            Key::Content(path) => {
                self.seen.get(&Key::Kind(path.clone())).filter(|it| !is_file(it.input.state))
            }
            Key::Kind(path) if !is_file(sight.input.state) => {
                self.seen.get(&Key::Content(path.clone()))
            }
            _ => None,
        })
    }

    fn probed_files(&self, within: Nearness) -> FxHashSet<&StoredPath> {
        let units =
            self.seen.iter().filter(|(_, it)| !it.input.is_safeguard() && it.nearness <= within);
        units.filter(|(key, _)| matches!(key, Key::Code(..))).filter_map(|it| it.0.path()).collect()
    }
}

fn is_file(state: State) -> bool {
    matches!(state, State::File { .. })
}

pub struct Reader<'run> {
    archive: &'run dyn Archive,
    /// The files that tests write, each with the moments at which one left it changed.
    written: FxHashMap<&'run StoredPath, Vec<Moment>>,
    scopes: FxHashMap<ScopeId, Option<Rc<Scope>>>,
    inputs: FxHashMap<InputId, Option<Rc<Input>>>,
}

impl<'run> Reader<'run> {
    pub fn new(archive: &'run dyn Archive, runs: impl Iterator<Item = &'run Footprint>) -> Self {
        let mut written = FxHashMap::<_, Vec<Moment>>::default();
        for run in runs {
            run.writes.iter().for_each(|path| written.entry(path).or_default().push(run.moment));
            run.conduct.shared_paths().for_each(|path| _ = written.entry(path).or_default());
        }
        Self { archive, written, scopes: FxHashMap::default(), inputs: FxHashMap::default() }
    }

    pub fn read<'any>(&mut self, run: &'any Footprint) -> Inputs<'any> {
        let mut inputs = Inputs { run, seen: FxHashMap::default(), is_whole: true };
        let (mut visited, mut queues) = (FxHashSet::default(), [vec![run.scope], vec![], vec![]]);
        for nearness in [Nearness::Own, Nearness::SetUp, Nearness::Inherited] {
            while let Some(id) = queues[nearness as usize].pop() {
                let load = || self.archive.scope(id).map(Rc::new);
                let Some(scope) = self.scopes.entry(id).or_insert_with(load).clone() else {
                    inputs.is_whole = false;
                    continue;
                };
                // A test has called the keepers that it rests on.
                if scope.kind.is_inherited()
                    && scope.kind != ScopeKind::Keeper
                    && nearness == Nearness::SetUp
                {
                    queues[Nearness::Inherited as usize].push(id);
                } else if scope.kind != ScopeKind::Outputs && visited.insert(id) {
                    queues[nearness.max(Nearness::SetUp) as usize].extend(&scope.rests_on);
                    scope.inputs.iter().for_each(|input| self.add(&mut inputs, *input, nearness));
                }
            }
        }
        inputs
    }

    fn add(&mut self, inputs: &mut Inputs, id: InputId, nearness: Nearness) {
        match self.inputs.entry(id).or_insert_with(|| self.archive.input(id).map(Rc::new)).clone() {
            Some(input) if !matches!(input.key, Key::Unseen(Unseen::Gap(_))) => {
                if !inputs.seen.contains_key(&input.key) {
                    let is_ambient = self.is_ambient(&input);
                    inputs.seen.insert(input.key.clone(), Sight { input, nearness, is_ambient });
                }
            }
            _ => inputs.is_whole = false,
        }
    }

    fn is_ambient(&self, input: &Input) -> bool {
        let path = match &input.key {
            Key::Variable(_) | Key::VariableNames | Key::Descriptor(_) | Key::Unseen(_) => {
                return true;
            }
            Key::Content(path) | Key::Kind(path) | Key::Listing(path, None) => path,
            _ => return false,
        };
        let name = path.to_string();
        let is_program = matches!(input.state, State::File { mode, .. } if mode & 0o111 != 0);
        let is_software = is_program || kinds::is_code(&name) || kinds::is_installed(&name);
        self.written.contains_key(path)
            || matches!(path.root, Root::Home | Root::System) && !is_software
    }

    /// Whether a file in the project, which tests write too, was last changed by someone else.
    fn is_edited(&self, key: &Key, sight: &Sight, one: &Inputs, other: &Inputs) -> bool {
        let Key::Content(path @ StoredPath { root: Root::Project, .. }) = key else { return false };
        let time = |moment: Moment| (moment.run, moment.test);
        let (from, to) = (time(one.run.moment), time(other.run.moment));
        let mut writes = self.written.get(path).into_iter().flatten();
        sight.is_known()
            && other.seen.get(key).is_some_and(Sight::is_known)
            && !writes.any(|it| (from.min(to)..from.max(to)).contains(&time(*it)))
    }

    /// What differs in the project and its libraries, the nearest first. `None` if that is not known.
    pub fn changes(&self, one: &Inputs, other: &Inputs) -> Option<Vec<String>> {
        if !(one.is_whole && other.is_whole) {
            return None;
        }
        let mut changes = BTreeSet::new();
        if one.run.launch != other.run.launch {
            changes.insert((Nearness::Own, "the launch".into()));
        }
        for (one, other) in [(one, other), (other, one)] {
            let (own_probed, other_probed) =
                (one.probed_files(Nearness::Inherited), other.probed_files(Nearness::SetUp));
            for (key, sight) in &one.seen {
                if sight.is_ambient && !self.is_edited(key, sight, one, other) {
                    continue;
                }
                let differs = match (other.counterpart(key, sight), key) {
                    (Some(counterpart), _) => !sight.agrees_with(counterpart),
                    // A test that its runner skipped has not passed.
                    (None, Key::Launch(_)) if sight.nearness == Nearness::Own => return None,
                    // A source that cannot be parsed counts whole.
                    (None, Key::Content(path)) => {
                        other_probed.contains(path) && !own_probed.contains(path)
                    }
                    (None, _) => false,
                };
                changes.extend(differs.then(|| (sight.nearness, key.to_string())));
            }
        }
        let mut named = FxHashSet::default();
        Some(changes.into_iter().map(|it| it.1).filter(|it| named.insert(it.clone())).collect())
    }
}
