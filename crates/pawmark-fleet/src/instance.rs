//! All that is known of one process of a service. Stored as JSON: give a new field a default.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_report::{Origin, Report, Site, Time};
use serde::{Deserialize, Serialize};

/// Sites, each with when it was first reached.
pub type Firsts = BTreeMap<u32, Time>;

/// Work whose results may serve later tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    pub sites: Firsts,
    /// The runs for which it called other services, and so may have kept their answers.
    pub callers: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Instance {
    pub origin: Origin,
    pub ready: Option<Time>,
    pub has_baggage: bool,
    pub sites: BTreeMap<u32, Site>,
    pub(crate) reached: Firsts,
    /// Its start-up, and what it did between tests.
    pub(crate) outside: Firsts,
    pub(crate) lasting: Kept,
    pub(crate) keepers: BTreeMap<u32, Kept>,
    /// The number of the first report that has not come.
    next: u64,
    /// The reports after that one, each with its `until`.
    early: BTreeMap<u64, Time>,
    /// How many reports it is known to have made.
    made: u64,
    /// All its hits up to this time are here.
    pub(crate) until: Time,
    /// The latest time at which it is known to have lived.
    pub heard: Time,
    pub has_ended: bool,
    /// The user has said that it is gone.
    pub(crate) is_forgotten: bool,
    /// Since when hits may be missing, and why.
    pub(crate) lost: Option<(Time, String)>,
    pub(crate) gaps: Vec<(Time, Time)>,
}

impl Instance {
    /// Takes all but the hits. Returns whether those are new.
    pub(crate) fn hear(&mut self, report: &Report) -> bool {
        let number = report.number;
        let is_new =
            !report.is_heartbeat && number >= self.next && !self.early.contains_key(&number);
        if report.until >= self.heard {
            self.origin = report.origin.clone();
        }
        self.is_forgotten &= report.until <= self.heard;
        self.heard = self.heard.max(report.until);
        self.made = self.made.max(number.saturating_add((!report.is_heartbeat).into()));
        self.ready = self.ready.or(report.ready);
        self.has_baggage |= report.has_baggage;
        if is_new {
            self.sites.extend(report.sites.iter().cloned());
            self.gaps.extend(&report.gaps);
            self.has_ended |= report.has_ended;
            if let Some(why) = &report.lost {
                self.lost.get_or_insert_with(|| (self.until, why.clone()));
            }
            self.early.insert(number, report.until);
        } else if report.is_heartbeat && number <= self.next {
            self.until = self.until.max(report.until);
        }
        while let Some(until) = self.early.remove(&self.next) {
            (self.next, self.until) = (self.next + 1, self.until.max(until));
        }
        is_new
    }

    pub(crate) fn lacks_reports(&self) -> bool {
        self.made > self.next
    }

    /// Whether it has told all that it did up to a time.
    pub(crate) fn has_told(&self, time: Time) -> bool {
        self.until >= time || self.has_ended && !self.lacks_reports()
    }

    pub(crate) fn callers(&self) -> impl Iterator<Item = &String> {
        self.keepers.values().chain([&self.lasting]).flat_map(|kept| &kept.callers)
    }
}

pub fn note(firsts: &mut Firsts, sites: &[u32], time: Time) {
    for site in sites {
        firsts.entry(*site).and_modify(|first| *first = time.min(*first)).or_insert(time);
    }
}

pub fn before(firsts: &Firsts, time: Time) -> impl Iterator<Item = u32> {
    firsts.iter().filter(move |(_, first)| **first <= time).map(|(site, _)| *site)
}
