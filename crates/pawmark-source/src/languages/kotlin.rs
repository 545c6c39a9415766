use super::{Function, Group, Member, Syntax, jvm_audience};
use crate::labels;
use crate::outline::{Audience, Inlining, Link, Role, Traits, When};
use crate::piece::Piece;

pub static SYNTAX: Syntax = Syntax {
    annotations: &["annotation", "file_annotation"],
    strings: &["string_literal", "multiline_string_literal", "character_literal"],
    holes: &["interpolation"],
    line_openers: &["+", "-"],
    is_comment: |it| it.node.is_extra(),
    encoding: |_| None,
    function,
    group,
    member,
};

/// These functions of the standard library move a lambda into a class that bears the name of their
/// own source file, and they are `@InlineOnly`, so they leave no line in their caller.
#[rustfmt::skip]
const LAMBDA_MOVERS: &[&str] = &[
    "Continuation", "Iterable", "Sequence", "compareBy", "compareByDescending", "fixedRateTimer",
    "schedule", "scheduleAtFixedRate", "thenBy", "thenByDescending", "thenComparator", "timer",
    "timerTask",
];

#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "compareTo", "component", "contains", "dec", "div", "get", "getValue", "hasNext", "inc", "invoke",
    "iterator", "minus", "next", "not", "plus", "provideDelegate", "rangeTo", "rangeUntil", "rem",
    "set", "setValue", "times", "unaryMinus", "unaryPlus",
];

const ACCESSORS: &[&str] = &["getter", "setter"];
const BODIES: &[&str] = &["class_body", "enum_class_body"];

fn function(piece: Piece) -> Option<Function> {
    let body = || piece.part(&["function_body", "block"]);
    let mut function = match piece.kind() {
        "lambda_literal" => return Some(lambda(piece, piece)),
        "anonymous_function" => return Some(lambda(piece, body()?)),
        "function_declaration" => Function::new(piece, body()?, Role::Function, &piece.name()?),
        "secondary_constructor" => Function::new(piece, body()?, Role::Constructor, "<init>"),
        "anonymous_initializer" => {
            let runtime_names = vec!["<init>".into(), "<clinit>".into()];
            Function { runtime_names, ..Function::new(piece, body()?, Role::Initializer, "init") }
        }
        "getter" | "setter" => {
            let verb = &piece.kind()[..3];
            let runtime_names = accessor_names(verb, &variables(piece.parent()?).concat());
            Function { runtime_names, ..Function::new(piece, body()?, Role::Accessor, verb) }
        }
        _ => return None,
    };
    function.signature = signature(piece);
    let property = piece.is(ACCESSORS).then(|| piece.parent()).flatten();
    function.runtime_names.extend([piece].into_iter().chain(property).flat_map(jvm_names));
    Some(function)
}

fn lambda<'tree>(piece: Piece<'tree>, body: Piece<'tree>) -> Function<'tree> {
    let mut function = Function::lambda(piece, body);
    if let Some(arrow) = piece.token("->") {
        function.code.start = arrow.bytes().end;
    }
    let is_kept = piece.parent().is_some_and(|it| it.is(&["property_declaration", "assignment"]));
    // A body that calls nothing may be folded away, with its lines.
    let calls = || body.descendants(|_| true).any(|it| it.is(&["call_expression"]));
    // The grammar may take `f<T> { }` for two comparisons, which hides the callee.
    let operation = piece.ancestors().find(|it| !it.is(&["annotated_lambda", "call_expression"]));
    let is_misread =
        operation.is_some_and(|it| it.is(&["binary_expression"]) && it.token(">").is_some());
    function.inlining = match labels::call(piece) {
        _ if is_kept => Inlining::Never,
        _ if is_misread => Inlining::Unseen,
        Some(call) if LAMBDA_MOVERS.contains(&call.callee.as_str()) => Inlining::Unseen,
        _ if !calls() => Inlining::Unseen,
        Some(call) if call.subject.as_ref().is_some_and(|it| it.starts_with('/')) => {
            Inlining::Unlikely
        }
        _ => Inlining::Possible,
    };
    function
}

fn accessor_names(verb: &str, property: &str) -> Vec<String> {
    let mut letters = property.chars();
    let capital: String =
        letters.next().map(|it| it.to_ascii_uppercase()).into_iter().chain(letters).collect();
    let of_flag = property.strip_prefix("is").map(|rest| match verb {
        "get" => property.into(),
        _ => format!("set{rest}"),
    });
    [format!("{verb}{capital}")].into_iter().chain(of_flag).collect()
}

fn jvm_names(piece: Piece) -> Vec<String> {
    let annotations =
        piece.part(&["modifiers"]).into_iter().flat_map(Piece::parts).map(Piece::spelling);
    annotations
        .filter_map(|it| Some(it.split_once("JvmName(")?.1.split('"').nth(1)?.into()))
        .collect()
}

