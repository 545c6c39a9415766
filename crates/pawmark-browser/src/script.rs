//! One script, with the sites that the parts of its text stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use oxc_sourcemap::SourceMap;
use pawmark_report::{Kind, Site, digest};
use pawmark_script::{Dialect, Ranges, data_of_url};

use crate::addresses;
use crate::functions::{self, Functions};
use crate::text::Text;

/// A script is minified if its lines are longer than this on average.
const LONGEST_LINES: usize = 200;

/// A dev server writes these into the modules that it transforms.
const DEV_SERVER_SIGNS: &[&str] = &["/@fs/", "/@id/", "/@vite/", "/node_modules/.vite/", "/__wds-"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    /// A position in `functions`.
    Function(u32),
    /// Of a source whose content the map lacks.
    Line { file: u32, line: u32 },
}

enum Source {
    Parsed { functions: Functions, first: u32 },
    Lines { file: u32 },
    Opaque,
}

#[derive(Default)]
pub struct Script {
    pub url: String,
    length: u32,
    /// A `load` or a `whole` for each source, or a `read` for the document that it lies in.
    pub files: Vec<Site>,
    functions: Vec<Site>,
    /// The offsets in the text that stand for something.
    segments: Vec<(u32, Unit)>,
    /// The functions that no offset stands for. A minifier may have put their results in their place.
    unseen: Vec<usize>,
}

impl Script {
    /// `map` is a linked map's URL and text.
    pub fn new(url: &str, text: &str, map: Option<(&str, &str)>) -> Self {
        let mut script = Self { url: url.into(), ..Self::default() };
        let inline = if map.is_none() { inline_map(text) } else { None };
        let (base, map) = map.unwrap_or((url, inline.as_deref().unwrap_or_default()));
        // A server may put the first line there to keep other sites from running the map.
        let map = map.trim_start_matches('\u{feff}').trim_start_matches(")]}'");
        let is_minified = text.len() > LONGEST_LINES * text.lines().count();
        match SourceMap::from_json_string(map).ok().filter(|it| it.get_sources().len() > 0) {
            Some(map) => script.follow(&map, base, text, is_minified),
            None => script.take_as_source(text, is_minified),
        }
        let seen: BTreeSet<Unit> = script.segments.iter().map(|(_, unit)| *unit).collect();
        let is_unseen = |at: &usize| !seen.contains(&Unit::Function(*at as u32));
        script.unseen = (0..script.functions.len()).filter(is_unseen).collect();
        script
    }

    fn take_as_source(&mut self, text: &str, is_minified: bool) {
        let file = addresses::file(&self.url);
        if matches!(addresses::extension(&file), None | Some("html" | "htm")) {
            let documents = addresses::documents(&self.url).into_iter();
            let documents = documents.filter(|_| addresses::is_web(&self.url));
            return self.files.extend(documents.map(|file| Site::of(Kind::Read, file)));
        }
        let is_plain = addresses::is_web(&self.url)
            && matches!(addresses::extension(&file), Some("js" | "mjs" | "cjs"));
        let source = self.add_source(file, Some(text), is_plain && !is_minified);
        if let Source::Parsed { functions, first } = source {
            let numbered = functions.all.iter().zip(first..);
            let segment =
                |(it, at): (&functions::Function, _)| Some((it.parameters?, Unit::Function(at)));
            self.segments.extend(numbered.filter_map(segment));
        }
    }

    fn follow(&mut self, map: &SourceMap, base: &str, text: &str, is_minified: bool) {
        let (text, root) = (Text::of(text), map.get_source_root().unwrap_or_default());
        let mut sources = Vec::new();
        for (name, id) in map.get_sources().map(Option::unwrap_or_default).zip(0..) {
            let content = map.get_source_content(id);
            // A query names a part of a file, or what a loader made of it.
            let has_lines =
                text.is_some() && !name.contains('?') && (content.is_some() || !is_minified);
            sources.push(self.add_source(addresses::source(name, root, base), content, has_lines));
        }
        let Some(text) = text else { return };
        self.length = text.length;
        let segment = |token: oxc_sourcemap::Token| {
            let (line, column) = (token.get_src_line(), token.get_src_col());
            let unit = match sources.get(token.get_source_id()? as usize)? {
                Source::Parsed { functions, first } => Unit::Function(
                    first + functions.at(functions.text.offset(line, column)?)? as u32,
                ),
                Source::Lines { file } => Unit::Line { file: *file, line: line.checked_add(1)? },
                Source::Opaque => return None,
            };
            Some((text.offset(token.get_dst_line(), token.get_dst_col())?, unit))
        };
        self.segments.extend(map.get_tokens().filter_map(segment));
    }

