//! What a report tells.

use std::fs;

use anyhow::Result;
use pawmark_core::path::{Root, StoredPath};
use pawmark_engine::journal::{self, Entry};
use pawmark_engine::project::Project;
use pawmark_insight::cost;
use pawmark_insight::flaky::Findings;
use pawmark_insight::suite::Item;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::gaps::{self, Found, Options};
use crate::gather::{Gathered, gather};
use crate::knowledge::Knowledge;

const RECENT_RUNS: usize = 30;

#[derive(Serialize)]
pub struct Overview {
    project: String,
    /// Newest first.
    pub runs: Vec<Entry>,
    #[serde(flatten)]
    pub findings: Findings,
    pub gaps: Option<Found>,
    /// Why there are none.
    gaps_error: Option<String>,
}

#[derive(Serialize)]
struct File {
    path: String,
    /// Missing for a file that is not the project's own.
    bytes: Option<u64>,
    /// The test time that an edit costs. For a file with functions, the mean of theirs.
    seconds: f64,
}

/// All but the overview is for the page, in few bytes.
#[derive(Serialize)]
pub struct Page<'run> {
    #[serde(flatten)]
    overview: &'run Overview,
    files: Vec<File>,
    /// Each as a file's position and any function.
    items: Vec<(usize, Option<&'run str>)>,
    /// Each as whether it is inherited, its items and its bases.
    nodes: Vec<(u8, &'run [u32], &'run [u32])>,
    /// Each as its name, its seconds and its node.
    tests: Vec<(&'run str, f32, u32)>,
}

pub fn overview(project: &Project, since: Option<String>) -> Result<(Overview, Gathered)> {
    let mut knowledge = Knowledge::load(project)?;
    let gathered = gather(&mut knowledge)?;
    let wanted = Options { since, ..Options::default() };
    let (gaps, gaps_error) = match gaps::find(&mut knowledge, &gathered, &wanted) {
        Err(error) if wanted.since.is_none() => (None, Some(format!("{error:#}"))),
        found => (Some(found?), None),
    };
    let overview = Overview {
        project: project.root.file_name().unwrap_or_default().to_string_lossy().into(),
        runs: journal::read(project).into_iter().take(RECENT_RUNS).collect(),
        findings: knowledge.findings(&knowledge.histories()?),
        gaps,
        gaps_error,
    };
    Ok((overview, gathered))
}

pub fn page<'run>(
    project: &Project,
    overview: &'run Overview,
    gathered: &'run Gathered,
) -> Page<'run> {
    let Gathered { suite, originals, .. } = gathered;
    let untouched = originals.paths.iter().map(|path| Item {
        file: StoredPath { root: Root::Project, rest: path.clone().into() },
        function: None,
    });
    let (mut files, mut positions) = (Vec::new(), FxHashMap::default());
    for item in suite.items.iter().cloned().chain(untouched) {
        positions.entry(item.file.clone()).or_insert_with(|| {
            let path = item.file.to_string();
            let is_listed =
                originals.paths.is_empty() || originals.paths.binary_search(&path).is_ok();
            let size = || fs::metadata(project.root.join(&path)).ok().map(|it| it.len());
            files.push(File {
                bytes: (item.is_own() && is_listed).then(size).flatten(),
                path,
                seconds: 0.0,
            });
            files.len() - 1
        });
    }
    let mut functions = vec![(0.0, 0.0); files.len()];
    for (item, cost) in suite.items.iter().zip(cost::of_items(suite)) {
        let position = positions[&item.file];
        let (sum, count) = &mut functions[position];
        if item.function.is_some() {
            (*sum, *count) = (*sum + cost, *count + 1.0);
        }
        files[position].seconds = if *count > 0.0 { *sum / *count } else { cost };
    }
    Page {
        overview,
        files,
        items: suite.items.iter().map(|it| (positions[&it.file], it.function.as_deref())).collect(),
        nodes: suite
            .nodes
            .iter()
            .map(|it| (it.is_inherited.into(), &it.items[..], &it.bases[..]))
            .collect(),
        tests: suite
            .tests
            .iter()
            .map(|it| (it.name.as_str(), it.seconds as f32, it.node))
            .collect(),
    }
}
