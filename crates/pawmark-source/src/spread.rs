//! Carries changes to the code that mentions their names, within a file and across its family.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::languages::{self, Language};
use crate::outline::{Audience, Outline, Traits, When};
use crate::text::words;
use crate::{Family, Sources, guess};

/// Positions in the list of changes.
pub type Causes = BTreeSet<usize>;

type Names = BTreeMap<String, Causes>;

/// The changes that reach the parts of one old file.
#[derive(Default)]
pub struct Reach {
    pub shape: Causes,
    pub units: BTreeMap<usize, Causes>,
    /// By outermost class: the changes that count only at the granularity of classes.
    pub quiet: BTreeMap<Option<String>, Causes>,
    names: Names,
}

#[derive(Default)]
pub struct Spread {
    pub files: FxHashMap<String, Reach>,
    pub in_all_kotlin: Causes,
    /// Those that reach an annotated declaration.
    pub in_annotated: Causes,
    /// The names that the family has been given, and those of them that it has yet to look for.
    known: Names,
    fresh: Names,
}

/// Adds causes to a name, and returns those that are new to it.
fn learn(names: &mut Names, name: &str, causes: &Causes) -> Causes {
    let known = names.entry(name.into()).or_default();
    causes.iter().copied().filter(|cause| known.insert(*cause)).collect()
}

impl Spread {
    pub fn file(&mut self, path: &str) -> &mut Reach {
        self.files.entry(path.into()).or_default()
    }

    /// Takes a declaration's names to its own file at once, and to the others in [`Self::finish`].
    pub fn start(&mut self, path: &str, old: &Outline, traits: &Traits, cause: usize) {
        let mut queue = Vec::new();
        self.pass_on(path, traits, &traits.names, &Causes::from([cause]), &mut queue);
        self.follow(path, old, queue, traits.link.is_some());
    }

    pub fn publish(&mut self, name: &str, causes: &Causes) {
        let new = learn(&mut self.known, name, causes);
        if !new.is_empty() {
            self.fresh.entry(name.into()).or_default().extend(new);
        }
    }

    pub fn finish(&mut self, old: &Sources, family: Family) {
        if self.fresh.is_empty() {
            return;
        }
        let paths = old.tree.paths().iter().filter(|it| Family::of(it) == Some(family));
        let texts: Vec<_> = paths.filter_map(|it| Some((it, old.text(it)?.content))).collect();
        while !self.fresh.is_empty() {
            let mut by_word = FxHashMap::<String, Vec<(String, Causes)>>::default();
            for (name, causes) in std::mem::take(&mut self.fresh) {
                let word = words(&name).next().unwrap_or_default().to_string();
                by_word.entry(word).or_default().push((name, causes));
            }
            for (path, text) in &texts {
                // Any file may hold a name without letters, such as `$`.
                let held: FxHashSet<&str> =
                    words(text).chain([""]).filter(|it| by_word.contains_key(*it)).collect();
                let names: Vec<_> = held.into_iter().flat_map(|it| &by_word[it]).cloned().collect();
                if !names.is_empty() {
                    self.enter(old, path, text, names);
                }
            }
        }
        self.known.clear();
    }

    fn enter(&mut self, old: &Sources, path: &str, text: &str, names: Vec<(String, Causes)>) {
        match old.outline(path) {
            Some(outline) => self.follow(path, &outline, names, false),
            None => {
                let causes: Causes = names.into_iter().flat_map(|it| it.1).collect();
                self.file(path).shape.extend(&causes);
                guess::inlined_names(path, text).iter().for_each(|it| self.publish(it, &causes));
            }
        }
    }

    /// An import may change the types in a header. Other names only matter once its function runs.
    fn follow(
        &mut self,
        path: &str,
        outline: &Outline,
        mut queue: Vec<(String, Causes)>,
        is_import: bool,
    ) {
        while let Some((name, causes)) = queue.pop() {
            let causes = learn(&mut self.file(path).names, &name, &causes);
            if causes.is_empty() {
                continue;
            }
            for (at, unit) in
                outline.units.iter().enumerate().filter(|it| it.1.tokens.mentions(&name))
            {
                self.file(path).units.entry(at).or_default().extend(&causes);
                if let Some(traits) = outline.inlined_with(unit) {
                    self.pass_on(path, traits, &traits.names, &causes, &mut queue);
                }
            }
            for declaration in &outline.declarations {
                let traits = &declaration.traits;
                for (_, alias) in
                    traits.link.iter().flat_map(|it| &it.aliases).filter(|it| it.0 == name)
                {
                    self.pass_on(path, traits, std::slice::from_ref(alias), &causes, &mut queue);
                }
                if traits.link.is_some() || !declaration.tokens.mentions(&name) {
                    continue;
                }
                // Python evaluates a default where it stands.
                let is_eager = outline.language == Language::Python && !traits.floats;
                let is_idle = !(declaration.is_annotated || is_import || is_eager);
                let reach = self.file(path);
                match declaration.unit.filter(|_| is_idle) {
                    Some(unit) => reach.units.entry(unit).or_default().extend(&causes),
                    None if traits.quiet == When::Always => {}
                    None => reach.shape.extend(&causes),
                }
                if declaration.is_annotated && outline.is_marked {
                    self.in_annotated.extend(&causes);
                }
                if traits.spreads == When::Always {
                    self.pass_on(path, traits, &traits.names, &causes, &mut queue);
                }
            }
        }
    }

    fn pass_on(
        &mut self,
        path: &str,
        traits: &Traits,
        names: &[String],
        causes: &Causes,
        queue: &mut Vec<(String, Causes)>,
    ) {
        for name in names {
            queue.push((name.clone(), causes.clone()));
            match traits.audience {
                Audience::File => {}
                Audience::Family if name == "default" => {
                    languages::default_exports(path).iter().for_each(|it| self.publish(it, causes));
                }
                Audience::Family => self.publish(name, causes),
                Audience::Kotlin => self.in_all_kotlin.extend(causes),
            }
        }
    }
}
