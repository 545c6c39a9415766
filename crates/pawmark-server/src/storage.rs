//! Keeps the ledger on disk.

use std::collections::BTreeMap;
use std::path::Path;

use pawmark_fleet::{Changed, Ledger};
use pawmark_store::{Documents, Error};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::collector::Collector;
use crate::lock;

const TESTS: &str = "tests";
const SERVICES: &str = "services";
const INSTANCE: &str = "instance";
const RUN: &str = "run";

pub fn load(records: &Path) -> Result<(Documents, Ledger), String> {
    let load = || {
        let documents = Documents::open(records)?;
        let ledger = Ledger {
            tests: read(&documents, TESTS)?.into_values().next().unwrap_or_default(),
            services: read(&documents, SERVICES)?.into_values().next().unwrap_or_default(),
            instances: read(&documents, INSTANCE)?,
            runs: read(&documents, RUN)?,
            changed: Changed::default(),
        };
        Ok((documents, ledger))
    };
    let path = records.join(Documents::FILE_NAME);
    load().map_err(|error| match error {
        Error::Damaged => {
            format!("{} is damaged; restore it, or move it away to record anew", path.display())
        }
        other => format!("cannot open {}: {other}", path.display()),
    })
}

fn read<T: DeserializeOwned>(
    documents: &Documents,
    kind: &str,
) -> Result<BTreeMap<String, T>, Error> {
    let parse = |(id, body): (String, Vec<u8>)| {
        Ok((id, serde_json::from_slice(&body).or(Err(Error::Damaged))?))
    };
    documents.all(kind)?.into_iter().map(parse).collect()
}

fn body(value: Option<&impl Serialize>) -> Option<Vec<u8>> {
    value.map(|value| serde_json::to_vec(value).expect("stored types are JSON"))
}

impl Collector {
    pub(crate) fn save(&self) -> Result<(), String> {
        let (mut documents, mut ledger) = (lock(&self.documents), lock(&self.ledger));
        let changed = std::mem::take(&mut ledger.changed);
        let mut rows = Vec::new();
        if changed.lists {
            rows.push((TESTS, String::new(), body(Some(&ledger.tests))));
            rows.push((SERVICES, String::new(), body(Some(&ledger.services))));
        }
        rows.extend(
            changed
                .instances
                .iter()
                .map(|id| (INSTANCE, id.clone(), body(ledger.instances.get(id)))),
        );
        rows.extend(changed.runs.iter().map(|id| (RUN, id.clone(), body(ledger.runs.get(id)))));
        drop(ledger);
        if rows.is_empty() {
            return Ok(());
        }
        documents.save(&rows).map_err(|error| {
            let unsaved = &mut lock(&self.ledger).changed;
            unsaved.lists |= changed.lists;
            unsaved.instances.extend(changed.instances);
            unsaved.runs.extend(changed.runs);
            format!("cannot save in {}: {error}", self.workspace.records().display())
        })
    }
}