/// With the type of the receiver.
fn signature(function: Piece) -> String {
    let Some(parameters) = function.part(&["function_value_parameters"]) else {
        return String::new();
    };
    let before = function.parts().take_while(|it| it.id() != parameters.id());
    let receiver = before.filter(|it| it.kind().ends_with("_type"));
    let parameters = parameters.parts().filter(|it| it.is(&["parameter"]));
    let types = receiver.chain(parameters.filter_map(|it| it.parts().next_back()));
    format!("({})", types.map(Piece::spelling).collect::<Vec<_>>().join(", "))
}

fn variables(property: Piece) -> Vec<String> {
    let declared = property.parts().filter(|it| it.is(&["variable_declaration"]));
    declared.filter_map(|it| it.part(&["identifier"])).map(Piece::spelling).collect()
}

fn group(piece: Piece) -> Option<Group> {
    match piece.kind() {
        "class_declaration" | "object_declaration" | "object_literal" => Group::class(piece.name()),
        "enum_entry" => piece.part(BODIES).and_then(|_| Group::class(entry_name(piece))),
        // Its fields and initialisers are those of the class around it.
        "companion_object" => Group::other(piece.name().or_else(|| Some("Companion".into()))),
        "property_declaration" => {
            piece.part(ACCESSORS).and_then(|_| Group::other(variables(piece).pop()))
        }
        _ => None,
    }
}

fn entry_name(entry: Piece) -> Option<String> {
    entry.is(&["enum_entry"]).then(|| entry.part(&["identifier"]))?.map(Piece::spelling)
}

fn member<'tree>(piece: Piece<'tree>, list: Piece<'tree>) -> Option<Member<'tree>> {
    let is_top = !list.is(BODIES);
    let body = piece.part(BODIES);
    match piece.kind() {
        "import" => import(piece).about(None),
        "function_declaration" => {
            function_traits(piece, is_top).about(piece.part(&["function_body"]).and(Some(piece)))
        }
        "property_declaration" => property(piece, is_top).about(None),
        "class_declaration" | "object_declaration" | "companion_object" => {
            let entries =
                || body.into_iter().flat_map(Piece::parts).filter_map(entry_name).collect();
            let mut traits = Traits::jvm_class(piece, piece.has_modifier("enum").then(entries));
            if traits.label.is_empty() {
                traits.label = "Companion".into();
            }
            traits.about(body)
        }
        "type_alias" => {
            let names = Vec::from_iter(piece.part(&["identifier"]).map(Piece::spelling));
            let (spreads, audience) = (When::Always, jvm_audience(piece));
            Traits { spreads, audience, floats: true, ..Traits::named("type alias", names) }
                .about(None)
        }
        "secondary_constructor" => {
            let traits = Traits::named("constructor", vec!["<init>".into()]);
            let traits = Traits { signature: signature(piece), floats: true, ..traits };
            traits.about(piece.part(&["block"]).and(Some(piece)))
        }
        "anonymous_initializer" => Traits::nameless("an initialiser").about(None),
        "package_header" => Traits::nameless("the package").about(None),
        "file_annotation" | "shebang" => Traits::nameless("an annotation").about(None),
        // Only scripts have statements here, so the grammar has misread a declaration.
        _ => None,
    }
}

fn import(piece: Piece) -> Traits {
    let path = piece
        .part(&["qualified_identifier", "identifier"])
        .map(Piece::spelling)
        .unwrap_or_default();
    let name = path.rsplit('.').next().unwrap_or_default().to_string();
    let is_operator = |name: &String| {
        OPERATORS.contains(&name.trim_end_matches(char::is_numeric).trim_end_matches("Assign"))
    };
    let alias = piece.token("as").and(piece.parts().next_back()).map(Piece::spelling);
    let names: Vec<String> = alias.iter().cloned().chain([name.clone()]).collect();
    let is_wild = piece.token("*").is_some();
    let is_unnamed = is_wild || names.iter().any(is_operator);
    let label = if is_wild { path + ".*" } else { path };
    let signature = alias.clone().map(|it| format!(" as {it}")).unwrap_or_default();
    let link = Some(Link { aliases: Vec::from_iter(alias.map(|alias| (name, alias))) });
    Traits {
        signature,
        link,
        ..Traits::jvm_import(label, if is_unnamed { Vec::new() } else { names })
    }
}

fn function_traits(piece: Piece, is_top: bool) -> Traits {
    let mut traits =
        Traits::jvm_function(piece, if is_top { "function" } else { "method" }, is_top);
    traits.signature = signature(piece);
    if piece.has_modifier("inline") {
        (traits.is_inline, traits.spreads) = (true, When::Always);
    }
    if piece.has_modifier("operator") {
        traits.quiet = When::Never;
        if traits.is_inline || is_top {
            traits.audience = Audience::Kotlin;
        }
    }
    traits
}

fn property(piece: Piece, is_top: bool) -> Traits {
    let accessors = piece.parts().filter(|it| it.is(ACCESSORS));
    let is_inline = accessors.chain([piece]).any(|it| it.has_modifier("inline"));
    let spreads = match is_inline || piece.token("=").is_some() {
        true => When::Always,
        false if is_top => When::Edited,
        false => When::Never,
    };
    let noun = if piece.has_modifier("const") { "constant" } else { "property" };
    Traits {
        spreads,
        is_inline,
        audience: jvm_audience(piece),
        ..Traits::named(noun, variables(piece))
    }
}
