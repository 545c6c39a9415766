//! Finds the units that a site stands for.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use pawmark_report::Site;

use crate::Family;
use crate::languages::Language;
use crate::outline::{Inlining, Outline, Role, Unit};

/// The methods of a class that Kotlin makes of a lambda. Those without lines only forward.
const KOTLIN_LAMBDAS: &[&str] = &["create", "invoke", "invokeSuspend"];

pub struct Place {
    pub units: BTreeSet<usize>,
    /// Those that it lies in, with the ones around them.
    pub classes: BTreeSet<usize>,
}

struct Search<'site> {
    outline: &'site Outline,
    name: &'site str,
    /// The names in the source that the runtime's may come from.
    stems: Vec<&'site str>,
    lines: Vec<u32>,
}

/// `None` for the whole file.
pub fn locate(outline: &Outline, site: &Site) -> Option<Place> {
    let (lines, beyond): (Vec<u32>, Vec<u32>) =
        site.lines.iter().filter(|line| **line > 0).partition(|line| **line <= outline.line_count);
    let is_kotlin = outline.language == Language::Kotlin;
    if !beyond.is_empty() && !is_kotlin || lines.is_empty() && site.name.is_empty() {
        return None;
    }
    let name = match outline.language.family() {
        Family::Jvm => &site.name,
        // As in `get total` or `Cart.total`.
        _ => site.name.rsplit([' ', '.']).next().unwrap_or_default(),
    };
    let stems = if is_kotlin { kotlin_stems(name) } else { vec![name] };
    let search = Search { outline, name, stems, lines };
    let (mut units, own) =
        if search.lines.is_empty() { search.by_name()? } else { search.by_lines()? };
    let mut classes: BTreeSet<usize> =
        units.iter().flat_map(|it| outline.class_nesting(outline.units[*it].class)).collect();
    if own.is_empty() || search.is_initializer() {
        let holds =
            |it: &usize| search.lines.is_empty() || search.meets(&outline.classes[*it].span);
        classes.extend((0..outline.classes.len()).filter(holds));
    }
    if is_kotlin {
        let has_inlined = !beyond.is_empty() || search.lines.is_empty();
        // With a single line, any of its owners may be the site.
        let callers = if search.lines.len() == 1 { units.clone() } else { own };
        let fields = search.is_initializer().then_some(&classes);
        add_inlined(outline, &mut units, callers, fields, has_inlined);
    }
    Some(Place { units, classes })
}

/// Adds the Kotlin lambdas that an inline function may have moved into a class of its own, whose
/// sites bear that function's file and none of the lambda's lines.
fn add_inlined(
    outline: &Outline,
    units: &mut BTreeSet<usize>,
    mut callers: BTreeSet<usize>,
    fields_of: Option<&BTreeSet<usize>>,
    has_inlined: bool,
) {
    let mut moved = BTreeSet::new();
    for (at, unit) in outline.units.iter().enumerate() {
        let lies_in = |hosts: &BTreeSet<usize>| unit.parent.is_some_and(|it| hosts.contains(&it));
        let in_field = outline.host(unit).is_none()
            && fields_of.is_some_and(|classes| unit.class.is_none_or(|it| classes.contains(&it)));
        let is_called = in_field || lies_in(&callers);
        let may_move = match unit.inlining {
            Inlining::Never => continue,
            Inlining::Unlikely => is_called && has_inlined,
            Inlining::Possible => is_called && has_inlined || lies_in(&moved),
            Inlining::Unseen => is_called || lies_in(&moved),
        };
        if is_called && units.contains(&at) {
            callers.insert(at);
        }
        if may_move {
            moved.insert(at);
        }
    }
    units.extend(moved);
}

/// Undoes `f$default`, `f$module`, `access$f`, `outer$f` and `f-abc123`.
fn kotlin_stems(name: &str) -> Vec<&str> {
    let parts = name.split('$').chain([name]);
    parts.flat_map(|part| part.match_indices('-').map(|it| &part[..it.0]).chain([part])).collect()
}

