//! What a relay or a client tells the collector.

use serde::{Deserialize, Serialize};

use crate::{Hits, Site, Time};

/// The sources that a service or a client was made from.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    /// A commit, a tag, or a tree with uncommitted changes. Empty if it is not known.
    pub id: String,
    /// The commit that such a tree is based on.
    pub base: Option<String>,
    /// Where the checkout lies, on the machine that ran it.
    pub checkout: Option<String>,
    /// The folder in the repository that holds its sources. Empty for the root.
    pub folder: String,
}

/// One process of a service, with its forks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub service: String,
    pub runtime: String,
    pub revision: Revision,
    /// The same wherever the same paths lead to the same files.
    pub machine: String,
    /// Its functions count by their classes.
    pub by_class: bool,
    /// It holds its reports until it ends, so its silence says nothing.
    pub holds_reports: bool,
    pub started: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub instance: String,
    pub origin: Origin,
    /// Counts an instance's reports from zero. A heartbeat bears the number of the next.
    pub number: u64,
    /// It has nothing to say but `until`.
    pub is_heartbeat: bool,
    /// With those before it, this report has all hits up to this time.
    pub until: Time,
    /// When its start-up ended.
    pub ready: Option<Time>,
    pub has_baggage: bool,
    /// The new sites, each with its number in the instance.
    pub sites: Vec<(u32, Site)>,
    pub hits: Vec<Hits<u32>>,
    /// Why hits are missing, from now on.
    pub lost: Option<String>,
    /// Stretches in which a process died before it could report.
    pub gaps: Vec<(Time, Time)>,
    pub has_ended: bool,
}

/// What a client did for one run of a test, since its last upload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Work {
    pub client: String,
    /// The working tree, if it is missing.
    pub revision: Option<Revision>,
    pub sites: Vec<Site>,
    /// Why something is missing.
    pub lost: Option<String>,
    /// Nothing more will come.
    pub last: bool,
}
