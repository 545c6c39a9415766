//! Why a test would run, and which tests depend on a path.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};
use pawmark_core::input::Key;
use pawmark_core::path::{StoredPath, beneath};
use pawmark_core::selection::{Decision, Reason};
use pawmark_engine::inspect::{Records, trail};
use pawmark_engine::invocation::as_text;
use pawmark_engine::places::Places;
use pawmark_engine::plan::Plan;
use pawmark_engine::project::Project;
use pawmark_system::paths::as_bytes;
use pawmark_world::Ignored;
use serde::Serialize;

use crate::naming::{distinct_tests, is_meant};

#[derive(Serialize)]
pub struct Verdict<'plan> {
    pub name: &'plan str,
    pub runs: bool,
    pub code: Option<&'static str>,
    pub reason: Option<String>,
}

impl<'plan> Verdict<'plan> {
    pub fn new(name: &'plan str, decision: &Decision) -> Self {
        let reason = decision.reason.as_ref();
        let (code, text) = (reason.map(|it| it.code()), reason.map(|it| it.to_string()));
        Self { name, runs: reason.is_some(), code, reason: text }
    }
}

#[derive(Serialize)]
pub struct Explanation<'plan> {
    #[serde(flatten)]
    pub verdict: Verdict<'plan>,
    /// The input in question.
    pub input: Option<String>,
    /// The scopes that lead from the test to that input.
    pub through: Vec<String>,
    /// How many inputs its footprint has.
    pub inputs: usize,
}

#[derive(Serialize)]
pub struct Answer<'plan> {
    pub path: Option<String>,
    pub tests: Vec<Explanation<'plan>>,
}

/// The subject is a test, or else a path.
pub fn answer<'plan>(
    project: &Project,
    records: &mut Records,
    plans: &'plan [Plan],
    subject: &OsStr,
) -> Result<Answer<'plan>> {
    let known = distinct_tests(plans);
    let (wanted, is_path) = (as_text(subject), Path::new(subject).symlink_metadata().is_ok());
    let mut named: Vec<_> = known.iter().filter(|(name, _)| *name == wanted).collect();
    if named.is_empty() && !is_path {
        named = known.iter().filter(|(name, _)| is_meant(&wanted, name)).collect();
    }
    if !named.is_empty() {
        let explained = named.iter().map(|(name, decision)| explain(records, name, decision));
        return Ok(Answer { path: None, tests: explained.collect::<Result<_>>()? });
    }

    let target = Target::new(project, Path::new(subject));
    let (mut dependants, mut places) = (Vec::new(), Places::new(project, plans));
    for (name, decision) in &known {
        dependants.extend(target.dependant(records, &mut places, name, decision)?);
    }
    if dependants.is_empty() && !is_path {
        bail!(
            "no recorded test is called `{wanted}` or looked for such a path; `pawmark status --json` lists the tests"
        );
    }
    Ok(Answer { path: Some(target.paths[0].to_string()), tests: dependants })
}

fn explain<'plan>(
    records: &mut Records,
    name: &'plan str,
    decision: &Decision,
) -> Result<Explanation<'plan>> {
    let closure = decision.footprint.as_ref().map(|it| records.closure(it.scope)).transpose()?;
    let closure = closure.unwrap_or_default();
    let inputs: std::collections::HashSet<_> =
        closure.iter().flat_map(|it| &it.scope.inputs).collect();
    let (mut input, mut through) = (None, Vec::new());
    if let Some(Reason::Input { key, scope, .. }) = &decision.reason {
        input = Some(key.to_string());
        let position = closure.iter().position(|reached| reached.id == *scope);
        through = position.map(|position| trail(&closure, position)).unwrap_or_default();
    }
    Ok(Explanation { verdict: Verdict::new(name, decision), input, through, inputs: inputs.len() })
}

/// A path that the user asks about.
struct Target<'run> {
    project: &'run Project,
    absolute: PathBuf,
    /// The path itself, and where it leads if it is a link.
    paths: Vec<StoredPath>,
}

impl<'run> Target<'run> {
    fn new(project: &'run Project, given: &Path) -> Self {
        let mut absolute = project.folder.clone();
        for part in given.components() {
            absolute = absolute.canonicalize().unwrap_or(absolute);
            if part == Component::ParentDir { _ = absolute.pop() } else { absolute.push(part) }
        }
        let absolute: PathBuf = absolute.components().collect();
        let both = [absolute.clone()].into_iter().chain(absolute.canonicalize());
        let paths = both.map(|path| project.roots.store(&as_bytes(&path))).collect();
        Self { project, absolute, paths }
    }

    /// Whether a key is about the path or something in it.
    fn is_within(&self, key: &Key) -> bool {
        if let Key::Glob(glob) = key {
            let matches = Ignored::new(std::slice::from_ref(glob), &self.project.roots);
            return self.absolute.ancestors().any(|path| matches.contains(path));
        }
        key.path().is_some_and(|path| {
            let holds =
                |it: &StoredPath| it.rest.is_empty() || beneath(&it.rest, &path.rest).is_some();
            self.paths.iter().any(|target| target.root == path.root && holds(target))
        })
    }

    /// Whether the path is the source of a class, going by its name and its package.
    fn declares(&self, key: &Key) -> bool {
        let Key::Class(class, _) = key else { return false };
        let outermost = class.split('$').next().unwrap_or(class);
        let file = outermost.strip_suffix("Kt").unwrap_or(outermost);
        ["java", "kt"].iter().any(|ending| self.absolute.ends_with(format!("{file}.{ending}")))
    }

    /// Whether a key is a listing in which the path would appear.
    fn is_listed_by(&self, key: &Key) -> bool {
        let (Key::Listing(folder, pattern), Some(parent)) = (key, self.absolute.parent()) else {
            return false;
        };
        let name = self.absolute.file_name().unwrap_or_default().as_encoded_bytes();
        *folder == self.project.roots.store(&as_bytes(parent))
            && pattern.as_ref().is_none_or(|pattern| pattern.matches(name))
    }

    fn dependant<'plan>(
        &self,
        records: &mut Records,
        places: &mut Places,
        name: &'plan str,
        decision: &Decision,
    ) -> Result<Option<Explanation<'plan>>> {
        let Some(footprint) = &decision.footprint else { return Ok(None) };
        let closure = records.closure(footprint.scope)?;
        let (mut within, mut listed, mut inputs) = (None, None, std::collections::HashSet::new());
        for (position, reached) in closure.iter().enumerate() {
            for id in reached.scope.inputs.iter().filter(|id| inputs.insert(**id)) {
                let input = records.input(*id)?;
                let place = places.find(name, &input.key).map(Key::Content);
                let is_it = self.is_within(place.as_ref().unwrap_or(&input.key))
                    || self.declares(&input.key);
                if within.is_none() && is_it && !input.is_safeguard() {
                    within = Some((position, input));
                } else if within.is_none() && listed.is_none() && self.is_listed_by(&input.key) {
                    listed = Some((position, input));
                }
            }
        }
        Ok(within.or(listed).map(|(position, input)| Explanation {
            verdict: Verdict::new(name, decision),
            input: Some(input.key.to_string()),
            through: trail(&closure, position),
            inputs: inputs.len(),
        }))
    }
}
