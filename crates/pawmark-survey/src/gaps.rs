//! Finds what no test has run or read.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use pawmark_client::workspace::functions_in_reports;
use pawmark_core::text;
use pawmark_insight::gaps::{Function, Uses};
use pawmark_insight::kinds;
use pawmark_source::{Family, Listed, Sources};
use serde::Serialize;

use crate::gather::Gathered;
use crate::knowledge::Knowledge;
use crate::revisions::Revisions;
use crate::uses::usage;

/// Besides those that services are built by.
const BUILD_FILES: &[&str] =
    &["*.cmake", "*.mk", "*.proto", "CMakeLists.txt", "Cargo.toml", "Makefile", "go.mod", "go.sum"];

#[derive(Default)]
pub struct Options {
    pub since: Option<String>,
    /// Patterns of files.
    pub exclude: Vec<String>,
    /// The reports of a production run.
    pub production: Option<PathBuf>,
}

#[derive(Default, Serialize)]
pub struct Found {
    pub since: String,
    pub changes: Vec<Gap>,
    /// Changed files that only a build has read, so that no test is seen to run them.
    pub built: Vec<String>,
    pub fixtures: Vec<String>,
    pub production: Vec<Gap>,
}

#[derive(Serialize)]
pub struct Gap {
    file: String,
    function: Option<String>,
    line: Option<u32>,
}

impl Gap {
    pub fn is_on_the_jvm(&self) -> bool {
        Family::of(&self.file) == Some(Family::Jvm)
    }

    fn of(file: &str, function: Option<&Function>) -> Self {
        let line = function.map(|it| *it.span.start());
        Self { file: file.into(), function: function.map(|it| it.name.clone()), line }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.function.as_ref().zip(self.line) {
            Some((function, line)) => write!(out, "{}:{line}  {function}", self.file),
            None => write!(out, "{}", self.file),
        }
    }
}

pub fn find(knowledge: &mut Knowledge, gathered: &Gathered, options: &Options) -> Result<Found> {
    let project = knowledge.project;
    let Revisions { since, old, new, mut changed } =
        Revisions::find(&project.root, options.since.as_deref())?;
    let ignored = project.config.ignored(&project.roots);
    let counts = |path: &String| {
        let is_ignored = project.root.join(path).ancestors().any(|it| ignored.contains(it));
        !(is_ignored
            || pawmark_fleet::is_paperwork(path)
            || kinds::is_installed(path)
            || kinds::is_scratch(path)
            || text::matches_any(&options.exclude, path))
    };
    changed.retain(counts);
    let live = options.production.as_ref().map(|path| functions_in_reports(project, path));
    let live = live.transpose()?.into_iter().flatten().filter_map(|spot| {
        Some((project.roots.store(spot.file.as_bytes()).to_string(), spot.function?))
    });
    let live: BTreeSet<(String, String)> = live.filter(|(path, _)| counts(path)).collect();
    let paths = changed.iter().chain(live.iter().map(|(path, _)| path)).cloned().collect();
    let usage = usage(knowledge, gathered, paths)?;

    let mut found = Found { since, ..Found::default() };
    for path in &changed {
        let gaps = in_changed_file(path, &usage.by_tests[path], &old, &new);
        if !gaps.is_empty() && is_for_the_build(path) && usage.by_commands.contains(path) {
            found.built.push(path.clone());
        } else {
            found.changes.extend(gaps);
        }
    }
    for (path, name) in &live {
        let all = functions(&new.list(path));
        let is_untested =
            |it: &&Function| it.name == *name && !usage.by_tests[path].has_ever_run(it, &all);
        found.production.extend(all.iter().filter(is_untested).map(|it| Gap::of(path, Some(it))));
    }
    let read: BTreeSet<String> =
        gathered.suite.items.iter().map(|item| item.file.to_string()).collect();
    let unread =
        gathered.originals.paths.iter().filter(|it| kinds::is_fixture(it) && !read.contains(*it));
    found.fixtures = unread.filter(|path| counts(path)).cloned().collect();
    Ok(found)
}

fn functions(listed: &[Listed]) -> Vec<Function> {
    listed.iter().map(|it| Function { name: it.name.clone(), span: it.span.clone() }).collect()
}

fn in_changed_file(path: &str, uses: &Uses, old: &Sources, new: &Sources) -> Vec<Gap> {
    let has_new_top = old.top_level(path) != new.top_level(path);
    let (old, new) = (&old.list(path), &new.list(path));
    let all = functions(new);
    let changed = all.iter().zip(new).filter(|(_, it)| !it.is_among(old));
    let gaps =
        changed.filter(|(it, _)| !uses.has_run(it, &all)).map(|(it, _)| Gap::of(path, Some(it)));
    match gaps.collect::<Vec<_>>() {
        none if none.is_empty()
            && !uses.has_used_the_file()
            && (has_new_top || !has_run_new_function(uses, old, new)) =>
        {
            vec![Gap::of(path, None)]
        }
        gaps => gaps,
    }
}

fn has_run_new_function(uses: &Uses, old: &[Listed], new: &[Listed]) -> bool {
    !uses.is_empty() && new.iter().any(|function| !function.is_among(old))
}

fn is_for_the_build(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    pawmark_fleet::is_build_file(path)
        || text::matches_any(BUILD_FILES, name)
        || kinds::is_code(path) && Family::of(path).is_none()
}
