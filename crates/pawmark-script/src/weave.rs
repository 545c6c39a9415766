//! Puts a probe at the start of each function of the code that a runner is about to run.
//!
//! Every insertion starts with its length, as in `/*$$12*/`, so that the adapter can take it out of
//! a function's text again. None adds a line before the end of the code.

use std::collections::BTreeSet;

use oxc_ast::ast::{Expression, Statement};
use oxc_span::SourceType;
use pawmark_core::digest::Digest;
use serde::Serialize;

use crate::Module;
use crate::keepers::Gate;
use crate::mapping;
use crate::outline::{Analysis, Site};
use crate::regions::{Bodies, Body};
use crate::tree::{self, Dialect, Refusal};

pub const NAME_DIGITS: usize = 12;

#[derive(Debug, Serialize)]
pub struct Woven {
    /// Hexadecimal digits. The code passes them to the global `__pawmark__`, with its probes.
    pub name: String,
    pub code: String,
    /// The units that count for whoever loads the module.
    pub always: Vec<u32>,
}

#[derive(Debug, Serialize)]
struct Probe {
    units: Vec<u32>,
    /// Each keeper's unit, with the unit that must have outlasted a test for it to keep anything.
    keepers: Vec<(u32, Option<u32>)>,
    /// What is called after it has returned may still be for it.
    defers: bool,
}

pub fn weave(
    module: &Module,
    source: &str,
    dialect: Dialect,
    analysis: &Analysis,
) -> Result<Woven, Refusal> {
    let (code, sites) = (tree::without_mark(&module.code), &analysis.sites);
    let digest = Digest::of_parts([&module.path, code]).to_string();
    let name = &digest[..NAME_DIGITS];
    // Vitest runs a module as the body of an asynchronous function.
    let source_type =
        if code.starts_with(source) { dialect.source_type() } else { SourceType::unambiguous() };
    tree::with_tree(code, source_type, |tree| {
        let bodies = Bodies::of(tree);
        let mut coverage = mapping::cover(source, sites, tree, &bodies, module)?;
        let (mut probes, mut insertions) = (Vec::new(), Vec::new());
        for (body, held) in bodies.all.iter().zip(&coverage.bodies) {
            if is_read_as_text(tree, body) {
                coverage.always.extend(held);
            } else if !held.is_empty() {
                let probe = probe(held, sites, module.shared);
                insertions.extend(insert(
                    body,
                    name,
                    probes.len(),
                    &probe,
                    &holders(tree, body, held, sites),
                ));
                probes.push(probe);
            }
        }
        let always = coverage.always.iter().map(|site| sites[*site].unit).collect();
        Ok(Woven {
            name: name.into(),
            code: splice(code, insertions) + &tail(name, module, &probes),
            always,
        })
    })
}

fn probe(held: &BTreeSet<usize>, sites: &[Site], shared: bool) -> Probe {
    let held = held.iter().map(|site| &sites[*site]);
    let keeper = |site: &Site| match site.keeps.as_ref().filter(|_| shared)? {
        Gate::Always | Gate::Old(_) => Some((site.unit, None)),
        Gate::Lasting(maker) => Some((site.unit, Some(sites[*maker].unit))),
    };
    Probe {
        units: held.clone().map(|site| site.unit).collect(),
        keepers: held.clone().filter_map(keeper).collect(),
        defers: held.clone().any(|site| site.defers),
    }
}

/// The further arguments for a keeper's probe: the objects whose age decides, if that is all that does.
fn holders(tree: &tree::Tree, body: &Body, held: &BTreeSet<usize>, sites: &[Site]) -> String {
    let mut arguments = String::new();
    for gate in held.iter().filter_map(|site| sites[*site].keeps.as_ref()) {
        match gate {
            Gate::Old(names) if names.iter().all(|name| body.receives(tree, name)) => {
                arguments.extend(names.iter().flat_map(|name| [",", name]));
            }
            _ => return String::new(),
        }
    }
    arguments
}

/// Node.js finds the exports of CommonJS by the exact text of their getters, and asm.js is checked.
pub fn is_read_as_text(tree: &tree::Tree, body: &Body) -> bool {
    let Some(block) = body.block else { return false };
    let is_plain = |value: &Expression| {
        value.is_identifier_reference()
            || value.as_member_expression().is_some_and(|it| it.object().is_identifier_reference())
    };
    let is_getter = matches!(&block.statements[..], [Statement::ReturnStatement(it)] if it.argument.as_ref().is_some_and(is_plain));
    let mut above = tree.semantic.nodes().ancestor_kinds(body.function.node_id()).take(3);
    let caller = above.find_map(|kind| Some(tree.spelling(&kind.as_call_expression()?.callee)));
    let caller = caller.unwrap_or_default();
    is_getter && caller == "Object.defineProperty"
        || caller.starts_with("Object.keys(") && tree.spelling(block).contains("__esModule")
        || block.directives.iter().any(|it| it.directive == "use asm")
}

/// At one offset, ends come before starts. Inner ends come first, and outer starts do.
pub type Insertion = ((u32, isize), String);

fn insert(body: &Body, name: &str, number: usize, probe: &Probe, holders: &str) -> Vec<Insertion> {
    let flags = format!("(${name}||${name}_())");
    let hit = format!("{flags}[{number}]||${name}.hit({number})");
    let enter = format!("{flags}.enter({number}{holders});");
    let leave = format!("}}finally{{${name}.leave({number})}}");
    let (start, end, opening, closing) = match body.block {
        None if probe.keepers.is_empty() => {
            (body.span.start, body.span.end, format!("({hit},"), ")".into())
        }
        None => (
            body.span.start,
            body.span.end,
            format!("{{{enter}try{{return("),
            format!("){leave}}}"),
        ),
        Some(block) => {
            let start = block.directives.last().map_or(block.span.start + 1, |it| it.span.end);
            // In a block, functions are declared by other rules.
            let declares =
                block.statements.iter().any(|it| matches!(it, Statement::FunctionDeclaration(_)));
            let (opening, closing) = match (probe.keepers.is_empty(), declares) {
                (true, _) => (format!(";{hit};"), String::new()),
                (false, true) => (format!(";{enter}"), String::new()),
                (false, false) => (format!(";{enter}try{{"), leave),
            };
            if start + 1 == block.span.end {
                return vec![((start, 0), opening + &closing)];
            }
            (start, block.span.end - 1, opening, closing)
        }
    };
    let rank = number as isize + 1;
    let insertions = [((start, rank), opening), ((end, -rank), closing)];
    insertions.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

pub fn splice(code: &str, mut insertions: Vec<Insertion>) -> String {
    insertions.sort();
    let (mut woven, mut copied) = (String::with_capacity(code.len()), 0);
    for ((offset, _), text) in insertions {
        woven.extend([&code[copied..offset as usize], &format!("/*$${}*/", text.len()), &text]);
        copied = offset as usize;
    }
    woven + &code[copied..]
}

/// Both declarations are hoisted, so a probe works before its module's first line has run.
fn tail(name: &str, module: &Module, probes: &[Probe]) -> String {
    let table = serde_json::json!({ "path": module.path, "probes": probes }).to_string();
    let find = format!("${name}=__pawmark__(\"{name}\",{})", serde_json::json!(table));
    format!("\n;var ${name};function ${name}_(){{return {find}}}${name}_().end();\n")
}
