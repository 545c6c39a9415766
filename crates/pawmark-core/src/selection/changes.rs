//! Which changes reach a test, and how closely.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::comparison::Comparison;
use crate::footprint::{InputId, ScopeId, ScopeKind};

/// After a large change, the closest of a scope's changes tell enough.
const MAX_CHANGES: usize = 64;

/// Each with a closeness: one for what the test itself ran or read, and less for the rest.
pub type Changes = Rc<[(InputId, f32)]>;

#[derive(Default)]
pub struct Tracker(FxHashMap<ScopeId, Changes>);

/// How likely a change in such a scope is to show in one that rests on it.
fn closeness(kind: ScopeKind) -> f32 {
    match kind {
        ScopeKind::Function => 1.0,
        ScopeKind::Fixture | ScopeKind::Process | ScopeKind::Statement => 0.7,
        _ if kind.is_inherited() => 0.05,
        _ => 0.2,
    }
}

impl Tracker {
    /// `root` has been compared.
    pub fn changes(&mut self, root: ScopeId, comparison: &Comparison) -> Changes {
        let mut pending = vec![(root, false)];
        while let Some((id, is_expanded)) = pending.pop() {
            let Some(scope) = comparison.unsettled(id) else { continue };
            if is_expanded {
                let own = scope.inputs.iter().filter(|input| comparison.has_changed(**input));
                let mut all: Vec<(InputId, f32)> = own.map(|input| (*input, 1.0)).collect();
                for base in &scope.rests_on {
                    let factor = comparison.unsettled(*base).map_or(0.0, |it| closeness(it.kind));
                    let changes = self.0.get(base).into_iter().flat_map(|it| it.iter());
                    all.extend(changes.map(|(input, near)| (*input, near * factor)));
                }
                all.sort_by_key(|(input, near)| (*input, !near.to_bits()));
                all.dedup_by_key(|(input, _)| *input);
                all.sort_by_key(|(_, near)| !near.to_bits());
                all.truncate(MAX_CHANGES);
                self.0.insert(id, all.into());
            } else if let Entry::Vacant(entry) = self.0.entry(id) {
                entry.insert(Changes::default());
                pending.push((id, true));
                pending.extend(scope.rests_on.iter().map(|base| (*base, false)));
            }
        }
        self.0.get(&root).cloned().unwrap_or_default()
    }
}
