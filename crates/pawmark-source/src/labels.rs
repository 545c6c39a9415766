//! Names what has no name of its own after what holds it or gets it.

use std::iter::successors;

use crate::piece::Piece;

const LONGEST_LABEL: usize = 60;

#[rustfmt::skip]
const HOLDERS: &[&str] = &[
    "assignment", "assignment_expression", "assignment_pattern", "jsx_attribute", "keyword_argument",
    "pair", "property_declaration", "public_field_definition", "variable_declarator",
];
const ARGUMENTS: &[&str] = &["argument_list", "arguments", "value_arguments"];
const WRAPPERS: &[&str] = &["annotated_lambda", "labeled_expression", "value_argument"];
const STRINGS: &[&str] = &["string", "string_literal", "template_string"];

/// A call that gets a lambda.
pub struct Call {
    pub callee: String,
    /// The first argument without its quotes, if that is a string.
    pub subject: Option<String>,
}

/// As in `total`, `get("/cart")`, `<forEach>` or `<lambda>`.
pub fn of_lambda(lambda: Piece) -> String {
    holder(lambda).unwrap_or_else(|| match call(lambda) {
        Some(Call { callee, subject: Some(subject) }) => format!("{callee}(\"{subject}\")"),
        Some(Call { callee, .. }) => format!("<{callee}>"),
        None => "<lambda>".into(),
    })
}

/// The variable, key or attribute that is set to a value.
pub fn holder(value: Piece) -> Option<String> {
    let holder = value.ancestors().find(|it| !it.is(&["jsx_expression"]))?;
    if !holder.is(HOLDERS) {
        return None;
    }
    let named = ["name", "left", "key"].iter().find_map(|field| holder.field(field));
    let variable = || holder.part(&["variable_declaration"])?.part(&["identifier"]);
    let target = named.or_else(variable).or_else(|| holder.parts().next())?;
    Some(target).filter(|it| it.id() != value.id()).map(last_name)
}

pub fn call(lambda: Piece) -> Option<Call> {
    let is_passed = lambda.parent().is_some_and(|it| it.is(ARGUMENTS) || it.is(WRAPPERS));
    let call = lambda.ancestors().find(|it| !it.is(ARGUMENTS) && !it.is(WRAPPERS));
    let mut call = call.filter(|_| is_passed)?;
    // Kotlin's `f(x) { }` may be parsed as a call of `f(x)`.
    if call.part(ARGUMENTS).is_none() {
        call = call.part(&["call_expression"]).unwrap_or(call);
    }
    let callee = ["name", "function", "constructor", "type"].iter().find_map(|it| call.field(it));
    let callee = last_name(callee.or_else(|| call.parts().next())?);
    let first = call.part(ARGUMENTS).and_then(|all| all.parts().next());
    let first =
        first.and_then(|it| if it.is(WRAPPERS) { it.parts().next_back() } else { Some(it) });
    let subject = first.filter(|it| it.is(STRINGS)).map(|it| shortened(it.text()));
    Some(Call { callee, subject })
}

/// As `total` in `shop.cart.total` or `shop["total"]`.
pub fn last_name(piece: Piece) -> String {
    let is_name = |it: &Piece| !it.is(ARGUMENTS) && !it.is(&["type_arguments", "annotated_lambda"]);
    let inner = successors(Some(piece), |it| it.parts().rfind(is_name).filter(|_| !it.is(STRINGS)));
    shortened(inner.last().unwrap_or(piece).text())
}

fn shortened(text: &str) -> String {
    let bare = text.trim_matches(['"', '\'', '`']).chars().take(LONGEST_LABEL);
    bare.map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
