//! Makes units of the functions, and says which probes each gets.

use pawmark_core::code::{Function, Outline};
use ruff_python_ast::visitor::Visitor;

use crate::definitions::{Definition, nesting};
use crate::imports::Globals;
use crate::keepers::{CONSTRUCTORS, Kept};
use crate::mentions::{Mentions, Traits};
use crate::source::Source;
use crate::{Gate, Site, fingerprint, spoilers};

pub fn outline(
    definitions: &[Definition],
    kept: &Kept,
    globals: &Globals,
    source: &Source,
    traits: &mut Traits,
    outline: &mut Outline,
) -> Vec<Site> {
    let mut names: Vec<&String> =
        definitions.iter().filter(|it| it.is_probed()).map(|it| &it.qualified).collect();
    names.sort();
    names.dedup();
    let function = |name: &&String| Function { name: name.to_string(), ..Function::default() };
    outline.functions = names.iter().map(function).collect();
    let unit_of =
        |at: usize| names.binary_search(&&definitions[at].qualified).ok().map(|it| it as u32);

    let (mut sites, spoilers) = (Vec::new(), spoilers::find(definitions));
    for (position, definition) in definitions.iter().enumerate() {
        let line = source.line(definition.offset);
        let (name, body_line) = (definition.name.clone(), source.line(definition.body_offset));
        let mut site = Site { line, name, body_line, ..Site::default() };
        if let Some(unit) = unit_of(position).filter(|_| definition.is_probed()) {
            let scopes = nesting(definitions, position).map(|(_, it)| &it.locals).collect();
            let mut mentions = Mentions::new(globals, scopes, traits);
            mentions.visit_body(&definition.body);
            let (lists_locals, function) =
                (mentions.lists_locals, &mut outline.functions[unit as usize]);
            function.piece.mentions.extend(mentions.found);
            site.allocates = mentions.calls.contains("__new__") && definition.name != "__new__";
            function.calls.extend(mentions.calls);
            let body = fingerprint::of_statements(&definition.body);
            function.piece.digest = fingerprint::of((function.piece.digest, body));
            function.piece.line = line;
            function.parent = definition.parent.and_then(unit_of);

            let keeper = &kept.keepers[position];
            function.serves.extend(keeper.serves.iter().cloned());
            let in_units = |gate: &Gate| match gate {
                Gate::Lasting(at) => unit_of(*at as usize).map_or(Gate::Always, Gate::Lasting),
                other => other.clone(),
            };
            site.gates = keeper.gates.iter().map(in_units).collect();
            // A keeper has one more local variable.
            if lists_locals && !site.gates.is_empty() {
                traits.sees_probes = Some("locals()");
            }
            (site.encloses_keeper, site.spoils) = (keeper.encloses_keeper, spoilers[position]);
            site.hides_calls = keeper.hides_calls;
            site.newborn = newborn(definition, definitions).map(String::from);
            (site.unit, site.resumes) = (Some(unit), definition.resumes);
        }
        sites.push((definition.offset, site));
    }
    if traits.sees_locals && sites.iter().any(|(_, site)| !site.gates.is_empty()) {
        traits.sees_probes = Some("a frame's locals");
    }
    sites.sort_by_key(|(offset, _)| *offset);
    sites.into_iter().map(|(_, site)| site).collect()
}

/// The object that a constructor gets, unless its class may hand out an old one again.
fn newborn<'tree>(definition: &'tree Definition, all: &[Definition]) -> Option<&'tree str> {
    let (class, name) = definition.qualified.rsplit_once('.')?;
    if !CONSTRUCTORS.contains(&name) {
        return None;
    }
    let allocates = |it: &Definition| it.qualified.strip_suffix(".__new__") == Some(class);
    definition.first_parameter().filter(|_| definition.is_method && !all.iter().any(allocates))
}
