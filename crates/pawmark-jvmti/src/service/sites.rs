//! Numbers sites, and holds each back from the relay until its first hit. No I/O.

use std::hash::BuildHasher;

use pawmark_report::{Kind, Site};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Classes past this count as a whole.
const MAX_FUNCTIONS: usize = 1 << 21;
/// For each kind of site that is only a path.
pub const MAX_PATHS: usize = 50_000;

pub struct Sites {
    /// By number. `None` once the relay knows it.
    untold: Vec<Option<Box<Site>>>,
    paths: FxHashMap<Kind, FxHashMap<String, u32>>,
    /// By a hash of a class's bytes: its first probe.
    classes: FxHashMap<u64, u32>,
}

impl Default for Sites {
    /// The first is for a call.
    fn default() -> Self {
        let untold = vec![Some(Site::of(Kind::Call, "").into())];
        Self { untold, paths: FxHashMap::default(), classes: FxHashMap::default() }
    }
}

impl Sites {
    /// Returns the first number. A class that is loaded or transformed again keeps its numbers.
    pub fn of_class(&mut self, bytes: &[u8], functions: Vec<Site>) -> Option<u32> {
        let key = FxBuildHasher.hash_one(bytes);
        if !self.classes.contains_key(&key) && self.untold.len() + functions.len() < MAX_FUNCTIONS {
            self.classes.insert(key, self.untold.len() as u32);
            self.untold.extend(functions.into_iter().map(|site| Some(site.into())));
        }
        self.classes.get(&key).copied()
    }

    /// `None` past the limit.
    pub fn of_path(&mut self, kind: Kind, path: &str) -> Option<u32> {
        let known = self.paths.entry(kind).or_default();
        if !known.contains_key(path) && known.len() < MAX_PATHS {
            known.insert(path.into(), self.untold.len() as u32);
            self.untold.push(Some(Site::of(kind, path).into()));
        }
        known.get(path).copied()
    }

    pub fn take_untold(&mut self, number: u32) -> Option<Site> {
        self.untold.get_mut(number as usize)?.take().map(|site| *site)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_stable_and_paths_are_bounded_by_kind() {
        let (mut sites, two) = (Sites::default(), || vec![Site::default(); 2]);
        let firsts = [b"one", b"two", b"one"].map(|bytes| sites.of_class(bytes, two()));
        assert_eq!(firsts, [Some(1), Some(3), Some(1)]);
        assert!((0..MAX_PATHS).all(|it| sites.of_path(Kind::Write, &it.to_string()).is_some()));
        assert_eq!(sites.of_path(Kind::Write, "more"), None);
        assert_eq!(sites.of_path(Kind::Write, "0"), Some(5));
        let read = sites.of_path(Kind::Read, "0").unwrap();
        assert_eq!(sites.take_untold(read), Some(Site::of(Kind::Read, "0")));
        assert_eq!(sites.take_untold(read), None);
    }
}
