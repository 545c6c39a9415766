//! The names in a folder, and their fingerprint.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::input::State;

/// Listings reveal each entry's kind, and programs act on it without a further look-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    Folder,
    Link,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: Vec<u8>,
    pub kind: EntryKind,
}

/// The names that a loader would accept: any of the stems, followed by any of the endings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pattern {
    /// `*` stands for every stem.
    pub stems: Vec<String>,
    pub endings: Vec<String>,
}

impl Pattern {
    pub fn matches(&self, name: &[u8]) -> bool {
        let mut stems = self.endings.iter().filter_map(|end| name.strip_suffix(end.as_bytes()));
        stems.any(|stem| self.stems.iter().any(|wanted| wanted == "*" || wanted.as_bytes() == stem))
    }

    /// The part of a sorted listing that holds every match.
    fn narrow<'entries>(&self, sorted: &'entries [Entry]) -> &'entries [Entry] {
        match self.stems.as_slice() {
            [stem] if stem != "*" => {
                let from =
                    &sorted[sorted.partition_point(|entry| *entry.name < *stem.as_bytes())..];
                &from[..from.partition_point(|entry| entry.name.starts_with(stem.as_bytes()))]
            }
            _ => sorted,
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.stems.as_slice() {
            [stem] if stem == "*" => write!(out, "*{}", self.endings.join(" or *")),
            [stem] => write!(out, "{stem}"),
            stems => write!(out, "{} loaded modules", stems.len()),
        }
    }
}

/// The entries of a sorted listing that match the pattern, or all of them without one.
pub fn matching<'entries>(
    sorted: &'entries [Entry],
    pattern: Option<&'entries Pattern>,
) -> impl Iterator<Item = &'entries Entry> {
    let candidates = pattern.map_or(sorted, |pattern| pattern.narrow(sorted));
    candidates.iter().filter(move |entry| pattern.is_none_or(|it| it.matches(&entry.name)))
}

pub fn fingerprint<'entries>(sorted: impl IntoIterator<Item = &'entries Entry>) -> State {
    let mut joined = Vec::new();
    for entry in sorted {
        joined.extend(&entry.name);
        joined.extend([0, entry.kind as u8]);
    }
    State::Value(Digest::of(&joined))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_picks_whole_stems_with_their_endings() {
        let entries = ["a.pth", "sho.py", "shop", "shop.md", "shop.py", "shops.py", "z.pth"]
            .map(|name| Entry { name: name.into(), kind: EntryKind::Other });
        let picked = |stems: &[&str], endings: &[&str]| {
            let owned = |texts: &[&str]| texts.iter().map(|text| text.to_string()).collect();
            let pattern = Pattern { stems: owned(stems), endings: owned(endings) };
            let names = matching(&entries, Some(&pattern)).map(|entry| entry.name.clone());
            names.map(|name| String::from_utf8(name).unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(picked(&["shop"], &["", ".py"]), ["shop", "shop.py"]);
        assert_eq!(picked(&["shops", "sho"], &[".py"]), ["sho.py", "shops.py"]);
        assert_eq!(picked(&["*"], &[".pth"]), ["a.pth", "z.pth"]);
    }
}
