//! Scopes, and the records that name them. These types are stored: add variants at the end.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::digest::Digest;
use crate::input::Input;
use crate::path::StoredPath;

/// An index into a [`Recording`], or a row of the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InputId(pub u64);

/// An index into a [`Recording`], or a row of the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ScopeId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ScopeKind {
    Command,
    Test,
    Fixture,
    /// An import, or the collection of a test file.
    Module,
    /// The start-up of a test process.
    Runner,
    /// A program that has no adapter.
    Process,
    Environment,
    /// Data that another scope read, and that may have been kept in memory.
    Kept,
    /// What a command or a named test left on disk.
    Outputs,
    /// A function's body, with the names that it mentions.
    Function,
    /// A top-level name, with those that its value is made from.
    Statement,
    /// All that ran beneath a function that may keep its result.
    Keeper,
    /// What can make the loading of a file fail. It holds once that file has been loaded again.
    Loading,
}

impl ScopeKind {
    /// What rests on such a scope need not have touched its inputs.
    pub fn is_inherited(self) -> bool {
        matches!(self, Self::Kept | Self::Keeper | Self::Loading | Self::Test)
    }
}

/// A stretch of execution that inputs are charged to. Scopes never rest on each other in a circle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    pub kind: ScopeKind,
    pub name: String,
    pub inputs: Vec<InputId>,
    pub rests_on: Vec<ScopeId>,
}

impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = &self.name;
        match self.kind {
            ScopeKind::Command => write!(out, "the command"),
            ScopeKind::Test => write!(out, "the test {name}"),
            ScopeKind::Fixture => write!(out, "the fixture {name}"),
            ScopeKind::Module => write!(out, "the loading of {name}"),
            ScopeKind::Runner => write!(out, "the start-up of {name}"),
            ScopeKind::Process => write!(out, "the program {name}"),
            ScopeKind::Environment => write!(out, "the whole environment"),
            ScopeKind::Kept => write!(out, "data that may be kept from {name}"),
            ScopeKind::Outputs => write!(out, "the files that it left"),
            ScopeKind::Function => write!(out, "the function {name}"),
            ScopeKind::Statement => write!(out, "{name}"),
            ScopeKind::Keeper => write!(out, "what may be kept by {name}"),
            ScopeKind::Loading => write!(out, "a first import of {name}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Outcome {
    /// Also skipped by the runner, or failed as expected.
    Passed,
    Unfinished,
    Failed,
}

/// When a test began, and when the run that it was part of did, in nanoseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub run: i64,
    pub test: i64,
}

impl Moment {
    pub fn precedes(self, other: Moment) -> bool {
        self.run == other.run && self.test < other.test
    }
}

/// One run of one test, or of a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    pub scope: ScopeId,
    /// See [`Context::launch`].
    pub launch: Digest,
    pub outcome: Outcome,
    pub moment: Moment,
    pub duration: Duration,
    /// Tests that passed data to this one or took data from it. They run together.
    pub companions: Vec<String>,
    /// Files that it changed for good, and so may change again.
    pub writes: Vec<StoredPath>,
    /// Is stored beside the rest, and read only with a test's history.
    #[serde(skip)]
    pub conduct: Conduct,
}

impl Footprint {
    /// A pass without the tests that had come before a failure is stored as unfinished, at the
    /// moment of that failure.
    pub fn is_lone_pass(&self, history: &[Footprint]) -> bool {
        let is_retried = |it: &Footprint| it.outcome == Outcome::Failed && it.moment == self.moment;
        self.outcome == Outcome::Unfinished && history.iter().any(is_retried)
    }
}

/// How a test behaved toward others. Selection never looks at it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conduct {
    /// Each as `Peers::endpoint` names it.
    pub bound: Vec<String>,
    pub called: Vec<String>,
    pub threads: u32,
    /// The files that it looked at, each with another test that wrote it in the same run.
    pub shared: Vec<(StoredPath, String)>,
}

impl Conduct {
    pub fn endpoints(&self) -> impl Iterator<Item = &String> {
        self.bound.iter().chain(&self.called)
    }

    pub fn shared_paths(&self) -> impl Iterator<Item = &StoredPath> {
        self.shared.iter().map(|(path, _)| path)
    }
}

/// The tests that one runner found, whether it then ran them or not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Discovery {
    pub context: Context,
    pub tests: Vec<String>,
    /// Sets of positions in `tests` that must run together.
    pub together: Vec<Vec<usize>>,
    /// The probed files that it had loaded by then.
    pub loaded: Vec<String>,
    /// For a JVM: where it finds classes, in order.
    pub class_path: Vec<StoredPath>,
}

/// One run of a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandRecord {
    pub name: String,
    pub footprint: Footprint,
    pub context: Context,
    /// Its runners can be answered for from `discoveries` alone.
    pub is_answerable: bool,
    /// It failed with no test to blame, perhaps for want of those that were skipped.
    pub missed_its_tests: bool,
    pub discoveries: Vec<DiscoveryId>,
}

/// A row of the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiscoveryId(pub u64);

/// All that one traced command showed.
#[derive(Clone, Debug)]
pub struct Recording {
    pub inputs: Vec<Input>,
    /// Each comes after those that it rests on.
    pub scopes: Vec<Scope>,
    /// Where a test ran twice, the worse outcome comes later.
    pub tests: Vec<(String, Footprint)>,
    pub command: Footprint,
}

/// Stored footprints. Whatever cannot be read is reported as missing, which makes tests run.
pub trait Archive {
    /// Newest first.
    fn footprints(&self, test: &str) -> Option<Vec<Footprint>>;
    fn scope(&self, id: ScopeId) -> Option<Scope>;
    fn input(&self, id: InputId) -> Option<Input>;
}
