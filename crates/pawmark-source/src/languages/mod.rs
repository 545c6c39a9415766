//! What the walker must know of each language.

mod java;
mod kotlin;
mod modules;
mod python;
mod script;

use std::iter::successors;
use std::ops::{Range, RangeInclusive};

pub use self::modules::default_exports;
use crate::outline::{Audience, Inlining, Link, Role, Traits, When};
use crate::piece::Piece;
use crate::tokens::Spacing;
use crate::{Family, labels, text};

/// No framework looks for classes by these.
#[rustfmt::skip]
const INERT_ANNOTATIONS: &[&str] = &[
    "Deprecated", "FunctionalInterface", "JvmField", "JvmInline", "JvmName", "JvmOverloads",
    "JvmStatic", "NonNull", "Nullable", "OptIn", "Override", "SafeVarargs", "Serial", "Suppress",
    "SuppressWarnings", "Throws", "Volatile",
];

/// The JDK and common libraries call private or static methods of these names by reflection.
#[rustfmt::skip]
const JVM_HOOKS: &[&str] = &[
    "builder", "from", "fromString", "main", "of", "provider", "readObject", "readObjectNoData",
    "readResolve", "valueOf", "writeObject", "writeReplace",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Java,
    Kotlin,
    Python,
    TypeScript,
    /// Serves JavaScript and JSX too.
    Tsx,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "java" => Some(Self::Java),
            "kt" => Some(Self::Kotlin),
            "py" => Some(Self::Python),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "js" | "jsx" | "mjs" | "cjs" | "tsx" => Some(Self::Tsx),
            _ => None,
        }
    }

    pub fn family(self) -> Family {
        match self {
            Self::Java | Self::Kotlin => Family::Jvm,
            Self::Python => Family::Python,
            Self::TypeScript | Self::Tsx => Family::Script,
        }
    }

    pub fn grammar(self) -> tree_sitter::Language {
        tree_sitter::Language::new(match self {
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::Kotlin => tree_sitter_kotlin_ng::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        })
    }

    pub fn syntax(self) -> &'static Syntax {
        match self {
            Self::Java => &java::SYNTAX,
            Self::Kotlin => &kotlin::SYNTAX,
            Self::Python => &python::SYNTAX,
            Self::TypeScript | Self::Tsx => &script::SYNTAX,
        }
    }
}

pub struct Syntax {
    pub annotations: &'static [&'static str],
    pub strings: &'static [&'static str],
    /// The code inside a string.
    pub holes: &'static [&'static str],
    /// At the start of a line these begin a statement, although the grammar reads on.
    pub line_openers: &'static [&'static str],
    pub is_comment: fn(Piece) -> bool,
    /// The encoding that a text declares, where that matters.
    pub encoding: fn(&str) -> Option<&str>,
    pub function: fn(Piece) -> Option<Function>,
    pub group: fn(Piece) -> Option<Group>,
    /// Describes a child of the file or of a class's body, given second. `None` if it cannot be one.
    pub member: for<'tree> fn(Piece<'tree>, Piece<'tree>) -> Option<Member<'tree>>,
}

impl Syntax {
    pub fn spacing(&self, piece: Piece, around: Spacing) -> Spacing {
        if piece.is(self.strings) {
            Spacing::Exact
        } else if piece.is(&["jsx_element", "jsx_text"]) {
            Spacing::Markup
        } else if piece.is(self.holes) || around == Spacing::Markup {
            Spacing::Free
        } else {
            around
        }
    }
}

pub struct Function<'tree> {
    pub role: Role,
    pub label: String,
    pub signature: String,
    pub runtime_names: Vec<String>,
    pub inlining: Inlining,
    pub span: RangeInclusive<u32>,
    /// A child of its node, or that itself. The rest is the header.
    pub body: Piece<'tree>,
    /// The bytes of the body, without its braces.
    pub code: Range<usize>,
    /// What the body shows without being run.
    pub outward: String,
}

