//! The text of a service's probes. `adapters/node/service-probes.cjs` has what they call.
//!
//! A keeper is closed while it is suspended, or its caller would go on beneath it.

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, FunctionBody, Statement};
use oxc_span::{GetSpan, Span};
use rustc_hash::FxHashSet;

use crate::regions::Bodies;
use crate::tree::Tree;
use crate::weave::Insertion;

/// `probed` has the positions of bodies, each with whether it may keep something.
pub fn insertions(
    tree: &Tree,
    bodies: &Bodies,
    name: &str,
    probed: impl Iterator<Item = (usize, bool)>,
) -> Vec<Insertion> {
    let (module, keeping) = (format!("(${name}||${name}_())"), format!("${name}k"));
    let (mut insertions, mut keepers) = (Vec::new(), FxHashSet::default());
    for (number, keeps) in probed {
        let body = &bodies.all[number];
        let hit = format!("{module}.hit({number})");
        let enter = format!("const {keeping}={module}.enter({number});");
        let leave = format!("}}finally{{{keeping}.leave()}}");
        let (opening, closing) = match body.block {
            None if keeps => (format!("{{{enter}try{{return("), format!("){leave}}}")),
            None => (format!("({hit},"), ")".into()),
            Some(block) if keeps && fits_in_block(tree, block) => (format!(";{enter}try{{"), leave),
            // Its caller goes on beneath it, which only adds to what is inherited.
            Some(_) if keeps => (format!(";{enter}"), String::new()),
            Some(_) => (format!(";{hit};"), String::new()),
        };
        let inside = |block: &FunctionBody| {
            let start = block.directives.last().map_or(block.span.start + 1, |it| it.span.end);
            Span::new(start, block.span.end - 1)
        };
        insertions.extend(around(
            body.function,
            body.block.map_or(body.span, inside),
            opening,
            closing,
        ));
        keepers.extend((keeps && body.can_suspend).then_some(number));
    }
    for node in tree.nodes().map(|node| node.kind()).filter(|_| !keepers.is_empty()) {
        if bodies.around(&node).is_some_and(|body| keepers.contains(&body)) {
            insertions.extend(suspension(node, &keeping));
        }
    }
    insertions.retain(|(_, text)| !text.is_empty());
    insertions
}

/// Both declarations are hoisted, so a probe works before its module's first line has run.
pub fn tail(name: &str, table: &str) -> String {
    let find = format!("${name}=__pawmark_service__(\"{name}\",{})", serde_json::json!(table));
    format!("\n;var ${name};function ${name}_(){{return {find}}}\n")
}

/// In a block, a function may not share its name with another, a variable or a parameter.
fn fits_in_block(tree: &Tree, block: &FunctionBody) -> bool {
    block.statements.iter().all(|statement| match statement {
        Statement::FunctionDeclaration(it) => (it.id.iter())
            .all(|id| tree.semantic.scoping().symbol_redeclarations(id.symbol_id()).is_empty()),
        _ => true,
    })
}

fn suspension(node: AstKind, keeping: &str) -> Vec<Insertion> {
    let paused = |value: Option<&Expression>| {
        let value = value.map_or(Span::empty(node.span().end), GetSpan::span);
        let mut parts = around(node, node.span(), format!("{keeping}.resume("), String::new());
        let pause = format!(" {keeping}.leave(");
        match value.is_empty() {
            true => parts.push(((value.end, -rank(node)), pause + "))")),
            false => parts.extend(around(node, value, pause, "))".into())),
        }
        parts
    };
    match node {
        AstKind::AwaitExpression(it) => paused(Some(&it.argument)),
        // What it delegates to must run beneath it.
        AstKind::YieldExpression(it) if !it.delegate => paused(it.argument.as_ref()),
        // It goes on here if it is resumed with an error.
        AstKind::TryStatement(it) => {
            let blocks = it.handler.iter().map(|it| &it.body).chain(&it.finalizer);
            blocks
                .map(|it| ((it.span.start + 1, rank(node)), format!("{keeping}.resume();")))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn around(node: AstKind, span: Span, opening: String, closing: String) -> Vec<Insertion> {
    match span.is_empty() {
        true => vec![((span.start, 0), opening + &closing)],
        false => vec![((span.start, rank(node)), opening), ((span.end, -rank(node)), closing)],
    }
}

/// Greater than that of any node around it.
fn rank(node: AstKind) -> isize {
    node.node_id().index() as isize + 1
}
