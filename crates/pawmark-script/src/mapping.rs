//! Which functions of a file each function of its transformed code holds a part of.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use oxc_sourcemap::SourceMap;

use crate::Module;
use crate::outline::Site;
use crate::ranges::Ranges;
use crate::regions::Bodies;
use crate::tree::{Refusal, Tree, without_mark};

/// A transform may put this much in front of a name, as in `(0, _module.name)`.
const REACH_BYTES: usize = 48;

/// A word that is not where the map says outweighs one that is.
const AGAINST: i32 = -2;

pub struct Lines<'text> {
    text: &'text str,
    starts: Vec<u32>,
}

impl<'text> Lines<'text> {
    pub fn of(text: &'text str) -> Self {
        let breaks = text.match_indices(['\n', '\r', '\u{2028}', '\u{2029}']);
        let breaks = breaks.filter(|(offset, _)| !text[*offset..].starts_with("\r\n"));
        let breaks = breaks.map(|(offset, sign)| (offset + sign.len()) as u32);
        Self { text, starts: [0].into_iter().chain(breaks).collect() }
    }

    pub fn number(&self, offset: u32) -> u32 {
        self.starts.partition_point(|start| *start <= offset) as u32
    }

    /// Source maps count columns in UTF-16.
    pub fn offset(&self, line: u32, column: u32) -> Option<u32> {
        let start = *self.starts.get(line as usize)?;
        let (rest, mut units) = (&self.text[start as usize..], 0);
        if rest.as_bytes().get(..column as usize)?.is_ascii() {
            return Some(start + column);
        }
        let (offset, _) = rest.char_indices().find(|(_, letter)| {
            units += letter.len_utf16();
            units > column as usize
        })?;
        Some(start + offset as u32)
    }
}

/// Positions of sites.
pub struct Coverage {
    /// For each body of the code.
    pub bodies: Vec<BTreeSet<usize>>,
    /// Those that count as soon as the module loads: no probe can tell when they run.
    pub always: BTreeSet<usize>,
}

/// A place in the code, and the place in the source that it came from.
pub type Segment = (u32, u32);

pub fn cover(
    source: &str,
    sites: &[Site],
    tree: &Tree,
    bodies: &Bodies,
    module: &Module,
) -> Result<Coverage, Refusal> {
    let code = tree.text;
    let segments = match &module.map {
        _ if code.starts_with(source) => None,
        Some(map) => Some(segments(&module.path, source, code, map).ok_or(Refusal::Unmapped)?),
        None => return Err(Refusal::Unmapped),
    };
    cover_by(segments, source, sites, tree, bodies)
}

/// Without segments, the code starts with the source itself.
pub fn cover_by(
    segments: Option<Vec<Segment>>,
    source: &str,
    sites: &[Site],
    tree: &Tree,
    bodies: &Bodies,
) -> Result<Coverage, Refusal> {
    let (code, is_untransformed) = (tree.text, segments.is_none());
    let segments =
        segments.unwrap_or_else(|| sites.iter().map(|it| (it.span.start, it.span.start)).collect());
    // The code may hold the file as text, not as a program.
    let votes = segments
        .iter()
        .map(|(made, original)| vote(&source[*original as usize..], &code[*made as usize..]));
    if !is_untransformed && votes.filter(|vote| *vote > 0).count() < 2 {
        return Err(Refusal::Unmapped);
    }
    let regions = Ranges::of_spans(sites.iter().map(|site| site.span));
    let mut coverage =
        Coverage { bodies: vec![BTreeSet::new(); bodies.all.len()], always: BTreeSet::new() };
    // A plugin that moves code and gives no map leaves one that points to the wrong places.
    let mut trust: Vec<Option<i32>> = vec![None; sites.len()];
    let mut votes: BTreeMap<u32, (usize, i32)> = BTreeMap::new();
    for (made, original) in segments {
        let Some(site) = regions.at(original) else { continue };
        // What follows a function in the code is often mapped to its closing brace.
        if sites[site].is_block && original + 1 == sites[site].span.end {
            continue;
        }
        // What a transform adds is mapped to the same place as what it keeps.
        let (_, best) = votes.entry(original).or_insert((site, AGAINST));
        *best = vote(&source[original as usize..], &code[made as usize..]).max(*best);
        // A comment in front of a body may be mapped to it.
        let token = tree.tokens.get(tree.tokens.partition_point(|token| token.end() <= made));
        match bodies.regions.at(token.map_or(made, |token| token.start().max(made))) {
            Some(body) => coverage.bodies[body].insert(site),
            None => coverage.always.insert(site),
        };
    }
    votes.into_values().for_each(|(site, vote)| *trust[site].get_or_insert(0) += vote);
    coverage.always.extend((0..sites.len()).filter(|site| trust[*site].is_none_or(|it| it < 0)));
    Ok(coverage)
}

fn segments(path: &str, source: &str, code: &str, map: &str) -> Option<Vec<Segment>> {
    let map = SourceMap::from_json_string(map).ok()?;
    // A transform carries on the map of a file that was itself compiled, which leads elsewhere.
    let is_of_source = match map.get_source_content(0) {
        Some(content) => without_mark(content) == source,
        None => Path::new(path).ends_with(map.get_source(0)?.trim_start_matches("file://")),
    };
    if map.get_sources().len() != 1 || !is_of_source {
        return None;
    }
    let (original, made) = (Lines::of(source), Lines::of(code));
    let tokens = map.get_tokens().filter(|token| token.get_source_id().is_some());
    let segment = |token: oxc_sourcemap::Token| {
        let place = made.offset(token.get_dst_line(), token.get_dst_col())?;
        Some((place, original.offset(token.get_src_line(), token.get_src_col())?))
    };
    Some(tokens.filter_map(segment).collect())
}

/// Whether the word that starts the source is near the start of the code.
fn vote(source: &str, code: &str) -> i32 {
    let length = source.bytes().take(REACH_BYTES / 2).take_while(u8::is_ascii_alphanumeric).count();
    let word = &source.as_bytes()[..length];
    let near = &code.as_bytes()[..code.len().min(REACH_BYTES + length)];
    match length {
        0 => 0,
        _ if near.windows(length).any(|it| it == word) => 1,
        _ => AGAINST,
    }
}
