//! JavaScript and TypeScript.

use super::{Function, Group, Member, Syntax, modules};
use crate::labels;
use crate::outline::{Audience, Role, Traits, When};
use crate::piece::Piece;

pub static SYNTAX: Syntax = Syntax {
    annotations: &["decorator"],
    strings: &["string", "template_string", "template_literal_type", "regex"],
    holes: &["template_substitution"],
    line_openers: &[],
    // Such a pragma chooses what JSX is compiled to.
    is_comment: |it| it.node.is_extra() && !it.text().contains("@jsx"),
    encoding: |_| None,
    function,
    group,
    member,
};

const CLASSES: &[&str] = &["abstract_class_declaration", "class", "class_declaration"];
const FUNCTIONS: &[&str] = &["function_declaration", "generator_function_declaration"];
const LAMBDAS: &[&str] = &["arrow_function", "function_expression", "generator_function"];

fn function(piece: Piece) -> Option<Function> {
    let new = |role, label: &str| Some(Function::new(piece, piece.field("body")?, role, label));
    if piece.is(FUNCTIONS) {
        new(Role::Function, &piece.name()?)
    } else if piece.is(LAMBDAS) {
        let runtime_names: Vec<String> =
            piece.name().into_iter().chain(labels::holder(piece)).collect();
        let function = match runtime_names.first() {
            Some(name) => new(Role::Function, name)?,
            None => Function::lambda(piece, piece.field("body")?),
        };
        Some(Function { runtime_names, ..function })
    } else if piece.is(&["method_definition"]) {
        let (name, signature) = (labels::last_name(piece.field("name")?), signature(piece));
        let class = piece.parent().filter(|it| it.is(&["class_body"])).and_then(Piece::parent);
        let role = match class {
            Some(_) if name == "constructor" => Role::Constructor,
            _ if piece.token("get").or(piece.token("set")).is_some() => Role::Accessor,
            _ => Role::Function,
        };
        let mut function = Function { signature, ..new(role, &name)? };
        function
            .runtime_names
            .extend(class.filter(|_| role == Role::Constructor).and_then(Piece::name));
        Some(function)
    } else if piece.is(&["class_static_block"]) {
        new(Role::Initializer, "<static>")
    } else {
        None
    }
}

fn signature(method: Piece) -> String {
    let words = ["static", "get", "set"].into_iter().filter(|word| method.token(word).is_some());
    words.map(|word| format!("({word})")).collect()
}

fn group(piece: Piece) -> Option<Group> {
    match piece.kind() {
        "object" if piece.descendants(|it| !it.is(&["object"])).any(is_function) => {
            Group::other(labels::holder(piece))
        }
        "internal_module" | "module" => Group::other(piece.name()),
        _ if piece.is(CLASSES) => Group::class(piece.name().or_else(|| labels::holder(piece))),
        _ => None,
    }
}

fn is_function(piece: Piece) -> bool {
    piece.is(LAMBDAS) || piece.is(&["method_definition"])
}

fn member<'tree>(piece: Piece<'tree>, list: Piece<'tree>) -> Option<Member<'tree>> {
    if list.is(&["class_body"]) {
        return class_member(piece);
    } else if piece.is(&["import_statement"]) {
        return modules::import(piece).about(None);
    } else if !piece.is(&["export_statement"]) {
        return statement(piece);
    }
    let Some(inner) = piece.field("declaration").or_else(|| piece.field("value")) else {
        return modules::export_list(piece).about(None);
    };
    let mut member = statement(inner)?;
    let traits = &mut member.traits;
    if piece.token("default").is_some() && member.subject.is_none() {
        (traits.noun, traits.spreads) = ("the default export", When::Always);
        traits.label.clear();
        traits.names.push("default".into());
    }
    if traits.quiet != When::Always {
        traits.quiet = When::Never;
    }
    // No other file can mean a function by its name unless it loads this one.
    if traits.spreads == When::Always {
        traits.audience = Audience::Family;
    }
    Some(member)
}

fn statement(piece: Piece) -> Option<Member> {
    let names = Vec::from_iter(piece.name());
    let inlined = |noun, names| Traits { spreads: When::Always, ..Traits::named(noun, names) };
    match piece.kind() {
        _ if piece.is(FUNCTIONS) => {
            Traits { floats: true, ..helper(piece, names) }.about(Some(piece))
        }
        _ if piece.is(LAMBDAS) => {
            Traits::named("function", vec!["default".into()]).about(Some(piece))
        }
        _ if piece.is(CLASSES) => {
            Traits::named("class", vec![piece.name().unwrap_or("default".into())])
                .about(piece.field("body"))
        }
        "lexical_declaration" | "variable_declaration" => {
            let patterns = piece.parts().filter_map(|it| it.field("name"));
            let names = patterns.flat_map(|it| it.descendants(|_| true));
            let names =
                names.filter(|it| it.kind().contains("identifier")).map(Piece::spelling).collect();
            let value = piece.parts().next()?.field("value").filter(|_| piece.parts().count() == 1);
            match value.filter(|it| it.is(LAMBDAS)) {
                Some(function) => helper(piece, names).about(Some(function)),
                None if piece.token("const").is_some() => inlined("constant", names).about(None),
                None => inlined("variable", names).about(None),
            }
        }
        "type_alias_declaration" | "interface_declaration" => {
            Traits { quiet: When::Always, floats: true, ..inlined("type", names) }.about(None)
        }
        "enum_declaration" => inlined("enum", names).about(None),
        "internal_module" | "module" => inlined("namespace", names).about(None),
        "ambient_declaration" | "expression_statement" => {
            match piece.part(&["enum_declaration", "internal_module"]) {
                Some(inner) => statement(inner),
                None => Traits::nameless("a statement").about(None),
            }
        }
        _ => Traits::nameless("a statement").about(None),
    }
}

fn helper(piece: Piece, names: Vec<String>) -> Traits {
    // The functions of a classic script are global.
    let signs = ["\nimport ", "\nexport ", "require(", "exports.", ".exports"];
    let is_module = signs.iter().any(|sign| piece.file.holds(sign));
    let audience = if is_module { Audience::File } else { Audience::Family };
    let (quiet, spreads) = (When::AddedOrRemoved, When::AddedOrRemoved);
    Traits { quiet, spreads, audience, ..Traits::named("function", names) }
}

fn class_member(piece: Piece) -> Option<Member> {
    let Some(name) = piece.field("name") else { return Traits::nameless("a member").about(None) };
    let names = vec![labels::last_name(name)];
    if !piece.is(&["method_definition"]) {
        return Traits::named("field", names).about(None);
    }
    let is_constructor = name.text() == "constructor";
    let mut traits = Traits::named(if is_constructor { "constructor" } else { "method" }, names);
    (traits.signature, traits.floats) = (signature(piece), !name.is(&["computed_property_name"]));
    // A static method may be a hook, as `observedAttributes` is.
    let is_private = name.is(&["private_property_identifier"])
        || piece.part(&["accessibility_modifier"]).is_some_and(|it| it.text() == "private");
    if is_private && traits.floats && !is_constructor {
        (traits.quiet, traits.spreads) = (When::AddedOrRemoved, When::AddedOrRemoved);
    }
    traits.about(Some(piece))
}
