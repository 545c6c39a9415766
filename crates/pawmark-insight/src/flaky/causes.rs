//! Weighs what the runs of a flaky test show.

use std::collections::BTreeSet;

use pawmark_core::footprint::{Footprint, Moment};
use pawmark_core::input::{Key, Unseen};
use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::{Inputs, Nearness, Sight};
use super::{Cause, Flaky, History, NAMED};

/// Linux draws the ports that it chooses from these, so two tests may get the same by chance.
const DRAWN_PORTS: std::ops::RangeInclusive<u16> = 32768..=60999;

/// What all tests did.
pub struct Neighbours<'run> {
    /// By run, in their order.
    runs: FxHashMap<i64, Vec<(&'run str, &'run Footprint)>>,
}

impl<'run> Neighbours<'run> {
    pub fn of(histories: &'run [History]) -> Self {
        let mut runs = FxHashMap::<_, Vec<(&str, &Footprint)>>::default();
        for History { test, footprints } in histories {
            footprints
                .iter()
                .for_each(|it| runs.entry(it.moment.run).or_default().push((test, it)));
        }
        runs.values_mut().for_each(|tests| tests.sort_by_key(|(_, it)| it.moment.test));
        Self { runs }
    }

    pub fn before(&self, moment: Moment) -> Vec<&'run str> {
        let tests = self.runs.get(&moment.run).into_iter().flatten();
        let mut names: Vec<&str> =
            tests.filter(|(_, it)| it.moment.precedes(moment)).map(|it| it.0).collect();
        names.dedup();
        names
    }

    fn who(&self, did: impl Fn(&Footprint) -> bool) -> BTreeSet<&'run str> {
        self.runs.values().flatten().filter(|(_, run)| did(run)).map(|it| it.0).collect()
    }
}

/// The runs of one test on the same inputs.
pub struct Evidence<'run> {
    pub history: &'run History,
    pub passes: Vec<&'run Inputs<'run>>,
    pub failures: Vec<&'run Inputs<'run>>,
    pub neighbours: &'run Neighbours<'run>,
}

type Finding<'run> = (Cause, String, Vec<&'run str>);

fn list(names: &[&str]) -> String {
    match names.len().saturating_sub(NAMED) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..NAMED].join(", ")),
    }
}

impl<'run> Evidence<'run> {
    /// The more a sign tells, the earlier it is looked for.
    pub fn weigh(&self) -> Flaky {
        let (cause, evidence, suspects) = (self.file())
            .or_else(|| self.port())
            .or_else(|| self.input(Nearness::Own))
            .or_else(|| self.peer())
            .or_else(|| self.input(Nearness::SetUp))
            .or_else(|| self.threads())
            .or_else(|| self.order())
            .unwrap_or_else(|| {
                let why = "its traces show no cause; look for clocks, chance and shared memory";
                (Cause::Unknown, why.into(), Vec::new())
            });
        Flaky {
            name: self.history.test.clone(),
            passes: self.passes.len(),
            failures: self.failures.len(),
            cause,
            evidence,
            suspects: suspects.into_iter().map(String::from).collect(),
        }
    }

    fn runs(&self) -> impl Iterator<Item = &'run Inputs<'run>> {
        self.failures.iter().chain(&self.passes).copied()
    }

