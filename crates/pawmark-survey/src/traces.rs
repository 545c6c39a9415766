//! Each test with its files, from the records or from ProST's logs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use pawmark_core::classes::{Part, dotted};
use pawmark_core::code::Unit;
use pawmark_core::footprint::ScopeKind;
use pawmark_core::input::{Key, State};
use pawmark_core::path::{Root, StoredPath, normalised};
use pawmark_core::prost::{self, SpawnOrder, TestingLog, TracingLog};
use pawmark_core::text;
use pawmark_engine::inspect::{Reached, Records};
use pawmark_engine::places::Places;
use pawmark_engine::project::Project;
use pawmark_engine::say;
use pawmark_system::paths::as_bytes;
use serde::Serialize;

use crate::naming::distinct_tests;

const MAX_LOG_BYTES: u64 = 2 << 30;

/// By test: each path, and whether it is a folder.
type Traces<'run> = BTreeMap<&'run str, BTreeMap<StoredPath, bool>>;

#[derive(Default, Serialize)]
struct Code {
    /// Each as `path::name`, or `class::name`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    functions: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    classes: BTreeSet<String>,
}

impl Code {
    fn add(&mut self, key: &Key) {
        match key {
            Key::Code(path, Unit::Function(name)) => {
                _ = self.functions.insert(format!("{path}::{name}"))
            }
            Key::Class(class, Part::Method(unit)) => {
                _ = self.functions.insert(format!("{}::{unit}", dotted(class)))
            }
            Key::Class(class, _) => _ = self.classes.insert(dotted(class)),
            Key::Resource(name) => self.classes.extend(name.strip_suffix(".class").map(dotted)),
            _ => {}
        }
    }
}

#[derive(Serialize)]
pub struct Trace {
    name: String,
    files: BTreeSet<String>,
    #[serde(flatten)]
    code: Code,
}

/// `filter` is the ProST paper's.
pub fn export(project: &Project, filter: bool, direct: bool) -> Result<Vec<Trace>> {
    let mut records = Records::open(project)?;
    let plans = records.plans(usize::MAX)?;
    let (mut traces, mut code) = (Traces::new(), BTreeMap::<_, Code>::new());
    let mut places = Places::new(project, &plans);
    for (name, decision) in distinct_tests(&plans) {
        let Some(footprint) = &decision.footprint else { continue };
        let files = traces.entry(name).or_default();
        let closure = records.closure(footprint.scope)?;
        let is_direct = |it: &&Reached| {
            it.via.is_none_or(|via| via == 0 && it.scope.kind == ScopeKind::Function)
        };
        let scopes = closure.iter().filter(|reached| !direct || is_direct(reached));
        for id in scopes.flat_map(|reached| &reached.scope.inputs) {
            let input = records.input(*id)?;
            let place = places.find(name, &input.key);
            let (path, is_folder) = match (&input.key, input.left.unwrap_or(input.state)) {
                _ if input.is_safeguard() => continue,
                (Key::Code(path, _), _) => (path, false),
                (_, State::Absent) => continue,
                _ if let Some(place) = &place => (place, false),
                (Key::Listing(path, None), _) => (path, true),
                (Key::Content(path) | Key::Kind(path), it) => {
                    (path, matches!(it, State::Folder { .. }))
                }
                _ => continue,
            };
            files.insert(path.clone(), is_folder);
            code.entry(name).or_default().add(&input.key);
        }
    }
    Ok(list(project, traces, code, filter))
}

pub fn import(
    project: &Project,
    [tracing_path, testing_path]: [&Path; 2],
    order: Option<SpawnOrder>,
    filter: bool,
) -> Result<Vec<Trace>> {
    let (first, second) = (read(tracing_path)?, read(testing_path)?);
    let blame = |path: &Path, line| {
        let is_swapped = TestingLog::parse(&first).is_ok_and(|log| !log.0.is_empty());
        let hint = if is_swapped { "; give the tracing log first" } else { "" };
        anyhow!("{}:{line}{hint}", path.display())
    };
    let tracing = TracingLog::parse(&first).map_err(|line| blame(tracing_path, line))?;
    let testing = TestingLog::parse(&second).map_err(|line| blame(testing_path, line))?;
    let opened = prost::replay(&tracing, &testing, order);
    if tracing.has_losses {
        say("the tracing log says that events were lost, so some files may be missing");
    }
    if opened.values().all(BTreeSet::is_empty) {
        say("no file was opened during a test; check that both logs use one clock and one unit");
    }
    // The logs may come from another machine, so links are not followed.
    let absolute: BTreeMap<&str, PathBuf> = opened
        .values()
        .flatten()
        .map(|path| (*path, normalised(&project.root.join(path))))
        .collect();
    let parents: HashSet<&Path> = absolute.values().flat_map(|it| it.ancestors().skip(1)).collect();
    let entry = |given: &&str| {
        let path = &absolute[given];
        let is_folder = given.ends_with('/') || parents.contains(path.as_path()) || path.is_dir();
        (project.roots.store(&as_bytes(path)), is_folder)
    };
    let traces = opened.iter().map(|(test, paths)| (*test, paths.iter().map(entry).collect()));
    Ok(list(project, traces.collect(), BTreeMap::new(), filter))
}

fn read(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(cannot_read)?;
    let too_large = || format!("{} is larger than the limit of 2 GiB", path.display());
    ensure!(file.metadata()?.len() <= MAX_LOG_BYTES, too_large());
    let mut bytes = Vec::new();
    file.take(MAX_LOG_BYTES + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
    ensure!(bytes.len() as u64 <= MAX_LOG_BYTES, too_large());
    Ok(text::from_bytes(&text::as_saved(&bytes)))
}

fn list(
    project: &Project,
    traces: Traces,
    mut code: BTreeMap<&str, Code>,
    filter: bool,
) -> Vec<Trace> {
    let spell = |path: &StoredPath| match project.roots.locate(path) {
        Some(absolute) if path.root != Root::Project => text::from_bytes(&absolute),
        _ => path.to_string(),
    };
    let trace = |(name, files): (&str, BTreeMap<StoredPath, bool>)| {
        let passes = |path, is_folder: &bool| !is_folder && prost::passes_filter(path);
        let kept = files.iter().filter(|(path, is_folder)| !filter || passes(path, is_folder));
        Trace {
            name: name.into(),
            files: kept.map(|(path, _)| spell(path)).collect(),
            code: code.remove(name).unwrap_or_default(),
        }
    };
    traces.into_iter().map(trace).collect()
}
