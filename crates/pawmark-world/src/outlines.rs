//! Source files divided into units, kept by content so that an unchanged one is not parsed again.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pawmark_core::code::Outline;
use pawmark_core::digest::Digest;
use rustc_hash::FxHashMap;

use crate::checked;
use crate::hashes::open_quietly;

pub struct Outlines {
    folder: PathBuf,
    known: FxHashMap<Digest, Option<Rc<Outline>>>,
}

impl Outlines {
    pub fn new(cache: &Path) -> Self {
        let folder = cache.join(format!("outlines-{}", pawmark_python::VERSION));
        Self { folder, known: FxHashMap::default() }
    }

    /// `None` if the file cannot be parsed, or no longer has this content.
    pub fn get(&mut self, path: &Path, content: Digest) -> Option<Rc<Outline>> {
        if let Some(known) = self.known.get(&content) {
            return known.clone();
        }
        let cached = self.folder.join(content.to_string());
        let outline = match checked::load(&cached) {
            Some(outline) => Some(outline),
            None => {
                let mut bytes = Vec::new();
                open_quietly(path).ok()?.read_to_end(&mut bytes).ok()?;
                if Digest::of(&bytes) != content {
                    return None;
                }
                let outline = pawmark_python::analyse(&bytes).ok().map(|it| it.outline);
                outline.inspect(|outline| _ = checked::save(&cached, outline))
            }
        };
        self.known.entry(content).or_insert(outline.map(Rc::new)).clone()
    }
}
