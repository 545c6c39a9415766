//! What a tester can ask of the collector.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail};
use pawmark_core::text::matches_any;
use serde_json::{Value, json};

use crate::answers::{items, text};
use crate::link::Link;

const MAX_LIST_BYTES: u64 = pawmark_lists::MAX_FILE_BYTES as u64;

/// The route of something in the run that is under way.
pub fn route_in_run(link: &Link, test: Option<&str>, rest: &str) -> anyhow::Result<String> {
    let answer: Value = link.get("/api/runs")?;
    let is_meant = |run: &&Value| test.is_none_or(|test| run["test"] == test);
    let runs: Vec<&Value> = items(&answer, "runs").iter().filter(is_meant).collect();
    match runs[..] {
        [] => bail!("no such test is under way; start one with `pawmark manual start TEST`"),
        [first, ..] if runs.iter().all(|run| run["test"] == first["test"]) => {
            Ok(Link::route(first, rest))
        }
        _ => {
            let names: Vec<&str> = runs.iter().map(|run| text(run, "test")).collect();
            bail!("several tests are under way; give one with --test: {}", names.join(", "))
        }
    }
}

pub fn start(link: &Link, test: &str, browser: Option<String>) -> anyhow::Result<Value> {
    link.address()?;
    link.post("/api/runs", json!({ "test": test, "manual": true, "browser": browser }))
}

pub fn footprint(link: &Link, name: &str) -> anyhow::Result<Value> {
    let answer: Value = link.get("/api/tests")?;
    match items(&answer, "tests").iter().find(|test| test["name"] == name).map(|test| &test["last"])
    {
        None => bail!("no test is called {name}; see `pawmark manual list`"),
        Some(Value::Null) => bail!("{name} has never run"),
        Some(run) => link.get(&Link::route(run, "/footprint")),
    }
}

pub fn import(link: &Link, path: &Path) -> anyhow::Result<Value> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_LIST_BYTES + 1).read_to_end(&mut bytes));
    if read.with_context(|| format!("cannot read {}", path.display()))? as u64 > MAX_LIST_BYTES {
        bail!("{} is over the limit of {} MiB", path.display(), MAX_LIST_BYTES >> 20);
    }
    let answer =
        link.send("/api/import", Some(bytes)).with_context(|| path.display().to_string())?;
    Ok(serde_json::from_slice(&answer)?)
}

pub fn prune(link: &Link, patterns: &[String]) -> anyhow::Result<Value> {
    let answer: Value = link.get("/api/pruning")?;
    let is_accepted = |it: &&Value| {
        matches_any(patterns, &format!("{}::{}", text(it, "file"), text(it, "function")))
    };
    let rules: Vec<&Value> = items(&answer, "proposals").iter().filter(is_accepted).collect();
    match (&rules[..], patterns) {
        ([], []) => Ok(answer),
        ([], [all]) if all == "*" => Ok(answer),
        ([], _) => bail!("no proposal matches; `pawmark manual prune` lists them"),
        _ => link.post("/api/pruning", json!({ "rules": rules })),
    }
}
