//! Keeps the records within their size, and clears out what else has piled up.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use pawmark_store::{Store, Trimmed};

use crate::project::Project;
use crate::say;

/// Cached analyses that have not been read for so long are made again when needed.
const UNUSED: Duration = Duration::from_secs(30 * 86_400);

pub(crate) fn keep_limit(project: &Project, store: &mut Store) {
    let limit = project.config.max_size.0;
    if store.bytes().is_ok_and(|bytes| bytes > limit) {
        // The spare room keeps the next run from doing the same.
        match store.trim_to(limit / 4 * 3) {
            Ok(Trimmed { is_cramped: true, .. }) => say(format_args!(
                "the records outgrew {}, so some tests will run again; raise max-size in pawmark.toml",
                size(limit)
            )),
            Ok(_) => {}
            Err(error) => say(format_args!("cannot trim the records to {}: {error}", size(limit))),
        }
    }
}

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

/// Deletes damaged stores and unused analyses. Returns their bytes.
pub fn clear_leftovers(project: &Project) -> u64 {
    let is_unused = |path: &PathBuf| {
        let read = fs::metadata(path).and_then(|it| Ok(it.accessed()?.max(it.modified()?)));
        read.is_ok_and(|time| time.elapsed().is_ok_and(|idle| idle > UNUSED))
    };
    let analyses = entries(&project.cache_folder(), "outlines-").flat_map(|it| entries(&it, ""));
    let delete = |path: PathBuf| {
        let bytes = fs::metadata(&path).ok()?.len();
        fs::remove_file(path).ok().map(|()| bytes)
    };
    let damaged = entries(&project.records_folder(), "damaged-");
    damaged.chain(analyses.filter(is_unused)).filter_map(delete).sum()
}

fn entries(folder: &Path, start: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(move |it| it.file_name().to_string_lossy().starts_with(start))
        .map(|it| it.path())
}
