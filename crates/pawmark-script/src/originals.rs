//! Finds the files that a service's script was made from.

use std::path::{Path, PathBuf};

use oxc_sourcemap::SourceMap;
use pawmark_core::path::normalised;
use percent_encoding::percent_decode_str;

use crate::mapping::{Lines, Segment};
use crate::service::Read;
use crate::tree::{self, without_mark};

const MAP_COMMENT: &str = "//# sourceMappingURL=";

pub struct Original {
    /// An absolute path, or the end of one.
    pub file: String,
    /// Missing if neither the map nor the disk has it.
    pub text: Option<String>,
    /// Missing if the code starts with the text itself.
    pub segments: Option<Vec<Segment>>,
}

/// Without a map that leads to the project's files, the script stands for itself.
pub fn find(path: &str, code: &str, read: Read) -> Vec<Original> {
    let map = find_map(Path::new(path), code, read);
    let mapped = map.and_then(|(place, map)| mapped(&place, &map, code, read));
    mapped.filter(|originals| !originals.is_empty()).unwrap_or_else(|| {
        let text = text_of(path, read).filter(|text| code.starts_with(text));
        vec![Original { file: path.into(), text, segments: None }]
    })
}

fn text_of(path: &str, read: Read) -> Option<String> {
    Some(tree::decode(&read(Path::new(path))?).ok()?.into())
}

/// The path that the map's sources are relative to, and its text.
fn find_map(script: &Path, code: &str, read: Read) -> Option<(PathBuf, String)> {
    let url = code.rsplit_once(MAP_COMMENT)?.1.split_whitespace().next()?;
    let (place, bytes) = match url.strip_prefix("data:") {
        Some(data) => (script.into(), data_of_url(data)?),
        None => {
            let place = beside(script, &decoded(url));
            let bytes = read(&place)?;
            (place, bytes)
        }
    };
    Some((place, String::from_utf8(bytes).ok()?))
}

/// The content of a `data:` URL, from what follows that scheme.
pub fn data_of_url(rest: &str) -> Option<Vec<u8>> {
    let (media_type, data) = rest.split_once(',')?;
    match media_type.ends_with(";base64") {
        true => base64_simd::forgiving_decode_to_vec(data.as_bytes()).ok(),
        false => Some(percent_encoding::percent_decode_str(data).collect()),
    }
}

fn mapped(place: &Path, map: &str, code: &str, read: Read) -> Option<Vec<Original>> {
    let (map, made) = (SourceMap::from_json_string(map).ok()?, Lines::of(code));
    let mut tokens = vec![Vec::new(); map.get_sources().len()];
    for token in map.get_tokens() {
        if let Some(own) = token.get_source_id().and_then(|id| tokens.get_mut(id as usize)) {
            own.push(token);
        }
    }
    let original = |(id, tokens): (usize, &Vec<oxc_sourcemap::Token>)| {
        let file = locate(place, map.get_source_root(), map.get_source(id as u32)?)?;
        // The map's copy is what was built, even if the file has changed since.
        let copy = map.get_source_content(id as u32).map(|it| without_mark(it).to_string());
        let text = copy.or_else(|| text_of(&file, read).filter(|_| file.starts_with('/')));
        let lines = Lines::of(text.as_deref().unwrap_or_default());
        let segment = |token: &oxc_sourcemap::Token| {
            let place = made.offset(token.get_dst_line(), token.get_dst_col())?;
            Some((place, lines.offset(token.get_src_line(), token.get_src_col())?))
        };
        let segments = Some(tokens.iter().filter_map(segment).collect());
        Some(Original { file, text, segments })
    };
    Some(tokens.iter().enumerate().filter_map(original).collect())
}

/// `None` for a library, and for what a bundler made up.
fn locate(map: &Path, root: Option<&str>, source: &str) -> Option<String> {
    let root = root.filter(|root| !root.is_empty() && !source.starts_with('/'));
    let source = root.map_or(source.into(), |it| format!("{}/{source}", it.trim_end_matches('/')));
    let file = match source.split_once("://") {
        Some(("file", _)) => decoded(&source),
        // As in `webpack://shop/./src/cart.ts`.
        Some((_, rest)) => rest.split_once('/')?.1.rsplit("./").next()?.into(),
        None => beside(map, &source).to_str()?.into(),
    };
    let is_library = file.split('/').any(|part| part == "node_modules");
    (!is_library && Path::new(&file).extension().is_some()).then_some(file)
}

fn decoded(url: &str) -> String {
    percent_decode_str(url.trim_start_matches("file://")).decode_utf8_lossy().into()
}

fn beside(file: &Path, relative: &str) -> PathBuf {
    normalised(&file.with_file_name(relative))
}
