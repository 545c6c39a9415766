//! Gives nested classes and functions their qualified names.

use rustc_hash::{FxHashMap, FxHashSet};

struct Scope {
    parent: Option<usize>,
    label: String,
    signature: String,
    /// As in `#2`.
    ordinal: String,
}

#[derive(Default)]
pub struct Scopes {
    all: Vec<Scope>,
    counts: Counts,
}

/// Numbers all but the first of equal names.
#[derive(Default)]
pub struct Counts(FxHashMap<String, usize>);

impl Counts {
    pub fn unique(&mut self, name: String) -> String {
        let ordinal = self.ordinal(name.clone());
        name + &ordinal
    }

    fn ordinal(&mut self, name: String) -> String {
        let count = self.0.entry(name).or_default();
        *count += 1;
        if *count == 1 { String::new() } else { format!("#{count}") }
    }
}

impl Scopes {
    pub fn open(&mut self, parent: Option<usize>, label: &str, signature: &str) -> usize {
        let ordinal = self.counts.ordinal(format!("{parent:?}{label}{signature}"));
        self.all.push(Scope { parent, label: label.into(), signature: signature.into(), ordinal });
        self.all.len() - 1
    }

    /// Stays the same when an overload is added.
    pub fn key(&self, scope: usize) -> String {
        let Scope { parent, label, signature, ordinal } = &self.all[scope];
        self.within(*parent, &format!("{label}{signature}{ordinal}"))
    }

    pub fn within(&self, scope: Option<usize>, name: &str) -> String {
        scope.map_or_else(|| name.into(), |scope| format!("{}.{name}", self.key(scope)))
    }

    /// For each scope. Only overloads show their signatures.
    pub fn names(&self) -> Vec<String> {
        let mut signatures = FxHashMap::<_, FxHashSet<&str>>::default();
        for Scope { parent, label, signature, .. } in &self.all {
            signatures.entry((parent, label)).or_default().insert(signature);
        }
        let (mut names, mut counts) = (Vec::<String>::new(), Counts::default());
        for Scope { parent, label, signature, ordinal } in &self.all {
            let signature = if signatures[&(parent, label)].len() > 1 { signature } else { "" };
            let prefix = parent.map(|it| format!("{}.", names[it])).unwrap_or_default();
            // A label may itself hold a dot.
            names.push(counts.unique(format!("{prefix}{label}{signature}{ordinal}")));
        }
        names
    }
}