impl<'tree> Function<'tree> {
    fn new(piece: Piece<'tree>, body: Piece<'tree>, role: Role, label: &str) -> Self {
        let brace = usize::from(body.text().starts_with('{'));
        Self {
            role,
            label: label.into(),
            signature: String::new(),
            runtime_names: vec![label.into()],
            inlining: Inlining::Never,
            span: piece.lines(),
            body,
            code: body.bytes().start + brace..body.bytes().end - brace,
            outward: String::new(),
        }
    }

    fn lambda(piece: Piece<'tree>, body: Piece<'tree>) -> Self {
        let label = labels::of_lambda(piece);
        Self { runtime_names: Vec::new(), ..Self::new(piece, body, Role::Lambda, &label) }
    }
}

/// Something that lends its name to the functions inside.
pub struct Group {
    pub label: String,
    pub is_class: bool,
}

impl Group {
    fn class(label: Option<String>) -> Option<Self> {
        Some(Self { label: label.unwrap_or_else(|| "<anonymous>".into()), is_class: true })
    }

    fn other(label: Option<String>) -> Option<Self> {
        Some(Self { label: label?, is_class: false })
    }
}

pub struct Member<'tree> {
    pub traits: Traits,
    /// The function that it declares, or the list of members of its class.
    pub subject: Option<Piece<'tree>>,
}

impl Traits {
    fn named(noun: &'static str, names: Vec<String>) -> Self {
        Self { noun, label: names.first().cloned().unwrap_or_default(), names, ..Self::default() }
    }

    /// The noun has its article.
    fn nameless(noun: &'static str) -> Self {
        Self { noun, ..Self::default() }
    }

    /// Without names it may bring in anything.
    fn jvm_import(label: String, names: Vec<String>) -> Self {
        let quiet = if names.is_empty() { When::Never } else { When::Always };
        let (spreads, link) = (When::Edited, Some(Link::default()));
        Self { label, quiet, spreads, link, floats: true, ..Self::named("import", names) }
    }

    /// A function that cannot override is only found by its name.
    fn jvm_function(piece: Piece, noun: &'static str, is_static: bool) -> Self {
        let traits = Self::named(noun, Vec::from_iter(piece.name()));
        let is_bound = is_static || piece.has_modifier("private");
        let is_quiet = is_bound && !JVM_HOOKS.contains(&traits.label.as_str());
        let quiet = if is_quiet { When::AddedOrRemoved } else { When::Never };
        let spreads = if is_bound { When::Edited } else { When::Never };
        Self { quiet, spreads, audience: jvm_audience(piece), floats: true, ..traits }
    }

    /// Only an enum has constants.
    fn jvm_class(piece: Piece, constants: Option<Vec<String>>) -> Self {
        let (noun, spreads) = match constants {
            Some(_) => ("enum", When::Always),
            None => ("class", When::AddedOrRemoved),
        };
        let names = piece.name().into_iter().chain(constants.unwrap_or_default()).collect();
        Self { spreads, audience: jvm_audience(piece), floats: true, ..Self::named(noun, names) }
    }

    fn about(self, subject: Option<Piece>) -> Option<Member> {
        Some(Member { traits: self, subject })
    }
}

fn jvm_audience(piece: Piece) -> Audience {
    if piece.has_modifier("private") { Audience::File } else { Audience::Family }
}

pub fn is_inert(annotation: Piece) -> bool {
    let spelling = annotation.spelling();
    let name = text::words(spelling.split('(').next().unwrap_or_default()).next_back();
    // Kotlin's `@[A B]` holds several.
    !spelling.contains("@[") && name.is_some_and(|name| INERT_ANNOTATIONS.contains(&name))
}

/// Whether a grammar has put an annotation beside its declaration. TypeScript's does so in classes,
/// and Kotlin's may take the arguments for an annotated expression.
pub fn is_loose_annotation<'tree>(piece: Piece<'tree>) -> bool {
    let inner =
        |it: &Piece<'tree>| it.parts().next_back().filter(|_| it.is(&["annotated_expression"]));
    let last = successors(Some(piece), inner).skip(1).last();
    piece.is(&["decorator"]) || last.is_some_and(|it| it.is(&["parenthesized_expression"]))
}
