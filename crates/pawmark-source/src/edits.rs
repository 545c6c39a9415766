//! Compares two revisions of one file.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Change;
use crate::languages::Language;
use crate::outline::{Declaration, Outline, Traits, Unit, When};

pub struct Edit<'outline> {
    pub change: Change,
    pub target: Target<'outline>,
    /// The declarations whose names carry it further.
    pub spreads: Vec<&'outline Traits>,
}

pub enum Target<'outline> {
    Shape,
    /// A quiet change of the shape, within this outermost class.
    Quiet(Option<&'outline str>),
    /// In the old revision.
    Unit(usize),
}

pub fn between<'outline>(
    path: &str,
    old: &'outline Outline,
    new: &'outline Outline,
) -> Vec<Edit<'outline>> {
    let mut edits = of_declarations(path, old, new);
    if order(old, new) != order(new, old) {
        let change = change(path, "the order of the declarations", "changed");
        edits.push(Edit { change, target: Target::Shape, spreads: Vec::new() });
    }
    edits.extend(of_units(path, old, new));
    edits
}

fn change(path: &str, subject: &str, verb: &str) -> Change {
    Change { path: path.into(), function: None, text: format!("{subject} in {path} {verb}") }
}

/// A class in another package is another class. What has no name is known by its tokens.
type Key<'outline> = (&'outline str, &'outline str, Option<(u64, usize)>);

fn keyed(outline: &Outline) -> Vec<(Key<'_>, &Declaration)> {
    let mut counts = FxHashMap::<_, usize>::default();
    let key = |it| {
        let Declaration { key, name, traits, tokens, .. }: &Declaration = it;
        if !traits.label.is_empty() {
            return ((outline.package.as_str(), key.as_str(), None), it);
        }
        let count = counts.entry((name, tokens.fingerprint())).or_default();
        *count += 1;
        (("", name.as_str(), Some((tokens.fingerprint(), *count))), it)
    };
    outline.declarations.iter().map(key).collect()
}

fn of_declarations<'outline>(
    path: &str,
    old: &'outline Outline,
    new: &'outline Outline,
) -> Vec<Edit<'outline>> {
    let (before, after) = (keyed(old), keyed(new));
    let mut added: FxHashMap<Key, &Declaration> = after.iter().copied().collect();
    let mut edits = Vec::new();
    let mut edit = |outline: &'outline Outline, versions: &[&'outline Declaration], verb| {
        let (it, is_modified) = (versions[0], versions.len() > 1);
        let when = if is_modified { When::Edited } else { When::AddedOrRemoved };
        let change = match (it.unit.map(|unit| &outline.units[unit]), it.traits.noun) {
            (_, noun) if it.traits.label.is_empty() => change(path, noun, "changed"),
            (Some(unit), _) if is_modified => {
                change(path, &format!("the header of {}", unit.title()), verb)
            }
            (Some(unit), _) => change(path, &unit.title(), verb),
            (None, noun) => change(path, &format!("the {noun} {}", it.name), verb),
        };
        let traits = versions.iter().map(|it| &it.traits);
        let is_quiet = traits.clone().all(|it| it.quiet >= when);
        let target =
            if is_quiet { Target::Quiet(outline.outermost(it.class)) } else { Target::Shape };
        // Old code can only mean a member of a new class by way of that class's name.
        let is_old =
            |class: usize| old.classes.iter().any(|it| it.name == outline.classes[class].name);
        let is_known = it.class.is_none_or(is_old);
        edits.push(Edit {
            change,
            target,
            spreads: traits.filter(|it| is_known && it.spreads >= when).collect(),
        });
    };
    for (key, earlier) in before {
        match added.remove(&key) {
            Some(later) if later.tokens.fingerprint() == earlier.tokens.fingerprint() => {}
            Some(later) => edit(old, &[earlier, later], "changed"),
            None => edit(old, &[earlier], "is gone"),
        }
    }
    after
        .iter()
        .filter(|it| added.contains_key(&it.0))
        .for_each(|it| edit(new, &[it.1], "appeared"));
    edits
}

/// The order that matters, of the declarations that the other revision has too.
fn order<'outline>(
    outline: &'outline Outline,
    other: &Outline,
) -> Vec<(Option<&'outline str>, Key<'outline>)> {
    let shared: FxHashSet<Key> = keyed(other).into_iter().map(|it| it.0).collect();
    let mut all = keyed(outline);
    all.retain(|it| shared.contains(&it.0));
    // Members move with their class.
    let class = |it: &Declaration| it.class.map(|class| outline.classes[class].name.as_str());
    all.sort_by_key(|it| class(it.1));
    if outline.language == Language::Python {
        // A `def` binds its name where it stands, so it may only change places with its neighbours.
        let runs = all.chunk_by_mut(|(_, one), (_, next)| one.traits.floats && next.traits.floats);
        runs.for_each(|run| run.sort_by_key(|it| it.0));
    } else {
        all.retain(|it| !it.1.traits.floats);
    }
    all.into_iter().map(|(key, it)| (class(it), key)).collect()
}

fn of_units<'outline>(
    path: &str,
    old: &'outline Outline,
    new: &'outline Outline,
) -> Vec<Edit<'outline>> {
    let after: FxHashMap<&str, &Unit> = new.units.iter().map(|it| (it.key.as_str(), it)).collect();
    let edit = |(at, unit): (usize, &Unit)| {
        let later = after.get(unit.key.as_str());
        if later.is_some_and(|it| it.tokens.fingerprint() == unit.tokens.fingerprint()) {
            return None;
        }
        let spreads = Vec::from_iter(old.inlined_with(unit));
        let verb = if later.is_some() { "changed" } else { "is gone" };
        let function = (later.is_some() && spreads.is_empty()).then(|| unit.name.clone());
        let change = Change { function, ..change(path, &unit.title(), verb) };
        Some(Edit { change, target: Target::Unit(at), spreads })
    };
    old.units.iter().enumerate().filter_map(edit).collect()
}
