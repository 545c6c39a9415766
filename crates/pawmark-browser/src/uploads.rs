//! The body of `POST /api/runs/ID/coverage`, and the scripts that earlier ones have brought.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use pawmark_report::{Kind, Revision, Site, Work};
use serde::Deserialize;

use crate::script::Script;
use crate::{CLIENT, addresses, lock};

const MAX_REMEMBERED_BYTES: usize = 128 << 20;
const MAX_DIGEST_BYTES: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Upload {
    pub scripts: Vec<Content>,
    pub coverage: Vec<Coverage>,
    pub requests: Vec<Request>,
    pub revision: Option<Revision>,
    pub lost: Option<String>,
    pub last: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Content {
    pub digest: String,
    pub url: String,
    pub text: String,
    pub map: Option<String>,
    pub map_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Coverage {
    pub digest: String,
    pub functions: Vec<FunctionCoverage>,
    /// Some of its coverage may be missing.
    #[serde(default)]
    pub whole: bool,
}

/// As V8 gives it. The first range is the function's own, and any others are its blocks'.
#[derive(Deserialize)]
pub struct FunctionCoverage {
    pub ranges: Vec<CoverageRange>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CoverageRange {
    start_offset: u32,
    end_offset: u32,
    pub count: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub url: String,
    /// A `Network.ResourceType` of the DevTools protocol.
    #[serde(default, rename = "type")]
    pub kind: String,
}

#[derive(Default)]
struct Memory {
    /// By digest, with the turn of its last use and its weight.
    scripts: BTreeMap<String, (Arc<Script>, u64, usize)>,
    turn: u64,
}

/// Maps the coverage that drivers upload, and remembers the scripts that they have sent.
#[derive(Default)]
pub struct Uploads(Mutex<Memory>);

impl Memory {
    fn get(&mut self, digest: &str) -> Option<Arc<Script>> {
        let (script, used, _) = self.scripts.get_mut(digest)?;
        self.turn += 1;
        *used = self.turn;
        Some(script.clone())
    }

    fn add(&mut self, digest: String, script: Script) {
        self.turn += 1;
        let weight = script.weight() + digest.len();
        self.scripts.insert(digest, (Arc::new(script), self.turn, weight));
    }

    fn trim(&mut self, limit: usize) {
        let mut uses: Vec<_> =
            self.scripts.values().map(|(_, used, weight)| (*used, *weight)).collect();
        uses.sort_unstable();
        let mut total = 0;
        let overflows = |(_, weight): &&(u64, usize)| {
            total += weight;
            total > limit
        };
        if let Some((dropped, _)) = uses.iter().rev().find(overflows) {
            self.scripts.retain(|_, (_, used, _)| *used > *dropped);
        }
    }
}

impl Uploads {
    /// Takes the body of `POST /api/runs/ID/coverage`, and gives the work with the JSON to answer.
    pub fn take(&self, body: &[u8]) -> Result<(Work, String), String> {
        let upload: Upload = serde_json::from_slice(body).map_err(|error| {
            format!("the body is not the JSON of a browser's coverage: {error}")
        })?;
        if upload.scripts.iter().any(|it| it.digest.len() > MAX_DIGEST_BYTES) {
            return Err(format!("a script's digest may have up to {MAX_DIGEST_BYTES} bytes"));
        }
        let (work, missing) = self.map(upload);
        Ok((work, serde_json::json!({ "missing": missing }).to_string()))
    }

    /// With the digests of the scripts that it lacks. If there are any, nothing counts yet.
    pub(crate) fn map(&self, upload: Upload) -> (Work, BTreeSet<String>) {
        let Upload { scripts, coverage, requests, revision, lost, last } = upload;
        let has_new = !scripts.is_empty();
        for Content { digest, url, text, map, map_url } in scripts {
            let map = map.as_deref().map(|map| (map_url.as_deref().unwrap_or(&url), map));
            let script = Script::new(&url, &text, map);
            lock(&self.0).add(digest, script);
        }
        let (mut memory, mut found, mut missing) = (lock(&self.0), Vec::new(), BTreeSet::new());
        for entry in &coverage {
            match memory.get(&entry.digest) {
                Some(script) => found.push((script, entry)),
                None => _ = missing.insert(entry.digest.clone()),
            }
        }
        if has_new {
            memory.trim(MAX_REMEMBERED_BYTES);
        }
        drop(memory);
        let work = Work { client: CLIENT.into(), revision, lost, ..Work::default() };
        if !missing.is_empty() {
            return (work, missing);
        }
        (
            Work { sites: sites(&found, &requests, last).into_iter().collect(), last, ..work },
            missing,
        )
    }
}

fn sites(
    found: &[(Arc<Script>, &Coverage)],
    requests: &[Request],
    is_last: bool,
) -> BTreeSet<Site> {
    let documents = requests.iter().filter(|it| it.kind == "Document");
    let hosts: BTreeSet<&str> = documents.filter_map(|it| addresses::host(&it.url)).collect();
    let is_own = |url| hosts.is_empty() || addresses::host(url).is_none_or(|it| hosts.contains(it));
    let mut sites = BTreeSet::new();
    for (script, coverage) in found {
        // A stranger's `index.js` is not the project's, whose digest would never be the same.
        if coverage.whole || !is_own(&script.url) {
            let whole = |it: &Site| {
                Site::of(if it.kind == Kind::Read { it.kind } else { Kind::Whole }, &it.file)
            };
            sites.extend(script.files.iter().map(whole));
            continue;
        }
        let functions = coverage.functions.iter().filter_map(|it| it.ranges.first());
        let (ranges, have_run): (Vec<_>, Vec<_>) =
            functions.map(|it| (it.start_offset..it.end_offset, it.count > 0)).unzip();
        sites.extend(script.files.iter().cloned().chain(script.ran(&ranges, &have_run)));
    }
    let scripts: BTreeSet<String> = found.iter().map(|(it, _)| addresses::file(&it.url)).collect();
    for Request { url, kind } in
        requests.iter().filter(|it| addresses::is_web(&it.url) && is_own(&it.url))
    {
        let file = addresses::file(url);
        let files = match addresses::extension(&file) {
            _ if kind == "Document" => addresses::documents(url),
            None | Some("map") => continue,
            // One that never runs may have failed to parse, but until the end it may yet run.
            Some(it) if kind == "Script" || matches!(it, "js" | "mjs") => {
                Vec::from_iter((is_last && !scripts.contains(&file)).then_some(file))
            }
            Some(_) => vec![file],
        };
        let files = files.into_iter().filter(|file| !addresses::is_library(file));
        sites.extend(files.map(|file| Site::of(Kind::Read, file)));
    }
    sites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgets_what_was_used_longest_ago() {
        let mut memory = Memory::default();
        for digest in ["a", "b", "c"] {
            memory.add(digest.into(), Script::default());
        }
        memory.get("a");
        memory.trim(2 * memory.scripts["a"].2);
        assert_eq!(Vec::from_iter(memory.scripts.keys()), ["a", "c"]);
    }
}
