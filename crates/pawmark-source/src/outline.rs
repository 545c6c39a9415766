//! A file, divided into units and the declarations of its shape.

use std::iter::successors;
use std::ops::RangeInclusive;

use crate::languages::Language;
use crate::tokens::Tokens;

pub struct Outline {
    pub language: Language,
    pub package: String,
    pub line_count: u32,
    /// Each comes before those inside it.
    pub units: Vec<Unit>,
    pub classes: Vec<Class>,
    pub declarations: Vec<Declaration>,
    /// It has an annotation that a framework may look for.
    pub is_marked: bool,
}

/// The body of a function, with a placeholder for each unit inside.
pub struct Unit {
    /// Finds it in another revision.
    pub key: String,
    pub name: String,
    pub role: Role,
    /// What a runtime may call it.
    pub runtime_names: Vec<String>,
    pub inlining: Inlining,
    pub parent: Option<usize>,
    pub class: Option<usize>,
    pub declaration: usize,
    /// With its header.
    pub span: RangeInclusive<u32>,
    /// Those on which its own body has tokens, in order.
    pub lines: Vec<u32>,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Function,
    Accessor,
    Constructor,
    Initializer,
    Lambda,
}

/// Whether Kotlin may compile a lambda so that no site has its lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Never,
    /// It is passed along with a path, as a route's handler is.
    Unlikely,
    /// It is passed to a function. If that is inlined, the caller has lines beyond the file's end.
    Possible,
    /// Even the caller's lines may show nothing.
    Unseen,
}

pub struct Class {
    pub name: String,
    pub parent: Option<usize>,
    pub span: RangeInclusive<u32>,
    /// Compilers put bridges and generated members on these lines.
    pub header: RangeInclusive<u32>,
}

pub struct Declaration {
    pub key: String,
    pub name: String,
    pub traits: Traits,
    pub class: Option<usize>,
    /// The body, if this is a function's header.
    pub unit: Option<usize>,
    pub is_annotated: bool,
    pub tokens: Tokens,
}

/// How a declaration matters to other code.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    pub noun: &'static str,
    /// Empty for what has no name.
    pub label: String,
    /// Tells overloads apart.
    pub signature: String,
    /// Those by which other code mentions it.
    pub names: Vec<String>,
    /// When it does not reach all sites of its file.
    pub quiet: When,
    /// When it reaches what mentions its names.
    pub spreads: When,
    pub audience: Audience,
    /// It may change places with others of the kind.
    pub floats: bool,
    /// Callers hold copies of its units.
    pub is_inline: bool,
    pub link: Option<Link>,
}

/// An import or a list of exports, which mentions nothing but passes names on.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// Each name, with the one that it gets.
    pub aliases: Vec<(String, String)>,
}

/// Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum When {
    #[default]
    Never,
    AddedOrRemoved,
    Edited,
    /// Also when something that it mentions has changed.
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Audience {
    #[default]
    File,
    Family,
    /// All Kotlin code, which uses an operator without naming it.
    Kotlin,
}

impl Unit {
    /// An empty body owns its span.
    pub fn owns(&self, line: u32) -> bool {
        self.span.contains(&line)
            && (self.lines.is_empty() || self.lines.binary_search(&line).is_ok())
    }

    pub fn title(&self) -> String {
        let noun = match self.role {
            Role::Function if self.class.is_some() => "method",
            Role::Function => "function",
            Role::Accessor => "accessor",
            Role::Constructor => "constructor",
            Role::Initializer => "initialiser",
            Role::Lambda => "lambda",
        };
        format!("the {noun} {}", self.name)
    }
}

impl Outline {
    pub fn empty(language: Language) -> Self {
        let (package, units, classes, declarations) = Default::default();
        Self { language, package, line_count: 0, units, classes, declarations, is_marked: false }
    }

    /// A unit and those around it.
    pub fn nesting(&self, unit: usize) -> impl Iterator<Item = usize> + Clone {
        successors(Some(unit), |it| self.units[*it].parent)
    }

    /// A class and those around it.
    pub fn class_nesting(&self, class: Option<usize>) -> impl Iterator<Item = usize> {
        successors(class, |it| self.classes[*it].parent)
    }

    pub fn outermost(&self, class: Option<usize>) -> Option<&str> {
        self.class_nesting(class).last().map(|it| self.classes[it].name.as_str())
    }

    /// The unit into which a lambda would be inlined. `None` in the initialiser of a field.
    pub fn host(&self, unit: &Unit) -> Option<&Unit> {
        unit.parent.map(|it| &self.units[it]).filter(|parent| parent.class == unit.class)
    }

    /// The inline function or property whose callers hold a copy of a unit.
    pub fn inlined_with(&self, unit: &Unit) -> Option<&Traits> {
        Some(&self.declarations[unit.declaration].traits).filter(|it| it.is_inline)
    }

    /// Whether a unit may run as part of a constructor or an initialiser.
    pub fn builds(&self, unit: &Unit) -> bool {
        matches!(unit.role, Role::Constructor | Role::Initializer)
            || matches!(unit.inlining, Inlining::Possible | Inlining::Unseen)
                && self.host(unit).is_none_or(|host| self.builds(host))
    }
}
