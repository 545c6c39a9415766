//! One run of one test. Stored as JSON: give a new field a default.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_report::{Origin, Revision, SECOND, Site, Test, Time, Work};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    /// It says nothing of the test, whose earlier run still counts.
    Cancelled,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub setup: bool,
    pub began: Time,
}

/// What was reached in the test itself, and what in its set-up steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reached<What: Ord> {
    pub own: BTreeSet<What>,
    pub setup: BTreeSet<What>,
}

impl<What: Ord> Default for Reached<What> {
    fn default() -> Self {
        Self { own: BTreeSet::new(), setup: BTreeSet::new() }
    }
}

impl<What: Ord> Reached<What> {
    fn add(&mut self, is_setup: bool, sites: impl IntoIterator<Item = What>) {
        if is_setup { self.setup.extend(sites) } else { self.own.extend(sites) }
    }

    /// Each with whether only set-up reached it.
    pub fn all(&self) -> impl Iterator<Item = (&What, bool)> {
        let setup = self.setup.difference(&self.own).map(|it| (it, true));
        self.own.iter().map(|it| (it, false)).chain(setup)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Client {
    pub origin: Origin,
    pub sites: Reached<Site>,
    pub lost: Option<String>,
    pub has_ended: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub id: String,
    /// As it was described then.
    pub test: Test,
    /// A person ran it, so no file holds its steps.
    pub is_manual: bool,
    pub began: Time,
    pub ended: Option<Time>,
    pub verdict: Option<Verdict>,
    pub note: String,
    pub steps: Vec<Step>,
    /// The services that must report.
    pub(crate) expected: BTreeSet<String>,
    /// Some service saw its id in the baggage.
    pub(crate) is_tagged: bool,
    /// By instance.
    pub(crate) hits: BTreeMap<String, Reached<u32>>,
    pub(crate) clients: BTreeMap<String, Client>,
}

impl Run {
    pub fn new(id: String, test: Test, is_manual: bool, clients: &[String], began: Time) -> Self {
        let clients = clients.iter().map(|name| (name.clone(), Client::default())).collect();
        Self { id, test, is_manual, began, clients, ..Self::default() }
    }

    pub fn seconds(&self) -> Option<f64> {
        Some((self.ended? - self.began) as f64 / SECOND as f64)
    }

    pub fn is_tagged(&self) -> bool {
        self.is_tagged
    }

    pub fn knows_revision_of(&self, client: &str) -> bool {
        self.clients.get(client).is_some_and(|it| it.origin.revision != Revision::default())
    }

    /// `origin` counts with the client's first upload.
    pub fn add_work(&mut self, work: Work, origin: Origin) {
        let is_setup = self.steps.last().is_some_and(|step| step.setup) && self.ended.is_none();
        let is_known = self.knows_revision_of(&work.client);
        let client = self.clients.entry(work.client).or_default();
        if !is_known {
            client.origin = origin;
        }
        client.sites.add(is_setup, work.sites);
        client.lost = client.lost.take().or(work.lost);
        client.has_ended |= work.last;
    }

    pub(crate) fn add_hits(&mut self, instance: &str, sites: &[u32], time: Time) {
        let step = self.steps.iter().rev().find(|step| step.began <= time);
        let is_setup = step.is_some_and(|step| step.setup);
        self.hits.entry(instance.into()).or_default().add(is_setup, sites.iter().copied());
    }

    pub(crate) fn end(&self) -> Time {
        self.ended.unwrap_or(Time::MAX)
    }

    pub(crate) fn overlaps(&self, from: Time, to: Time) -> bool {
        self.began <= to && from <= self.end()
    }
}
