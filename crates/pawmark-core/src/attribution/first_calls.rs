//! A net for caches that no rule recognises: what only a function's first caller ran beneath it may
//! have been kept for the others.

use rustc_hash::{FxHashMap, FxHashSet};

use super::drafts::{DraftId, Drafts, Item};
use super::probes::{Ran, Source};
use crate::code::Function;
use crate::footprint::ScopeKind;

type Callee<'run> = (&'run Function, &'run Ran);

pub fn inherit(sources: &[Source], drafts: &mut Drafts) {
    let mut by_name: FxHashMap<&str, Vec<Callee>> = FxHashMap::default();
    let functions = sources.iter().flat_map(|source| {
        let ran = source.functions.iter();
        ran.filter_map(|(at, ran)| Some((source.outline.functions.get(*at as usize)?, ran)))
    });
    for (function, ran) in functions.clone() {
        by_name.entry(function.called()).or_default().push((function, ran));
    }
    let callees = |function: &Function| -> Vec<Callee> {
        function
            .calls
            .iter()
            .filter_map(|name| by_name.get(name.as_str()))
            .flatten()
            .copied()
            .collect()
    };
    let mut found: Vec<(&Function, DraftId, Vec<Item>)> = Vec::new();
    for (function, ran) in functions {
        let [first, later @ ..] = &ran.callers[..] else { continue };
        let has_run =
            |scope: &DraftId, it: &Ran| drafts[*scope].items.contains(&Item::Base(it.scope));
        let is_once =
            |(_, it): &Callee| has_run(first, it) && !later.iter().any(|scope| has_run(scope, it));
        let mut pending = if later.is_empty() { Vec::new() } else { callees(function) };
        pending.retain(is_once);
        let mut beneath = FxHashSet::default();
        while let Some((callee, ran)) = pending.pop() {
            if has_run(first, ran) && beneath.insert(ran.scope) {
                pending.extend(callees(callee));
            }
        }
        if !beneath.is_empty() {
            let is_inherited = |item: &&Item| match item {
                Item::Base(scope) => beneath.contains(scope),
                _ => drafts[*first].is_testing(),
            };
            found.push((
                function,
                ran.scope,
                drafts[*first].items.iter().filter(is_inherited).copied().collect(),
            ));
        }
    }
    for (function, scope, items) in found {
        let name = format!("the first call of {}", function.name);
        let keeper = drafts.add(ScopeKind::Keeper, &name, drafts[scope].group);
        drafts[keeper].items.extend(items);
        drafts.rest(scope, keeper);
    }
}