    fn others(&self, did: impl Fn(&Footprint) -> bool) -> Vec<&'run str> {
        self.neighbours.who(did).into_iter().filter(|name| *name != self.history.test).collect()
    }

    fn file(&self) -> Option<Finding<'run>> {
        let shared = || self.runs().flat_map(|it| &it.run.conduct.shared);
        let in_one_run = shared().next().map(|(path, _)| {
            let writers = shared().filter(|it| it.0 == *path).map(|it| it.1.as_str());
            (path, writers.collect::<BTreeSet<_>>().into_iter().collect())
        });
        let left_behind = || {
            let paths = self.differing(Nearness::SetUp).into_iter().filter_map(Key::path);
            let writers = |path| (path, self.others(|run| run.writes.contains(path)));
            paths.map(writers).find(|(_, writers)| !writers.is_empty())
        };
        let (path, writers): (_, Vec<&str>) = in_one_run.or_else(left_behind)?;
        Some((Cause::File, format!("it uses {path}, which {} writes", list(&writers)), writers))
    }

    fn port(&self) -> Option<Finding<'run>> {
        let used = || self.runs().flat_map(|it| it.run.conduct.endpoints());
        let is_fixed = |endpoint: &String| {
            let port = endpoint.strip_prefix("port ").and_then(|port| port.parse().ok());
            let runs = self.runs().filter(|it| it.run.conduct.endpoints().any(|it| it == endpoint));
            port.is_none_or(|port| !DRAWN_PORTS.contains(&port)) || runs.count() > 1
        };
        let has_failed = |run: i64| self.failures.iter().any(|it| it.run.moment.run == run);
        let shared = used().find_map(|endpoint| {
            let is_fixed = is_fixed(endpoint);
            let binders = self.others(|run| {
                run.conduct.bound.contains(endpoint) && (is_fixed || has_failed(run.moment.run))
            });
            let why = format!("it uses {endpoint}, which {} binds", list(&binders));
            (!binders.is_empty()).then_some((Cause::Port, why, binders))
        });
        shared.or_else(|| {
            let is_bound_by = |runs: &[&Inputs], endpoint| {
                runs.iter().filter(|it| it.run.conduct.bound.contains(endpoint)).count()
            };
            let taken = used().find(|endpoint| {
                is_bound_by(&self.failures, endpoint) == 0
                    && is_bound_by(&self.passes, endpoint) == self.passes.len()
                    && is_fixed(endpoint)
            })?;
            let why = format!("it bound {taken} whenever it passed, and never when it failed");
            Some((Cause::Port, why, Vec::new()))
        })
    }

    fn peer(&self) -> Option<Finding<'run>> {
        let near =
            self.runs().flat_map(|it| &it.seen).filter(|it| it.1.nearness < Nearness::Inherited);
        let peers = near.filter_map(|(key, _)| match key {
            Key::Unseen(Unseen::Peer(peer)) => Some(peer.as_str()),
            _ => None,
        });
        let peers: Vec<&str> = peers.collect::<BTreeSet<_>>().into_iter().collect();
        let why = format!("it talks to {}, outside the traced processes", list(&peers));
        (!peers.is_empty()).then_some((Cause::Peer, why, Vec::new()))
    }

    /// The inputs that were never the same in a pass and a failure.
    fn differing(&self, within: Nearness) -> Vec<&'run Key> {
        let differs = |key: &Key, failure: &Inputs, sight: &Sight| {
            let own = failure.counterpart(key, sight).filter(|own| own.is_known());
            self.passes.iter().all(|pass| {
                let other = own.and_then(|own| pass.counterpart(key, own));
                own.zip(other).is_some_and(|(own, other)| !own.agrees_with(other))
            })
        };
        let seen = self.failures.iter().take(1).flat_map(|failure| &failure.seen);
        let mut keys: Vec<&Key> = seen
            .filter(|(_, sight)| sight.is_ambient && sight.nearness <= within)
            .filter(|(key, sight)| self.failures.iter().all(|it| differs(key, it, sight)))
            .map(|(key, _)| key)
            .collect();
        keys.sort();
        keys
    }

    fn input(&self, within: Nearness) -> Option<Finding<'run>> {
        let keys: Vec<String> = self.differing(within).iter().map(|key| key.to_string()).collect();
        let names: Vec<&str> = keys.iter().map(String::as_str).collect();
        let why = format!("its passes and its failures differ in {}", list(&names));
        (!keys.is_empty()).then_some((Cause::Input, why, Vec::new()))
    }

    fn threads(&self) -> Option<Finding<'run>> {
        let why = match self.runs().map(|it| it.run.conduct.threads).max()? {
            0 => return None,
            1 => "it starts a thread".into(),
            count => format!("it starts {count} threads"),
        };
        Some((Cause::Threads, why, Vec::new()))
    }

    fn order(&self) -> Option<Finding<'run>> {
        let is_alone =
            |pass: &Inputs| self.failures.iter().any(|it| it.run.moment == pass.run.moment);
        let passes: Vec<&Inputs> = self.passes.iter().copied().filter(|it| !is_alone(it)).collect();
        self.only_after("failed", &self.failures, &passes)
            .or_else(|| self.only_after("passed", &passes, &self.failures))
    }

    /// One pass and one failure would also differ in their forerunners by chance.
    fn only_after(
        &self,
        verb: &str,
        runs: &[&Inputs],
        others: &[&Inputs],
    ) -> Option<Finding<'run>> {
        let mut suspects = self.neighbours.before(runs.first()?.run.moment);
        for (runs, is_wanted) in [(runs, true), (others, false)] {
            for it in runs {
                let earlier = FxHashSet::from_iter(self.neighbours.before(it.run.moment));
                suspects.retain(|name| earlier.contains(name) == is_wanted);
            }
        }
        let is_repeated = self.failures.len() > 1 && self.passes.len() > 1;
        let why = format!("it {verb} only after {}", list(&suspects));
        let is_telling = !suspects.is_empty() && (is_repeated || suspects.len() <= NAMED);
        is_telling.then_some((Cause::Order, why, suspects))
    }
}
