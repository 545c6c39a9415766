//! The jars of `pawmark invivo`.

use std::path::{Component, Path, PathBuf};

use crate::input::{Entry, Input, MAX_BYTES};
use crate::{jar, write};

const ANNOTATIONS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/annotations.rs"));

pub fn invivo_api() -> Result<Vec<u8>, String> {
    let entries =
        ANNOTATIONS.iter().map(|(name, it)| Entry { name: name.into(), bytes: it.to_vec() });
    jar::pack(&entries.collect::<Vec<_>>())
}

/// Writes out what only Spring Boot's own loader would find in a jar, and returns it as a class path.
pub fn unnest(jar: &Path, folder: &Path) -> Result<Vec<PathBuf>, String> {
    let Ok(input) = Input::read(jar, &mut { MAX_BYTES }) else { return Ok(Vec::new()) };
    let mut class_path = vec![folder.join("BOOT-INF/classes")];
    for Entry { name, bytes } in input.entries.iter().filter(|it| it.name.starts_with("BOOT-INF")) {
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        if is_plain && !name.to_string_lossy().ends_with('/') {
            write(&folder.join(name), bytes)?;
            class_path.extend(name.starts_with("BOOT-INF/lib").then(|| folder.join(name)));
        }
    }
    Ok(class_path)
}
