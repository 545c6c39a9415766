//! Source files, divided into units that can change one by one. Nothing here knows a language.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::input::State;
use crate::path::StoredPath;

/// A part of a source file. This type is stored: add variants at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Unit {
    /// The bodies of all functions with this qualified name.
    Function(String),
    /// The top-level statements that bind this name, without the bodies of their functions.
    Name(String),
    /// The nth top-level statement that may do more than bind names.
    Effect(u32),
    /// Which names the file and its classes bind, in order.
    Names,
    /// All the top-level code that can fail.
    TopLevel,
    /// The top-level statements that change what the file imported.
    Patches,
}

impl Unit {
    pub fn describe(&self, path: &StoredPath, line: Option<u32>) -> String {
        let place = line.map_or_else(|| path.to_string(), |line| format!("{path}:{line}"));
        match self {
            Unit::Function(name) => format!("the function {name} in {place}"),
            Unit::Name(name) => format!("the definition of {name} in {place}"),
            Unit::Effect(_) => format!("a top-level statement in {place}"),
            Unit::Names => format!("the list of names in {place}"),
            Unit::TopLevel => format!("the top-level code in {place}"),
            Unit::Patches => format!("a change to another module in {place}"),
        }
    }
}

/// A way for code to reach a top-level name. Paths are names joined by dots, and one that ends at
/// a module reaches all of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mention {
    /// A path from the code's own module.
    Global(String),
    /// A path from another module, whose name has a leading dot for each level that it is relative.
    Import { module: String, path: String },
    /// As `Import`, but it only has to exist.
    Load { module: String, path: String },
    /// Any name of any module.
    Everything,
    /// The list of names of any module.
    EveryList,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub digest: Digest,
    pub line: u32,
    pub mentions: Vec<Mention>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// Starts with the top-level name that it is defined under.
    pub name: String,
    pub piece: Piece,
    /// The position of the function that it is defined in.
    pub parent: Option<u32>,
    /// The last names of what it calls.
    pub calls: Vec<String>,
    /// The top-level names through which code can get what it kept, without calling it.
    pub serves: Vec<String>,
}

impl Function {
    pub fn owner(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// What a caller calls it. That is the class for a constructor.
    pub fn called(&self) -> &str {
        self.name.rsplit('.').find(|part| !part.starts_with("__")).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub piece: Piece,
    /// What it may be another name for, as a module and a path.
    pub aliases: Vec<(String, String)>,
    /// It keeps the results of code that has no probe for that.
    pub hides_calls: bool,
    /// Its statements cannot fail, so `Unit::TopLevel` leaves them out.
    pub is_inert: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    pub piece: Piece,
    /// Its result goes to a name, so only that name's users get what is kept in it.
    pub is_assignment: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// Sorted by name. Probes report positions in this list.
    pub functions: Vec<Function>,
    pub bindings: BTreeMap<String, Binding>,
    pub effects: Vec<Effect>,
    /// The modules whose names it all imports.
    pub stars: Vec<String>,
    pub names: Digest,
    pub top_level: Piece,
    pub patches: Option<Piece>,
}

impl Outline {
    fn piece(&self, unit: &Unit) -> Option<&Piece> {
        match unit {
            Unit::Function(name) => {
                let position = self.functions.binary_search_by(|it| it.name.cmp(name)).ok()?;
                Some(&self.functions[position].piece)
            }
            Unit::Name(name) => Some(&self.bindings.get(name)?.piece),
            Unit::Effect(position) => Some(&self.effects.get(*position as usize)?.piece),
            Unit::Patches => self.patches.as_ref(),
            Unit::Names | Unit::TopLevel => None,
        }
    }

    pub fn state(&self, unit: &Unit) -> State {
        match unit {
            Unit::Names => State::Source(self.names),
            Unit::TopLevel => State::Source(self.top_level.digest),
            _ => self.piece(unit).map_or(State::Absent, |piece| State::Source(piece.digest)),
        }
    }

    pub fn is_in_top_level(&self, name: &str) -> bool {
        self.bindings.get(name).is_some_and(|binding| !binding.is_inert)
    }

    pub fn line(&self, unit: &Unit) -> Option<u32> {
        self.piece(unit).map(|piece| piece.line)
    }
}

pub fn join(path: &str, rest: &str) -> String {
    let dot = if path.is_empty() || rest.is_empty() { "" } else { "." };
    [path, dot, rest].concat()
}
