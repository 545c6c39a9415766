//! Reads a class file, a folder or a jar.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::jar;

/// Of all inputs together, unpacked. They are held in memory.
pub const MAX_BYTES: u64 = 2 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Class,
    Folder,
    Jar,
}

pub struct Input {
    pub shape: Shape,
    /// What its copy is to be called.
    pub name: String,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub name: PathBuf,
    pub bytes: Vec<u8>,
}

impl Entry {
    pub fn is_class(&self) -> bool {
        has_ending(&self.name, "class") && !self.name.ends_with("module-info.class")
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|it| it == ending)
}

/// Takes from the bytes that may still be read.
pub fn spend(allowance: &mut u64, bytes: u64) -> Result<(), String> {
    let too_much =
        || format!("the inputs hold over {} GiB; give only the app's own", MAX_BYTES >> 30);
    *allowance = allowance.checked_sub(bytes).ok_or_else(too_much)?;
    Ok(())
}

impl Input {
    pub fn read(path: &Path, allowance: &mut u64) -> Result<Self, String> {
        let real = path.canonicalize().map_err(|error| cannot_read(path, error))?;
        let name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if real.is_dir() {
            Ok(Self { shape: Shape::Folder, name, entries: folder(path, allowance)? })
        } else if has_ending(path, "class") {
            let entry = Entry { name: name.into(), bytes: file(path, allowance)? };
            Ok(Self { shape: Shape::Class, name: "classes".into(), entries: vec![entry] })
        } else if has_ending(path, "jar") {
            let entries = jar::unpack(&file(path, allowance)?, allowance);
            Ok(Self {
                shape: Shape::Jar,
                name,
                entries: entries.map_err(|why| cannot_read(path, why))?,
            })
        } else {
            let fix = "give the classes that an APK or an AAR is made from";
            Err(format!("{} is no class file, folder or jar; {fix}", path.display()))
        }
    }
}

fn folder(root: &Path, allowance: &mut u64) -> Result<Vec<Entry>, String> {
    let mut entries = Vec::new();
    for found in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let found = found.map_err(|error| cannot_read(root, error))?;
        if let Some(name) =
            found.path().strip_prefix(root).ok().filter(|_| found.file_type().is_file())
        {
            entries.push(Entry { name: name.into(), bytes: file(found.path(), allowance)? });
        }
    }
    Ok(entries)
}

fn file(path: &Path, allowance: &mut u64) -> Result<Vec<u8>, String> {
    let facts = fs::metadata(path).map_err(|error| cannot_read(path, error))?;
    if !facts.is_file() {
        return Err(cannot_read(path, "it is not a regular file"));
    }
    spend(allowance, facts.len())?;
    fs::read(path).map_err(|error| cannot_read(path, error))
}

fn cannot_read(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot read {}: {why}", path.display())
}
