use super::{Function, Group, Member, Syntax, jvm_audience};
use crate::outline::{Role, Traits, When};
use crate::piece::Piece;

pub static SYNTAX: Syntax = Syntax {
    annotations: &["annotation", "marker_annotation", "module_declaration"],
    strings: &["string_literal"],
    holes: &[],
    line_openers: &[],
    // An escaped line break ends a comment.
    is_comment: |it| it.node.is_extra() && !it.text().contains("\\u000"),
    encoding: |_| None,
    function,
    group,
    member,
};

#[rustfmt::skip]
const CLASSES: &[&str] = &[
    "annotation_type_declaration", "class_declaration", "enum_declaration", "interface_declaration",
    "record_declaration",
];
const CONSTRUCTORS: &[&str] = &["constructor_declaration", "compact_constructor_declaration"];

fn function(piece: Piece) -> Option<Function> {
    let in_class =
        || piece.parent().is_some_and(|it| it.is(&["class_body", "enum_body_declarations"]));
    let (body, role, label) = match piece.kind() {
        "lambda_expression" => return Some(Function::lambda(piece, piece.field("body")?)),
        "method_declaration" => (piece.field("body")?, Role::Function, piece.name()?),
        "static_initializer" => (piece.part(&["block"])?, Role::Initializer, "<clinit>".into()),
        "block" if in_class() => (piece, Role::Initializer, "<init>".into()),
        _ if piece.is(CONSTRUCTORS) => (piece.field("body")?, Role::Constructor, "<init>".into()),
        _ => return None,
    };
    let function =
        Function { signature: signature(piece), ..Function::new(piece, body, role, &label) };
    let is_block = piece.is(&["block"]);
    Some(if is_block { Function { label: "<initializer>".into(), ..function } } else { function })
}

fn signature(function: Piece) -> String {
    let Some(parameters) = function.field("parameters") else { return String::new() };
    let type_of = |parameter: Piece| {
        let parts = parameter.children().into_iter().filter(|it| !it.node.is_extra());
        let parts = parts.filter(|it| !it.is(&["modifiers", "identifier", "variable_declarator"]));
        parts.map(Piece::spelling).collect::<String>()
    };
    format!("({})", parameters.parts().map(type_of).collect::<Vec<_>>().join(", "))
}

fn group(piece: Piece) -> Option<Group> {
    let is_creation = piece.is(&["object_creation_expression", "enum_constant"]);
    let is_class = piece.is(CLASSES) || is_creation && piece.part(&["class_body"]).is_some();
    is_class.then(|| Group::class(piece.name()))?
}

fn member<'tree>(piece: Piece<'tree>, _: Piece<'tree>) -> Option<Member<'tree>> {
    let is_static = piece.has_modifier("static");
    match piece.kind() {
        "import_declaration" => {
            let mut label = piece.parts().map(Piece::spelling).collect::<Vec<_>>().join(".");
            let name = label.rsplit('.').next().filter(|it| *it != "*").map(String::from);
            label.insert_str(0, piece.token("static").map_or("", |_| "static "));
            Traits::jvm_import(label, Vec::from_iter(name)).about(None)
        }
        "method_declaration" => {
            let traits = Traits::jvm_function(piece, "method", is_static);
            Traits { signature: signature(piece), ..traits }
                .about(piece.field("body").and(Some(piece)))
        }
        "field_declaration" | "constant_declaration" => {
            let variables: Vec<Piece> =
                piece.parts().filter(|it| it.is(&["variable_declarator"])).collect();
            let is_constant =
                is_static && piece.has_modifier("final") || piece.is(&["constant_declaration"]);
            let spreads = match variables.iter().any(|it| it.field("value").is_some()) {
                true => When::Always,
                false if is_static => When::AddedOrRemoved,
                false => When::Never,
            };
            let names = variables.into_iter().filter_map(Piece::name).collect();
            let traits = Traits::named(if is_constant { "constant" } else { "field" }, names);
            Traits { spreads, audience: jvm_audience(piece), ..traits }.about(None)
        }
        "enum_declaration" => {
            let body = piece.field("body")?;
            let traits =
                Traits::jvm_class(piece, Some(body.parts().filter_map(Piece::name).collect()));
            traits.about(body.part(&["enum_body_declarations"]))
        }
        _ if piece.is(CLASSES) => Traits::jvm_class(piece, None).about(piece.field("body")),
        _ if piece.is(CONSTRUCTORS) => {
            let traits = Traits::named("constructor", vec!["<init>".into()]);
            Traits { signature: signature(piece), floats: true, ..traits }.about(Some(piece))
        }
        "package_declaration" => Traits::nameless("the package").about(None),
        "static_initializer" | "block" => Traits::nameless("an initialiser").about(None),
        _ => Traits::nameless("a declaration").about(None),
    }
}
