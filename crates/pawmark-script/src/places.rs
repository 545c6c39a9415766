//! Where code stores values.

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, IdentifierReference, MemberExpression, UnaryOperator};
use oxc_span::{GetSpan, Span};

use crate::tree::Tree;

const MUTATORS: [&str; 9] =
    ["add", "clear", "delete", "pop", "push", "set", "shift", "splice", "unshift"];

/// These change their first argument.
const SETTERS: [&str; 5] = [
    "Object.assign",
    "Object.defineProperties",
    "Object.defineProperty",
    "Reflect.defineProperty",
    "Reflect.set",
];

pub struct Store<'text> {
    pub span: Span,
    /// The variable that the place is reached from. Missing for `this` and for results of calls.
    pub root: Option<&'text IdentifierReference<'text>>,
    /// What is stored into. Missing if it is the variable itself.
    pub object: Option<&'text Expression<'text>>,
    /// The place as it is written, without a computed key. Missing if it is the variable itself.
    pub place: Option<&'text str>,
    /// It stores only where nothing is yet, as `??=` does.
    pub is_lazy: bool,
}

pub fn store<'text>(tree: &Tree<'text>, kind: AstKind<'text>) -> Option<Store<'text>> {
    let (span, mut is_lazy) = (kind.span(), false);
    let within =
        |object: &'text Expression<'text>| (root(object), Some((object, tree.spelling(object))));
    let member = |member: &'text MemberExpression<'text>| match member {
        MemberExpression::ComputedMemberExpression(it) => within(&it.object),
        _ => (root(member.object()), Some((member.object(), tree.spelling(member)))),
    };
    let (root, place) = match kind {
        AstKind::IdentifierReference(it) => {
            let is_write = tree.semantic.scoping().get_reference(it.reference_id()).is_write();
            is_write.then_some((Some(it), None))?
        }
        AstKind::AssignmentExpression(it) => {
            is_lazy = it.operator.is_logical();
            match it.left.get_expression() {
                Some(cast) => member(cast.get_inner_expression().as_member_expression()?),
                None => member(it.left.as_member_expression()?),
            }
        }
        AstKind::UpdateExpression(it) => member(it.argument.as_member_expression()?),
        AstKind::UnaryExpression(it) if it.operator == UnaryOperator::Delete => {
            member(it.argument.as_member_expression()?)
        }
        AstKind::CallExpression(it) if SETTERS.contains(&tree.spelling(&it.callee)) => {
            is_lazy = it.arguments.first().is_some_and(|it| tree.spelling(it) == "this");
            within(it.arguments.first()?.as_expression()?)
        }
        AstKind::CallExpression(it) => {
            let callee = it.callee.get_inner_expression().as_member_expression()?;
            MUTATORS.contains(&callee.static_property_name()?).then(|| within(callee.object()))?
        }
        _ => return None,
    };
    let (object, place) = place.unzip();
    Some(Store { span, root, object, place, is_lazy })
}

pub fn root<'text>(
    mut value: &'text Expression<'text>,
) -> Option<&'text IdentifierReference<'text>> {
    loop {
        value = match value.get_inner_expression() {
            Expression::Identifier(it) => return Some(it),
            Expression::CallExpression(it) if it.callee.is_member_expression() => &it.callee,
            other => other.as_member_expression()?.object(),
        };
    }
}
