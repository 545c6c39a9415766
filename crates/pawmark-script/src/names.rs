//! Names for functions, which hold as long as the code around them does.

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, PropertyKey};
use rustc_hash::FxHashMap;

use crate::regions::Bodies;
use crate::tree::Tree;

const LONGEST_PART: usize = 60;

/// One for each body, and no two alike.
pub fn qualified(tree: &Tree, bodies: &Bodies) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let mut taken: FxHashMap<String, u32> = FxHashMap::default();
    for body in &bodies.all {
        let mut parts = Vec::new();
        let above = tree.semantic.nodes().ancestor_kinds(body.function.node_id());
        let mut outer = None;
        for (depth, kind) in [body.function].into_iter().chain(above).enumerate() {
            if depth > 0 && kind.is_function_like() {
                outer = bodies.of_function(kind);
                break;
            }
            parts.extend(part(tree, kind).filter(|it| parts.last() != Some(it)));
        }
        let has_own_name = [body.function, tree.parent(body.function)].map(|it| part(tree, it));
        if has_own_name == [None, None] {
            parts.insert(0, "(anonymous)");
        }
        let is_short = |part: &&str| part.len() <= LONGEST_PART && !part.contains(['\n', '#']);
        let parts = parts.into_iter().rev().map(|it| Some(it).filter(is_short).unwrap_or("(…)"));
        let outer = outer.map(|outer| shortened(&names[outer], outer));
        let name = outer.into_iter().chain(parts.map(String::from)).collect::<Vec<_>>().join(".");
        let count = taken.entry(name.clone()).or_default();
        *count += 1;
        names.push(if *count == 1 { name } else { format!("{name}#{count}") });
    }
    names
}

/// Or the names of deeply nested functions would take quadratic room.
fn shortened(name: &str, position: usize) -> String {
    match name.split_once('.') {
        Some((first, _)) if name.len() > 8 * LONGEST_PART => format!("{first}.#{position}"),
        _ => name.into(),
    }
}

fn part<'text>(tree: &Tree<'text>, kind: AstKind<'text>) -> Option<&'text str> {
    let key = |key: &PropertyKey| Some(tree.spelling(key).trim_start_matches('#'));
    match kind {
        AstKind::Function(it) => it.id.as_ref().map(|id| tree.spelling(id)),
        AstKind::Class(it) => it.id.as_ref().map(|id| tree.spelling(id)),
        AstKind::VariableDeclarator(it) => Some(it.id.get_identifier_name()?.as_str()),
        AstKind::AssignmentExpression(it) => Some(tree.spelling(&it.left)),
        AstKind::MethodDefinition(it) => key(&it.key),
        AstKind::PropertyDefinition(it) => key(&it.key),
        AstKind::ObjectProperty(it) => key(&it.key),
        AstKind::ExportDefaultDeclaration(_) => Some("default"),
        _ => None,
    }
}

/// The name in the declaration of a function or of an ordinary method.
pub fn own<'text>(tree: &Tree<'text>, function: AstKind<'text>) -> Option<&'text str> {
    match (function, tree.parent(function)) {
        (AstKind::Function(it), _) if it.is_declaration() => part(tree, function),
        (_, AstKind::MethodDefinition(it)) if it.kind.is_method() => match &it.key {
            PropertyKey::StaticIdentifier(name) => Some(name.name.as_str()),
            _ => None,
        },
        _ => None,
    }
}

/// The last name of what is called.
pub fn called<'text>(callee: &Expression<'text>) -> Option<&'text str> {
    match callee.get_inner_expression() {
        Expression::Identifier(it) => Some(it.name.as_str()),
        Expression::StaticMemberExpression(it) => Some(it.property.name.as_str()),
        Expression::PrivateFieldExpression(it) => Some(it.field.name.as_str()),
        _ => None,
    }
}
