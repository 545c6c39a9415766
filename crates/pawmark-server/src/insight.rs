//! What `flaky`, `gaps` and their kin need to know of services.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use pawmark_fleet::{Judge, Ledger, Spot};
use pawmark_relay::otlp;
use pawmark_report::{Kind, Origin, Site};
use pawmark_source::Granularity;
use serde_json::json;

use crate::collector::Collector;
use crate::exchange::{self, Outcome};
use crate::history::{Repositories, Targets};
use crate::report_files::{self, Ending, holds_reports};
use crate::workspace::Workspace;

impl Collector {
    pub(crate) fn insight(&self) -> Outcome {
        self.with_judge(Targets::default(), |_, judge| {
            exchange::json(json!({ "traces": judge.traces(), "findings": judge.flaky() }))
        })
    }
}

/// The functions that ran, by a file of reports or a folder of them.
pub fn functions_in_reports(
    workspace: &dyn Workspace,
    path: &Path,
) -> Result<BTreeSet<Spot>, String> {
    let mut instances = BTreeMap::new();
    for file in files_in(path)? {
        read(&file, &mut instances)
            .map_err(|why| format!("cannot read {}: {why}", file.display()))?;
    }
    if instances.is_empty() {
        let fix = "make them with `pawmark service --export file --reports FOLDER`";
        return Err(format!("{} holds no reports; {fix}", path.display()));
    }
    let (settings, ledger) = (workspace.settings()?, Ledger::default());
    let repositories = Repositories::new(workspace.root(), &settings, Targets::default());
    let (judge, mut spots) =
        (Judge::new(&ledger, &repositories, Granularity::Function), BTreeSet::new());
    for Instance { origin, sites, reached } in instances.values() {
        pawmark_fleet::History::compare(&repositories, origin)?;
        let functions =
            reached.iter().filter_map(|it| sites.get(it)).filter(|it| it.kind == Kind::Function);
        spots.extend(
            functions.flat_map(|site| judge.spots(origin, site)).filter(|it| it.function.is_some()),
        );
    }
    Ok(spots)
}

#[derive(Default)]
struct Instance {
    origin: Origin,
    sites: BTreeMap<u32, Site>,
    reached: BTreeSet<u32>,
}

fn files_in(path: &Path) -> Result<Vec<PathBuf>, String> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries =
        fs::read_dir(path).map_err(|why| format!("cannot read {}: {why}", path.display()))?;
    Ok(entries.flatten().map(|entry| entry.path()).filter(|it| holds_reports(it)).collect())
}

fn read(path: &Path, instances: &mut BTreeMap<String, Instance>) -> Result<(), String> {
    let take = |logs: &otlp::Request| {
        for report in logs.reports() {
            let report = report?;
            let instance = instances.entry(report.instance).or_default();
            instance.origin = report.origin;
            instance.sites.extend(report.sites);
            instance.reached.extend(report.hits.into_iter().flat_map(|hits| hits.sites));
        }
        Ok(())
    };
    match report_files::read(path, &mut 0, take).map_err(|it| it.to_string())? {
        Ending::Refused(why) => Err(why),
        Ending::Whole | Ending::Partial => Ok(()),
    }
}
