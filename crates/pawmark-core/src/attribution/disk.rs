//! What attribution asks of the file system.

use std::rc::Rc;

use crate::classes::Classes;
use crate::code::Outline;
use crate::digest::Digest;
use crate::input::State;
use crate::listing::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Kind,
    Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// The earliest look that was taken, which may precede the command. Takes one if there is none.
    First,
    Now,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Look {
    pub state: State,
    /// The status change time, which no program can set. Zero where nothing was found.
    pub changed: i64,
    pub modified: i64,
}

#[derive(Clone, Debug)]
pub struct Folder {
    /// Sorted, without scratch and ignored names. The error is the state of what cannot be listed.
    pub entries: Result<Rc<[Entry]>, State>,
    pub changed: i64,
}

/// Paths are absolute, and their last part is never followed.
pub trait Disk {
    fn link_target(&mut self, path: &[u8]) -> Option<Vec<u8>>;
    fn is_ignored(&self, path: &[u8]) -> bool;
    fn look(&mut self, path: &[u8], depth: Depth, when: When) -> Look;
    fn folder(&mut self, path: &[u8], when: When) -> Folder;
    /// Absent unless the runtime would load this cache although its source may have changed since.
    fn bytecode(&mut self, path: &[u8]) -> State;
    /// A source file's units, with the hash of the content that they are of.
    fn outline(&mut self, path: &[u8]) -> Option<(Digest, Rc<Outline>)>;
    fn classes(&mut self, class_path: Vec<Vec<u8>>) -> Rc<dyn Classes>;
    fn descriptor(&mut self, number: i32) -> State;
}
