//! What probes report: the files that have them, and the functions that ran.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::drafts::{DraftId, Item};
use super::tree::NodeId;
use super::{Actor, Attribution, Disk};
use crate::code::Outline;
use crate::digest::Digest;
use crate::footprint::ScopeKind;
use crate::marker::{Probe, Probed};

/// A file that was loaded with probes.
pub struct Source {
    pub node: NodeId,
    /// The path as it is shown.
    pub name: String,
    pub module: String,
    pub package: String,
    /// The scope of its loading.
    pub scope: DraftId,
    /// Empty, with no content, if the file could not be divided.
    pub outline: Rc<Outline>,
    pub content: Option<Digest>,
    pub is_loaded: bool,
    /// The top-level names that turned out to hold a cache with no keeper beneath it.
    pub caches: BTreeSet<String>,
    /// By position in the outline.
    pub functions: BTreeMap<u32, Ran>,
    pub keepers: BTreeMap<u32, DraftId>,
}

/// A function that ran.
pub struct Ran {
    pub scope: DraftId,
    /// The scopes that ran it outside keepers, in order.
    pub callers: Vec<DraftId>,
}

/// The probed code of one runner.
#[derive(Default)]
pub struct Code {
    pub sources: Vec<Source>,
    /// Tags are short, so two files may have the same one.
    by_tag: FxHashMap<u32, SmallVec<[usize; 1]>>,
    pub sightings: BTreeMap<Sighting, DraftId>,
}

/// A module, and paths in it that were reached by name.
pub type Sighting = (String, Vec<String>);

impl Attribution {
    pub(super) fn probed(
        &mut self,
        actor: Actor,
        runner: usize,
        file: Probed,
        disk: &mut dyn Disk,
    ) {
        let (scope, node) = (self.targets(actor, false)[0], self.declare(actor, &file.path, disk));
        self.tree[node].is_code = true;
        let code = &mut self.runners[runner].code;
        let known = code.by_tag.entry(file.tag).or_default();
        let mut namesakes = known.iter().map(|at| &code.sources[*at]);
        if let Some(first) = namesakes.find(|it| it.node == node && it.module == file.module) {
            return self.drafts.rest(scope, first.scope);
        }
        let path = self.tree.path(node);
        let (content, outline) = disk.outline(&path).unzip();
        known.push(code.sources.len());
        code.sources.push(Source {
            node,
            name: self.settings.roots.store(&path).to_string(),
            module: file.module,
            package: file.package,
            scope,
            outline: outline.unwrap_or_default(),
            content,
            is_loaded: false,
            caches: BTreeSet::new(),
            functions: BTreeMap::new(),
            keepers: BTreeMap::new(),
        });
    }

    pub(super) fn mark_loaded(&mut self, runner: usize, tag: u32, caches: &[String]) {
        let Code { sources, by_tag, .. } = &mut self.runners[runner].code;
        for at in by_tag.get(&tag).into_iter().flatten() {
            sources[*at].is_loaded = true;
            sources[*at].caches.extend(caches.iter().cloned());
        }
    }

    /// The probed files that the runner with this token has loaded without an error.
    pub fn loaded(&self, token: &str) -> Vec<String> {
        let runner = self.runners.iter().rfind(|runner| runner.token == token);
        let sources = runner.iter().flat_map(|runner| &runner.code.sources);
        sources.filter(|source| source.is_loaded).map(|source| source.name.clone()).collect()
    }

    /// The scopes of a function or a keeper. `caller` is noted as having run the function.
    pub(super) fn scopes_of(
        &mut self,
        runner: usize,
        probe: Probe,
        caller: Option<DraftId>,
    ) -> SmallVec<[DraftId; 1]> {
        let (drafts, runner) = (&mut self.drafts, &mut self.runners[runner]);
        let (group, Code { sources, by_tag, .. }) = (drafts[runner.scope].group, &mut runner.code);
        let scope_in = |at: &usize| {
            let source = &mut sources[*at];
            let mut add = |kind| {
                let function = source.outline.functions.get(probe.position as usize);
                let name = function.map_or("", |function| &function.name);
                drafts.add(kind, &format!("{name} in {}", source.name), group)
            };
            if probe.keeps {
                return *source
                    .keepers
                    .entry(probe.position)
                    .or_insert_with(|| add(ScopeKind::Keeper));
            }
            let first = || Ran { scope: add(ScopeKind::Function), callers: Vec::new() };
            let ran = source.functions.entry(probe.position).or_insert_with(first);
            ran.callers.extend(caller.filter(|caller| ran.callers.last() != Some(caller)));
            ran.scope
        };
        by_tag.get(&probe.tag).into_iter().flatten().map(scope_in).collect()
    }

    /// `keeper` is missing for what ran in the current scope itself.
    pub(super) fn ran(
        &mut self,
        actor: Actor,
        runner: usize,
        mut keeper: Option<Probe>,
        probes: &[Probe],
    ) {
        let (mut current, known) = (self.targets(actor, false)[0], &self.runners[runner]);
        let is_fork = actor.process != known.process;
        // An isolated test's process ends with all that it kept.
        if keeper.take_if(|_| known.is_isolated && is_fork).is_some() {
            current = known.open.first().copied().unwrap_or(current);
        }
        let keepers = keeper.map(|keeper| self.scopes_of(runner, keeper, None));
        self.drafts[current].items.reserve(probes.len());
        for probe in probes {
            let scopes = self.scopes_of(runner, *probe, keepers.is_none().then_some(current));
            if scopes.is_empty() {
                self.gap(actor, "a probe reported a file that is not known");
            }
            for scope in scopes {
                match &keepers {
                    Some(keepers) => keepers.iter().for_each(|it| self.drafts.rest(*it, scope)),
                    // A forked worker reports a function once, and may go on to serve later tests.
                    None if is_fork && !self.runners[runner].is_isolated => {
                        self.charge(actor, Item::Base(scope))
                    }
                    None => self.drafts.rest(current, scope),
                }
            }
        }
    }
}
