//! The top-level statements that may change a global or another module. Where test files share a
//! process, these reach tests that never load the file.

use std::collections::BTreeSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, IdentifierReference, Statement};
use oxc_span::{GetSpan, Span};

use crate::places;
use crate::tree::Tree;

/// Statements that start with these only declare tests, or what their own module exports.
const HARMLESS: [&str; 11] = [
    "context",
    "describe",
    "exports",
    "it",
    "module",
    "specify",
    "suite",
    "test",
    "xcontext",
    "xdescribe",
    "xit",
];

/// With the statements that declare what they use. `None` if there are none.
pub fn find(tree: &Tree) -> Option<BTreeSet<Span>> {
    let statements = &tree.semantic.nodes().program().body;
    let holding = |offset| statements.get(statements.partition_point(|it| it.span().end <= offset));
    let mut uses: Vec<(u32, u32)> = Vec::new();
    for node in tree.nodes() {
        if let AstKind::IdentifierReference(it) = node.kind() {
            uses.extend(tree.symbol(it).map(|symbol| (it.span.start, tree.declared_at(symbol))));
        }
    }
    uses.sort_unstable();
    let mut pending: Vec<Span> =
        statements.iter().filter(|it| is_patch(tree, it)).map(GetSpan::span).collect();
    let mut found = BTreeSet::new();
    while let Some(span) = pending.pop() {
        if found.insert(span) {
            let inside = uses[uses.partition_point(|it| it.0 < span.start)..]
                .iter()
                .take_while(|it| it.0 < span.end);
            pending
                .extend(inside.filter_map(|(_, declared)| holding(*declared)).map(GetSpan::span));
        }
    }
    (!found.is_empty()).then_some(found)
}

fn is_patch(tree: &Tree, statement: &Statement) -> bool {
    let value = match statement {
        Statement::ImportDeclaration(it) => return it.specifiers.is_none(),
        Statement::ExpressionStatement(it) => it.expression.get_inner_expression(),
        // As in `if (!Array.prototype.at) ...`.
        Statement::IfStatement(_) | Statement::TryStatement(_) => {
            return ["global", "prototype", "process.env"]
                .iter()
                .any(|it| tree.spelling(statement).contains(it));
        }
        _ => return false,
    };
    let root = match (places::store(tree, AstKind::from_expression(value)), value) {
        (Some(store), _) => store.root,
        (None, Expression::CallExpression(call)) => places::root(&call.callee),
        (None, Expression::AssignmentExpression(it)) => match it.left.as_simple_assignment_target()
        {
            Some(oxc_ast::ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(name)) => {
                Some(&**name)
            }
            _ => None,
        },
        _ => None,
    };
    root.is_none_or(|root| is_foreign(tree, root))
}

fn is_foreign(tree: &Tree, name: &IdentifierReference) -> bool {
    let is_imported = |symbol| {
        let flags = tree.semantic.scoping().symbol_flags(symbol);
        let declaration = tree.spelling(&tree.semantic.symbol_declaration(symbol).kind());
        flags.is_import() || flags.is_variable() && declaration.contains("require(")
    };
    !HARMLESS.contains(&name.name.as_str()) && tree.symbol(name).is_none_or(is_imported)
}
