//! Where seeds come from, and where an input goes that must be a file.

use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().into()).collect()
}

/// Paths are relative to the repository, in which `scripts/fuzz` runs.
pub fn files(paths: &[&str]) -> Vec<Vec<u8>> {
    paths.iter().map(|path| fs::read(path).unwrap_or_else(|it| panic!("{path}: {it}"))).collect()
}

/// The files beneath a folder that have this ending.
pub fn beneath(folder: impl AsRef<Path>, ending: &str) -> Vec<Vec<u8>> {
    let folder = folder.as_ref();
    let found = walk(folder, ending);
    assert!(!found.is_empty(), "{} has no {ending} file", folder.display());
    found.iter().map(|path| fs::read(path).expect("it was just listed")).collect()
}

fn walk(path: &Path, ending: &str) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(_) if path.ends_with("node_modules") => Vec::new(),
        Ok(entries) => entries.flatten().flat_map(|it| walk(&it.path(), ending)).collect(),
        Err(_) => {
            path.extension().filter(|it| *it == ending).map(|_| path.into()).into_iter().collect()
        }
    }
}

/// What `scripts/fuzz` has compiled and packed.
pub fn built(ending: &str) -> Vec<Vec<u8>> {
    beneath(env::var_os("FUZZ_BUILT").expect("FUZZ_BUILT names a folder"), ending)
}

pub fn as_file<Found>(input: &[u8], read: impl FnOnce(&Path) -> Found) -> Found {
    let file = tempfile::NamedTempFile::new().expect("the temporary folder has room");
    fs::write(&file, input).expect("the temporary folder has room");
    read(file.path())
}
