//! Scopes while they are being filled.

use std::ops::{Index, IndexMut};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::tree::NodeId;
use crate::event::Found;
use crate::footprint::ScopeKind;

pub type OrderedSet<T> = IndexSet<T, FxBuildHasher>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DraftId(pub u32);

/// Scopes whose tests are selected at one moment: those of a runner and its workers. Within a
/// group a reader rests on the writer. Between groups a written file is an input like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group(pub u32);

/// All that runs outside the runners.
pub const COMMAND: Group = Group(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    Kind,
    Content,
    /// Opened for writing alone: any writable file would have done, or none.
    Target,
    /// With the position of a pattern.
    Listing(Option<u32>),
    Bytecode,
}

/// One look at a path. Its fingerprint is settled when the run's writes are all known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sight {
    pub node: NodeId,
    pub aspect: Aspect,
    pub found: Found,
    /// The last write that it can have seen.
    pub step: u32,
    pub opened: bool,
    /// It lies in a folder that was renamed into place, so its history is unknown.
    pub displaced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// The position of a sight, and the scope that had it.
    Sight(u32, DraftId),
    /// The position of a key that is no path.
    Key(u32),
    /// The position of a code unit.
    Unit(u32),
    /// Every variable but the volatile ones.
    Environment,
    Base(DraftId),
}

/// How much of what a scope looks at counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Heed {
    #[default]
    All,
    /// A `stat` is no read.
    Kinds,
    /// Neither look-ups, listings nor variables.
    Opens,
}

pub struct Draft {
    pub kind: ScopeKind,
    pub name: String,
    pub group: Group,
    pub items: OrderedSet<Item>,
    /// For a program: the scope that started it.
    pub parent: Option<DraftId>,
    /// For a module: it may keep data that other modules had it read.
    pub holds: bool,
    pub heed: Heed,
}

impl Draft {
    pub fn is_testing(&self) -> bool {
        matches!(self.kind, ScopeKind::Test | ScopeKind::Fixture)
    }

    pub fn bases(&self) -> impl Iterator<Item = DraftId> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Base(id) = item { Some(*id) } else { None })
    }
}

#[derive(Default)]
pub struct Drafts(Vec<Draft>);

impl Drafts {
    pub fn add(&mut self, kind: ScopeKind, name: &str, group: Group) -> DraftId {
        let (items, parent, holds, heed) = Default::default();
        self.0.push(Draft { kind, name: name.into(), group, items, parent, holds, heed });
        DraftId(self.0.len() as u32 - 1)
    }

    pub fn ids(&self) -> impl Iterator<Item = DraftId> + use<> {
        (0..self.0.len() as u32).map(DraftId)
    }

    pub fn rest(&mut self, scope: DraftId, on: DraftId) {
        if scope != on {
            self[scope].items.insert(Item::Base(on));
        }
    }
}

impl Index<DraftId> for Drafts {
    type Output = Draft;

    fn index(&self, id: DraftId) -> &Draft {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<DraftId> for Drafts {
    fn index_mut(&mut self, id: DraftId) -> &mut Draft {
        &mut self.0[id.0 as usize]
    }
}
