//! The functions of a file, as people count them: a lambda is part of the function around it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::outline::{Outline, Role};
use crate::{Family, Sources};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub name: String,
    pub span: RangeInclusive<u32>,
    /// Its key and the tokens of its units, which are equal in two revisions if it has not changed.
    body: (String, Vec<u64>),
}

impl Listed {
    pub fn is_among(&self, others: &[Listed]) -> bool {
        others.iter().any(|other| other.body == self.body)
    }
}

/// Only in scripts does a lambda at the top level have probes of its own.
fn holder(outline: &Outline, unit: usize) -> Option<usize> {
    let role = |at: &usize| outline.units[*at].role;
    let named =
        outline.nesting(unit).find(|at| !matches!(role(at), Role::Lambda | Role::Initializer));
    named.or_else(|| {
        let outermost = outline.nesting(unit).filter(|at| role(at) == Role::Lambda).last();
        outermost.filter(|_| outline.language.family() == Family::Script)
    })
}

impl Sources {
    /// Is equal in two revisions if nothing but functions has changed.
    pub fn top_level(&self, path: &str) -> Vec<u64> {
        let Some(outline) = self.outline(path) else { return Vec::new() };
        let others = outline.declarations.iter().filter(|it| it.unit.is_none());
        others.map(|it| it.tokens.fingerprint()).collect()
    }

    /// In their order. Empty if the file is missing or counts whole.
    pub fn list(&self, path: &str) -> Vec<Listed> {
        let Some(outline) = self.outline(path) else { return Vec::new() };
        let mut bodies = BTreeMap::<usize, Vec<u64>>::new();
        for (at, unit) in outline.units.iter().enumerate() {
            if let Some(holder) = holder(&outline, at) {
                bodies.entry(holder).or_default().push(unit.tokens.fingerprint());
            }
        }
        let listed = |(at, tokens): (usize, Vec<u64>)| {
            let unit = &outline.units[at];
            Listed {
                name: unit.name.clone(),
                span: unit.span.clone(),
                body: (unit.key.clone(), tokens),
            }
        };
        bodies.into_iter().map(listed).collect()
    }
}
