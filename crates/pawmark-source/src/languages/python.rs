use super::{Function, Group, Member, Syntax};
use crate::outline::{Audience, Role, Traits, When};
use crate::piece::Piece;

pub static SYNTAX: Syntax = Syntax {
    annotations: &["decorator"],
    strings: &["string"],
    // In `f"{x = }"` even spaces are printed.
    holes: &[],
    line_openers: &[],
    is_comment: |it| it.node.is_extra() || is_unread_docstring(it),
    encoding,
    function,
    group: |it| it.is(&["class_definition"]).then(|| Group::class(it.name()))?,
    member,
};

const CONSTRUCTORS: &[&str] = &["__init__", "__new__", "__post_init__"];

#[rustfmt::skip]
const LITERALS: &[&str] = &[
    "concatenated_string", "ellipsis", "false", "float", "integer", "none", "string", "true",
];

fn encoding(text: &str) -> Option<&str> {
    let comments = text.lines().take(2).filter(|it| it.trim_start().starts_with('#'));
    comments
        .filter_map(|it| it.split_once("coding"))
        .map(|it| it.1)
        .next()
        .filter(|_| !text.is_ascii())
}

/// The value of a statement that is only an expression, without its parentheses.
fn expression<'tree>(statement: Piece<'tree>) -> Piece<'tree> {
    let is_wrapper = |it: Piece| it.is(&["expression_statement", "parenthesized_expression"]);
    let inner = |it: &Piece<'tree>| {
        it.parts().next().filter(|_| is_wrapper(*it) && it.parts().count() == 1)
    };
    std::iter::successors(Some(statement), inner).last().unwrap_or(statement)
}

fn is_bare_string(statement: Piece) -> bool {
    statement.is(&["expression_statement"])
        && expression(statement).is(&["string", "concatenated_string"])
        && !statement.descendants(|_| true).any(|it| it.is(&["interpolation"]))
}

/// Decorators and base classes often publish docstrings, as in the schema of an API.
fn shows_docstring(function: Piece) -> bool {
    function.file.holds("__doc__")
        || function.parent().is_some_and(|it| it.is(&["decorated_definition"]))
}

fn is_unread_docstring(piece: Piece) -> bool {
    let is_unread =
        |owner: Piece| owner.is(&["module", "function_definition"]) && !shows_docstring(owner);
    is_bare_string(piece) && piece.ancestors().find(|it| !it.is(&["block"])).is_some_and(is_unread)
}

/// A stub gets no probe, so its body belongs to its header.
fn probed_body(function: Piece) -> Option<Piece> {
    let is_idle = |it: Piece| it.is(&["pass_statement"]) || expression(it).is(LITERALS);
    function.field("body").filter(|body| !body.parts().all(is_idle))
}

fn function(piece: Piece) -> Option<Function> {
    let mut function = match piece.kind() {
        // Nor does a lambda in an annotation get one.
        "lambda"
            if piece.ancestors().take_while(|it| !it.is(&["block"])).any(|it| it.is(&["type"])) =>
        {
            return None;
        }
        "lambda" => Function::lambda(piece, piece.field("body")?),
        "function_definition" => {
            let name = piece.name()?;
            let role = if CONSTRUCTORS.contains(&name.as_str()) {
                Role::Constructor
            } else {
                Role::Function
            };
            let body = probed_body(piece)?;
            let span = piece
                .parent()
                .filter(|it| it.is(&["decorated_definition"]))
                .unwrap_or(piece)
                .lines();
            let docstring =
                body.parts().next().filter(|it| is_bare_string(*it) && shows_docstring(piece));
            let outward = docstring.map(|it| it.text().into()).unwrap_or_default();
            Function {
                span,
                outward,
                code: body.bytes(),
                ..Function::new(piece, body, role, &name)
            }
        }
        _ => return None,
    };
    // Calling a generator runs none of its body.
    let mut own = function.body.descendants(|it| !it.is(&["function_definition", "lambda"]));
    if own.any(|it| it.is(&["yield"])) {
        function.outward.push_str(" yields");
    }
    Some(function)
}

fn member<'tree>(piece: Piece<'tree>, list: Piece<'tree>) -> Option<Member<'tree>> {
    let inner = piece.field("definition").unwrap_or_else(|| expression(piece));
    let names = Vec::from_iter(inner.name());
    match inner.kind() {
        "function_definition" => {
            let is_top = list.is(&["module"]);
            let mut traits = Traits::named(if is_top { "function" } else { "method" }, names);
            // Python itself looks for the likes of `__getattr__`.
            if is_top && !traits.label.ends_with("__") {
                (traits.quiet, traits.spreads) = (When::AddedOrRemoved, When::AddedOrRemoved);
                traits.audience = Audience::Family;
            }
            // A default is evaluated at once, and may need the function before.
            let mut defaults =
                inner.field("parameters")?.parts().filter_map(|it| it.field("value"));
            traits.floats = defaults.all(|it| it.is(LITERALS));
            traits.about(probed_body(inner).and(Some(inner)))
        }
        "class_definition" => Traits::named("class", names).about(inner.field("body")),
        "assignment" if inner.field("left")?.is(&["identifier"]) => {
            let noun = if list.is(&["module"]) { "variable" } else { "field" };
            Traits::named(noun, vec![inner.field("left")?.spelling()]).about(None)
        }
        kind if kind.contains("import") => Traits::nameless("an import").about(None),
        _ if is_bare_string(piece) => Traits::nameless("a docstring").about(None),
        _ => Traits::nameless("a statement").about(None),
    }
}