    fn add_source(&mut self, file: String, content: Option<&str>, has_lines: bool) -> Source {
        if addresses::is_library(&file) || addresses::extension(&file).is_none() {
            return Source::Opaque;
        }
        let is_transformed = |content: &str| DEV_SERVER_SIGNS.iter().any(|it| content.contains(it));
        let source = match content {
            _ if !has_lines || Dialect::of(file.as_bytes()).is_none() => None,
            Some(content) if is_transformed(content) => None,
            Some(content) => Functions::of(&file, content.trim_start_matches('\u{feff}'))
                .map(|functions| Source::Parsed { functions, first: self.functions.len() as u32 }),
            None => Some(Source::Lines { file: self.files.len() as u32 }),
        };
        if let Some(Source::Parsed { functions, .. }) = &source {
            let lines = functions.all.iter().map(|it| it.lines.clone());
            self.functions
                .extend(lines.map(|lines| Site { lines, ..Site::of(Kind::Function, &file) }));
        }
        self.files.push(match source {
            Some(_) => Site {
                digest: content.map(|it| digest(it.as_bytes())),
                ..Site::of(Kind::Load, file)
            },
            None => Site::of(Kind::Whole, file),
        });
        source.unwrap_or(Source::Opaque)
    }

    /// The `function` sites for one take. V8 lists the functions that ran and those just inside them.
    pub fn ran(&self, ranges: &[Range<u32>], have_run: &[bool]) -> Vec<Site> {
        let nesting = Ranges::of(ranges);
        let mut own = vec![BTreeSet::new(); ranges.len()];
        let mut inner = own.clone();
        for (offset, unit) in self.segments.iter().filter(|_| !ranges.is_empty()) {
            let Some(at) = nesting.at(*offset) else { continue };
            if have_run[at] {
                own[at].insert(*unit);
            }
            if let (Unit::Line { .. }, Some(parent)) = (unit, nesting.parents[at]) {
                inner[parent].insert(*unit);
            }
        }
        let mut sites: Vec<Site> =
            self.unseen.iter().map(|at| self.functions[*at].clone()).collect();
        for ((own, inner), range) in own.iter().zip(&inner).zip(ranges) {
            let mut lines = BTreeMap::<u32, Vec<u32>>::new();
            for unit in own {
                match unit {
                    Unit::Function(at) => sites.push(self.functions[*at as usize].clone()),
                    Unit::Line { .. } if *range == (0..self.length) => {}
                    Unit::Line { file, line } => lines.entry(*file).or_default().push(*line),
                }
            }
            for (file, lines) in lines {
                let lines = unshared(lines, |line| inner.contains(&Unit::Line { file, line }));
                sites.push(Site {
                    lines,
                    ..Site::of(Kind::Function, &self.files[file as usize].file)
                });
            }
        }
        sites
    }

    /// About how many bytes it holds.
    pub fn weight(&self) -> usize {
        let sites = self.files.iter().chain(&self.functions);
        let sites: usize = sites.map(|site| 2 * size_of::<Site>() + site.file.len()).sum();
        size_of::<Self>() + self.url.len() + sites + size_of_val(&self.segments[..])
    }
}

/// A function's first and last lines may also be its neighbours'.
fn unshared(lines: Vec<u32>, is_inner: impl Fn(u32) -> bool) -> Vec<u32> {
    let middle = lines.get(1..lines.len() - 1).filter(|it| !it.is_empty()).unwrap_or(&lines);
    let own: Vec<u32> = middle.iter().copied().filter(|line| !is_inner(*line)).collect();
    if own.is_empty() { lines } else { own }
}

fn inline_map(text: &str) -> Option<String> {
    let is_comment = |line: &&str| line.trim().is_empty() || line.starts_with("//");
    let comments = text.lines().rev().take_while(is_comment).count();
    // The link may also end the last line of code.
    let mut last_lines = text.lines().rev().take(comments + 1);
    let link = last_lines.find_map(|line| line.rsplit_once("# sourceMappingURL=data:"))?.1;
    String::from_utf8(data_of_url(link.trim_end())?).ok()
}
