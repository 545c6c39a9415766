//! Things that a test observed, each with a fingerprint of what it saw.
//!
//! These types are stored. Add variants at the end, and change none.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::classes::Part;
use crate::code::Unit;
use crate::digest::Digest;
use crate::listing::Pattern;
use crate::path::StoredPath;

/// What was observed. The last part of a path is never followed: each link is an input of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Key {
    /// What is at a path, with a file's bytes.
    Content(StoredPath),
    /// What is at a path, without a file's bytes.
    Kind(StoredPath),
    /// The names in a folder, or those that match a pattern.
    Listing(StoredPath, Option<Pattern>),
    /// Cached bytecode that its runtime would load in place of the source.
    Bytecode(StoredPath),
    /// The project files that match a glob from the configuration.
    Glob(String),
    Variable(String),
    /// Which variables are set, the volatile ones apart.
    VariableNames,
    /// One fact of how the test process was launched.
    Launch(String),
    /// A descriptor inherited from outside. It is known only while it leads to the null device.
    Descriptor(i32),
    /// Something that has no fingerprint.
    Unseen(Unseen),
    /// A part of a source file.
    Code(StoredPath, Unit),
    /// A part of the first class of this name on the runner's class path.
    Class(String, Part),
    /// All that the runner's class path has under this name.
    Resource(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Unseen {
    /// The address of something outside the traced tree.
    Peer(String),
    /// Why the trace is incomplete.
    Gap(String),
    /// Why the adapter wants it run every time.
    Pin(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum State {
    /// Equals nothing, not even itself, when footprints are compared with the world.
    Unknown,
    Absent,
    /// A folder on the way may not be searched.
    Denied,
    /// `content` is missing where it was not asked for or may not be read.
    File {
        mode: u16,
        content: Option<Digest>,
    },
    Folder {
        mode: u16,
    },
    Link {
        target: Digest,
    },
    /// A pipe, a socket or a device.
    Special,
    Value(Digest),
    /// Of a code unit, as its source spells it.
    Source(Digest),
    /// Of a code unit, as its class file spells it.
    Bytecode(Digest),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Input {
    pub key: Key,
    pub state: State,
    /// For a path that the scope found absent and then made: what it left there, which counts too.
    pub left: Option<State>,
}

impl Input {
    pub fn new(key: Key, state: State) -> Self {
        Self { key, state, left: None }
    }

    pub fn unseen(what: Unseen) -> Self {
        Self::new(Key::Unseen(what), State::Unknown)
    }

    /// Every test rests on each probed file staying free of patches. That is no use of the file.
    pub fn is_safeguard(&self) -> bool {
        matches!((&self.key, self.state), (Key::Code(_, Unit::Patches), State::Absent))
    }

    pub fn accepts(&self, now: State) -> bool {
        now != State::Unknown && (now == self.state || Some(now) == self.left)
    }
}

impl Key {
    pub fn path(&self) -> Option<&StoredPath> {
        match self {
            Key::Content(path)
            | Key::Kind(path)
            | Key::Listing(path, _)
            | Key::Bytecode(path)
            | Key::Code(path, _) => Some(path),
            _ => None,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Key::Content(path) | Key::Kind(path) => write!(out, "{path}"),
            Key::Listing(path, None) => write!(out, "the listing of {path}"),
            Key::Listing(path, Some(pattern)) => write!(out, "the names like {pattern} in {path}"),
            Key::Bytecode(path) => write!(out, "the cached bytecode {path}"),
            Key::Code(path, unit) => write!(out, "{}", unit.describe(path, None)),
            Key::Class(class, part) => write!(out, "{}", part.describe(class, None)),
            Key::Resource(name) => write!(out, "{name} on the class path"),
            Key::Glob(glob) => write!(out, "the files matching {glob}"),
            Key::Variable(name) => write!(out, "the variable {name}"),
            Key::VariableNames => write!(out, "the set of variables"),
            Key::Launch(fact) => write!(out, "the launch ({fact})"),
            Key::Descriptor(0) => write!(out, "standard input"),
            Key::Descriptor(number) => write!(out, "the inherited descriptor {number}"),
            Key::Unseen(Unseen::Peer(what) | Unseen::Gap(what) | Unseen::Pin(what)) => {
                write!(out, "{what}")
            }
        }
    }
}