impl Search<'_> {
    fn units(&self, wanted: impl Fn(&Unit) -> bool) -> BTreeSet<usize> {
        (0..self.outline.units.len()).filter(|it| wanted(&self.outline.units[*it])).collect()
    }

    fn meets(&self, span: &RangeInclusive<u32>) -> bool {
        self.lines.iter().any(|line| span.contains(line))
    }

    fn is_initializer(&self) -> bool {
        matches!(self.name, "<init>" | "<clinit>" | "constructor-impl")
    }

    fn is_lambda(&self) -> bool {
        let is_jvm = self.outline.language.family() == Family::Jvm;
        self.name == "<lambda>"
            || is_jvm && (self.name.starts_with("lambda$") || self.name.contains("$lambda"))
    }

    fn is_named(&self, unit: &Unit) -> bool {
        !self.is_lambda() && unit.runtime_names.iter().any(|it| self.stems.contains(&it.as_str()))
    }

    /// All units, and those of them that the site was compiled from.
    fn by_name(&self) -> Option<(BTreeSet<usize>, BTreeSet<usize>)> {
        let units = if self.is_lambda() {
            self.lambdas_by_name()
        } else {
            self.units(|it| self.is_named(it))
        };
        // Only the JVM's compilers make up members.
        let is_known = !units.is_empty() || self.outline.language.family() == Family::Jvm;
        is_known.then(|| (units.clone(), units))
    }

    /// A lambda's name holds that of its method, unless it lies in a field.
    fn lambdas_by_name(&self) -> BTreeSet<usize> {
        let Outline { units, .. } = self.outline;
        let in_name = |name: &String| self.name.split(['$', '-']).any(|part| part == name);
        let is_method = |unit: &Unit| unit.runtime_names.iter().any(in_name);
        let is_known = units.iter().any(is_method);
        let mut lambdas = self.units(|it| it.role == Role::Lambda);
        lambdas.retain(|lambda| {
            let mut around = self.outline.nesting(*lambda).map(|it| &units[it]);
            let function = around.clone().find(|it| it.role != Role::Lambda);
            !is_known
                || function.is_none_or(|it| it.class != units[*lambda].class)
                || around.any(is_method)
        });
        lambdas
    }

    fn by_lines(&self) -> Option<(BTreeSet<usize>, BTreeSet<usize>)> {
        let mut units = self.units(|unit| self.lines.iter().any(|line| unit.owns(*line)));
        let mut own = self.units(|it| self.is_named(it) && self.meets(&it.span));
        if !own.is_empty() || self.is_initializer() {
            if self.outline.language == Language::Java {
                units.retain(|it| self.outline.units[*it].role != Role::Lambda);
            }
        } else {
            own = self.namesakes_elsewhere()?;
            own.extend(self.innermost());
        }
        units.extend(&own);
        Some((units, own))
    }

    /// `None` if the build must be stale.
    fn namesakes_elsewhere(&self) -> Option<BTreeSet<usize>> {
        let Outline { classes, language, .. } = self.outline;
        let is_jvm = language.family() == Family::Jvm;
        let is_bridge = is_jvm && classes.iter().any(|it| self.meets(&it.header));
        let is_plain = |unit: &Unit| {
            unit.runtime_names.iter().any(|it| it == self.name)
                && !(is_jvm && unit.role == Role::Accessor)
        };
        let may_be_lambda = *language == Language::Kotlin && KOTLIN_LAMBDAS.contains(&self.name);
        if !is_bridge && !may_be_lambda && self.outline.units.iter().any(is_plain) {
            return None;
        }
        let is_target = |unit: &Unit| unit.class.is_none_or(|it| self.meets(&classes[it].span));
        Some(self.units(|it| self.is_named(it) && (!is_bridge || is_target(it))))
    }

    /// The deepest units whose spans hold all lines, which may be those of a header or a brace.
    fn innermost(&self) -> BTreeSet<usize> {
        let mut holders = self.units(|unit| self.lines.iter().all(|line| unit.span.contains(line)));
        let parents: Vec<usize> =
            holders.iter().filter_map(|it| self.outline.units[*it].parent).collect();
        holders.retain(|it| !parents.contains(it));
        holders
    }
}
