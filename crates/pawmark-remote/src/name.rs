//! The name of a pack, which says enough to do without the pack.

use std::fmt;

use pawmark_core::digest::Digest;

pub const FOLDER: &str = "packs";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Passes,
    /// Among others.
    Failures,
    /// Stands for many earlier packs.
    Merged,
}

const KINDS: [(Kind, &str); 3] =
    [(Kind::Passes, "passes"), (Kind::Failures, "failures"), (Kind::Merged, "merged")];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// Of its newest record.
    pub time: i64,
    pub kind: Kind,
    checksum: String,
}

impl Name {
    pub fn new(time: i64, kind: Kind, bytes: &[u8]) -> Self {
        Self { time, kind, checksum: Digest::of(bytes).to_string() }
    }

    /// `None` for a stranger, such as a file that a sync tool is still writing.
    pub fn parse(text: &str) -> Option<Self> {
        let [time, kind, checksum] = text.split('-').collect::<Vec<_>>().try_into().ok()?;
        let (kind, _) = KINDS.into_iter().find(|(_, word)| *word == kind)?;
        let name = Self { time: time.parse().ok()?, kind, checksum: checksum.into() };
        let is_hash = checksum.len() == 32 && checksum.bytes().all(|it| it.is_ascii_hexdigit());
        (is_hash && name.to_string() == text).then_some(name)
    }

    pub fn key(&self) -> String {
        format!("{FOLDER}/{self}")
    }

    pub fn fits(&self, bytes: &[u8]) -> bool {
        Digest::of(bytes).to_string() == self.checksum
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:019}-{}-{}", self.time, KINDS[self.kind as usize].1, self.checksum)
    }
}
