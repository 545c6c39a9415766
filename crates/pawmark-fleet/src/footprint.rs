//! All that a run reached, with what it inherits.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_report::{CALL, Kind, Origin, Site, Time};

use crate::instance::{Instance, Kept, before};
use crate::ledger::Ledger;
use crate::run::Run;

/// The closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Own,
    /// Only its set-up steps reached it.
    Setup,
    Inherited,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'ledger> {
    pub site: &'ledger Site,
    pub standing: Standing,
}

/// What one instance or client did.
#[derive(Debug)]
pub struct Part<'ledger> {
    pub origin: &'ledger Origin,
    pub is_client: bool,
    pub entries: Vec<Entry<'ledger>>,
    /// What the instance has ever opened for writing.
    pub written: BTreeSet<&'ledger str>,
}

#[derive(Debug)]
pub struct Footprint<'ledger> {
    pub parts: Vec<Part<'ledger>>,
}

/// Follows what is inherited until nothing is added.
struct Closure<'ledger> {
    ledger: &'ledger Ledger,
    end: Time,
    found: BTreeMap<&'ledger str, BTreeMap<u32, Standing>>,
    pending: Vec<(&'ledger str, u32)>,
    callers: BTreeSet<(&'ledger str, &'ledger str)>,
}

fn standing(is_setup: bool) -> Standing {
    if is_setup { Standing::Setup } else { Standing::Own }
}

impl Ledger {
    pub fn footprint<'ledger>(&'ledger self, run: &'ledger Run) -> Footprint<'ledger> {
        let (found, pending, callers) = Default::default();
        let mut closure = Closure { ledger: self, end: run.end(), found, pending, callers };
        for (id, reached) in &run.hits {
            closure.touch(id);
            reached.all().for_each(|(site, is_setup)| closure.add(id, *site, standing(is_setup)));
        }
        // Work outside tests that called out may have left its results in any service.
        let calls_out = self.during(run).any(|(_, it)| it.outside.contains_key(&CALL));
        for (id, instance) in self.during(run) {
            // A library may have served the test with no probe on the way.
            if calls_out || !(run.is_tagged && instance.has_baggage) {
                closure.touch(id);
            }
        }
        closure.finish();

        let service = |(id, sites): (&str, BTreeMap<u32, Standing>)| {
            let instance = self.instances.get(id)?;
            let entry =
                |(site, standing)| Some(Entry { site: instance.sites.get(&site)?, standing });
            let written = instance.sites.values().filter(|site| site.kind == Kind::Write);
            Some(Part {
                origin: &instance.origin,
                is_client: false,
                entries: sites.into_iter().filter_map(entry).collect(),
                written: written.map(|site| site.file.as_str()).collect(),
            })
        };
        let mut parts: Vec<Part> = closure.found.into_iter().filter_map(service).collect();
        for client in run.clients.values() {
            let entry = |(site, is_setup)| Entry { site, standing: standing(is_setup) };
            let entries = client.sites.all().map(entry).collect();
            let (origin, written) = (&client.origin, BTreeSet::new());
            parts.push(Part { origin, is_client: true, entries, written });
        }
        Footprint { parts }
    }
}

impl<'ledger> Closure<'ledger> {
    fn add(&mut self, id: &'ledger str, site: u32, standing: Standing) {
        let sites = self.found.entry(id).or_default();
        match sites.get_mut(&site) {
            Some(known) => *known = standing.min(*known),
            None => {
                sites.insert(site, standing);
                self.pending.push((id, site));
            }
        }
    }

    /// The test used this instance, and so rests on all that it may hold for anyone.
    fn touch(&mut self, id: &'ledger str) {
        let Some(instance) = self.ledger.instances.get(id) else { return };
        if self.found.contains_key(id) {
            return;
        }
        self.found.insert(id, BTreeMap::new());
        let stays = |site: &u32| {
            let kind = instance.sites.get(site).map(|it| it.kind);
            matches!(kind, Some(Kind::Load | Kind::Whole | Kind::Read))
        };
        let loaded = before(&instance.reached, self.end).filter(stays);
        for site in before(&instance.outside, self.end).chain(loaded) {
            self.add(id, site, Standing::Inherited);
        }
        self.inherit(id, &instance.lasting);
    }

    fn inherit(&mut self, id: &'ledger str, kept: &'ledger Kept) {
        before(&kept.sites, self.end).for_each(|site| self.add(id, site, Standing::Inherited));
        for caller in &kept.callers {
            let Some(run) = self.ledger.runs.get(caller).filter(|run| run.began <= self.end) else {
                continue;
            };
            if !self.callers.insert((id, caller)) {
                continue;
            }
            for (other, reached) in run.hits.iter().filter(|(other, _)| *other != id) {
                self.touch(other);
                reached.all().for_each(|(site, _)| self.add(other, *site, Standing::Inherited));
            }
        }
    }

    fn finish(&mut self) {
        while let Some((id, site)) = self.pending.pop() {
            let Some(instance) = self.ledger.instances.get(id) else { continue };
            if let Some(kept) = instance.keepers.get(&site) {
                self.inherit(id, kept);
            }
            for keeper in serving(instance, site, self.end) {
                self.add(id, keeper, Standing::Inherited);
            }
        }
    }
}

/// The keepers that have stored in a variable which a function reads.
fn serving(instance: &Instance, reader: u32, end: Time) -> Vec<u32> {
    let Some(reader) = instance.sites.get(&reader).filter(|it| !it.uses.is_empty()) else {
        return Vec::new();
    };
    let serves = |keeper: &Site| {
        keeper.file == reader.file && keeper.keeps.iter().any(|name| reader.uses.contains(name))
    };
    before(&instance.reached, end).filter(|it| instance.sites.get(it).is_some_and(serves)).collect()
}
