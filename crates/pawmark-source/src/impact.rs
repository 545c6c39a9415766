//! Says which changes reach a site.

use std::collections::BTreeSet;

use pawmark_report::{Kind, Site};
use rustc_hash::FxHashSet;

use crate::edits::{self, Edit, Target};
use crate::languages::Language;
use crate::outline::{Audience, Outline, When};
use crate::sites::{self, Place};
use crate::spread::{Causes, Reach, Spread};
use crate::{Change, Family, Granularity, Sources, guess};

/// What the changes from one tree to another can reach.
#[derive(Default)]
pub struct Impact {
    changes: Vec<Change>,
    spread: Spread,
    discoverable: FxHashSet<String>,
}

impl Impact {
    /// `changed` has every path that was added, removed or modified.
    pub fn between(old: &Sources, new: &Sources, changed: &[String]) -> Self {
        let mut impact = Self::default();
        for family in [Family::Jvm, Family::Python, Family::Script] {
            for path in changed {
                if let Some(language) = Language::of(path).filter(|it| it.family() == family) {
                    impact.compare(old, new, path, language);
                }
            }
            impact.spread.finish(old, family);
        }
        let annotated =
            impact.spread.in_annotated.iter().map(|it| impact.changes[*it].path.clone());
        impact.discoverable.extend(annotated);
        impact
    }

    /// The changes that reach a `Function` or `Load` site, which lies in `path` of the old tree.
    pub fn reaching(&self, old: &Sources, path: &str, site: &Site, by: Granularity) -> Vec<Change> {
        let mut causes = Causes::new();
        if Language::of(path) == Some(Language::Kotlin) {
            causes.extend(&self.spread.in_all_kotlin);
        }
        if let Some(reach) = self.spread.files.get(path) {
            causes.extend(&reach.shape);
            if site.kind != Kind::Load
                && let Some(outline) = old.outline(path)
            {
                causes.extend(in_code(reach, &outline, sites::locate(&outline, site), by));
            }
        }
        let change = |cause: usize| {
            let change = self.changes[cause].clone();
            Change { function: change.function.filter(|_| by == Granularity::Function), ..change }
        };
        causes.into_iter().map(change).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether a framework may find this change of a JVM source although nothing loaded the file.
    pub fn is_discoverable(&self, path: &str) -> bool {
        Family::of(path) == Some(Family::Jvm) && self.discoverable.contains(path)
    }

    fn compare(&mut self, old: &Sources, new: &Sources, path: &str, language: Language) {
        // Only on the JVM can old code use a new file without a change that leads to it.
        let is_unused = !old.holds(path) && language.family() != Family::Jvm;
        if is_unused || old.text(path).is_some_and(|it| Some(it) == new.text(path)) {
            return;
        }
        let outline = |it: &Sources| {
            if it.holds(path) { it.outline(path) } else { Some(Outline::empty(language).into()) }
        };
        let (Some(before), Some(after)) = (outline(old), outline(new)) else {
            return self.add_unparsed(old, new, path);
        };
        let whole =
            (old.holds(path) != new.holds(path)).then(|| self.add_whole(old, new, path, ""));
        for Edit { change, target, spreads } in edits::between(path, &before, &after) {
            if !matches!(target, Target::Unit(_)) && (before.is_marked || after.is_marked) {
                self.discoverable.insert(path.into());
            }
            let cause = whole.unwrap_or_else(|| self.add(change));
            let reach = self.spread.file(path);
            let causes = match target {
                Target::Shape => &mut reach.shape,
                Target::Quiet(class) => reach.quiet.entry(class.map(String::from)).or_default(),
                Target::Unit(unit) => reach.units.entry(unit).or_default(),
            };
            causes.insert(cause);
            spreads.into_iter().for_each(|traits| self.spread.start(path, &before, traits, cause));
        }
    }

    fn add(&mut self, change: Change) -> usize {
        self.changes.push(change);
        self.changes.len() - 1
    }

    fn add_whole(&mut self, old: &Sources, new: &Sources, path: &str, remark: &str) -> usize {
        let text = match (old.holds(path), new.holds(path)) {
            (false, _) => format!("{path} appeared"),
            (_, false) => format!("{path} is gone"),
            _ => format!("{path} changed{remark}"),
        };
        let cause = self.add(Change { path: path.into(), function: None, text });
        self.spread.file(path).shape.insert(cause);
        cause
    }

    /// Any of its names may have changed.
    fn add_unparsed(&mut self, old: &Sources, new: &Sources, path: &str) {
        let cause = self.add_whole(old, new, path, ", and cannot be parsed");
        self.discoverable.insert(path.into());
        for sources in [old, new] {
            if let Some(outline) = sources.outline(path) {
                let traits = outline.declarations.iter().map(|it| &it.traits);
                let public = traits.filter(|it| it.audience != Audience::File);
                let inlined = public.filter(|it| it.spreads == When::Always || it.link.is_some());
                let none = Outline::empty(outline.language);
                inlined.for_each(|traits| self.spread.start(path, &none, traits, cause));
            } else if let Some(text) = sources.text(path) {
                let names = guess::inlined_names(path, &text.content);
                names.iter().for_each(|it| self.spread.publish(it, &Causes::from([cause])));
            }
        }
    }
}

/// The changes that reach a `Function` site but not all of its file.
fn in_code(reach: &Reach, outline: &Outline, place: Option<Place>, by: Granularity) -> Causes {
    let (quiet, units) = (reach.quiet.iter(), reach.units.iter());
    let all = || reach.quiet.values().chain(reach.units.values()).flatten().copied().collect();
    let Some(place) = place else { return all() };
    let around: BTreeSet<usize> = place.units.iter().flat_map(|it| outline.nesting(*it)).collect();
    let mut classes = BTreeSet::new();
    if by == Granularity::Class {
        classes.extend(place.classes.iter().map(|it| outline.outermost(Some(*it))));
        if classes.is_empty() || around.iter().any(|it| outline.units[*it].class.is_none()) {
            return all();
        }
    }
    let counts = |at: usize| {
        let unit = &outline.units[at];
        let builds_class =
            outline.builds(unit) && unit.class.is_none_or(|it| place.classes.contains(&it));
        around.contains(&at) || builds_class || classes.contains(&outline.outermost(unit.class))
    };
    let quiet = quiet.filter(|it| classes.contains(&it.0.as_deref())).map(|it| it.1);
    units.filter(|it| counts(*it.0)).map(|it| it.1).chain(quiet).flatten().copied().collect()
}
