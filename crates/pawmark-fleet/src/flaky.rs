//! The tests that both passed and failed on the same revisions.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_insight::flaky::{Cause, Failure, Findings, Flaky};
use pawmark_report::{Kind, Site};

use crate::ledger::Ledger;
use crate::reasons::Judge;
use crate::run::{Run, Verdict};

impl Ledger {
    /// By service and client.
    fn revisions<'run>(&'run self, run: &'run Run) -> BTreeSet<(&'run str, &'run str)> {
        let origins = self.during(run).map(|(_, it)| &it.origin);
        let origins = origins.chain(run.clients.values().map(|client| &client.origin));
        origins.map(|origin| (origin.service.as_str(), origin.revision.id.as_str())).collect()
    }

    fn are_alike(&self, one: &Run, other: &Run) -> bool {
        let revisions = self.revisions(one);
        let is_known = revisions.iter().all(|(service, id)| service.is_empty() || !id.is_empty());
        is_known && revisions == self.revisions(other) && one.test == other.test
    }

    /// By test, newest first.
    fn verdicts(&self) -> BTreeMap<&str, Vec<&Run>> {
        let mut tests = BTreeMap::<&str, Vec<&Run>>::new();
        let has_ended = |run: &&Run| matches!(run.verdict, Some(Verdict::Passed | Verdict::Failed));
        for run in self.runs.values().filter(has_ended) {
            tests.entry(&run.test.name).or_default().push(run);
        }
        tests.retain(|name, _| self.test(name).is_some());
        tests.values_mut().for_each(|runs| runs.sort_by_key(|run| -run.began));
        tests
    }

    /// For each test, the newest run with another verdict than its latest, where that tells something.
    pub(crate) fn contrasts(&self) -> Vec<&Run> {
        let tests = self.verdicts().into_values();
        let contrasts = tests.filter_map(|runs| {
            let other = runs.iter().find(|run| run.verdict != runs[0].verdict)?;
            (other.verdict == Some(Verdict::Passed) || self.are_alike(runs[0], other))
                .then_some(*other)
        });
        contrasts.collect()
    }

    fn files(&self, run: &Run, kind: Kind) -> BTreeSet<&str> {
        let mut sites: Vec<&Site> = Vec::new();
        for (instance, reached) in
            run.hits.iter().filter_map(|(id, it)| Some((self.instances.get(id)?, it)))
        {
            sites.extend(reached.all().filter_map(|(site, _)| instance.sites.get(site)));
        }
        sites.into_iter().filter(|site| site.kind == kind).map(|site| site.file.as_str()).collect()
    }

    fn cause(&self, failure: &Run) -> (Cause, String, Vec<String>) {
        let others = || self.runs.values().filter(|run| run.test.name != failure.test.name);
        let read = self.files(failure, Kind::Read);
        for other in others().filter(|run| run.began <= failure.end()) {
            if let Some(file) = self.files(other, Kind::Write).intersection(&read).next() {
                let name = other.test.name.clone();
                return (Cause::File, format!("it uses {file}, which {name} writes"), vec![name]);
            }
        }
        let beside = others().filter(|run| run.overlaps(failure.began, failure.end()));
        let beside: BTreeSet<String> = beside.map(|run| run.test.name.clone()).collect();
        match Vec::from_iter(beside) {
            none if none.is_empty() => (
                Cause::Unknown,
                "its traces show no cause; look at the services' data".into(),
                none,
            ),
            names => (Cause::Order, format!("it failed while {} ran", names.join(", ")), names),
        }
    }
}

impl Judge<'_> {
    pub fn flaky(&self) -> Findings {
        let (ledger, mut findings) = (self.ledger, Findings::default());
        for (name, runs) in ledger.verdicts() {
            let (passes, failures): (Vec<&Run>, Vec<&Run>) =
                runs.iter().partition(|run| run.verdict == Some(Verdict::Passed));
            let alike =
                |runs: &[&Run], to| runs.iter().filter(|run| ledger.are_alike(run, to)).count();
            if runs[0].verdict == Some(Verdict::Failed) {
                let since = |pass: &&Run| {
                    let reasons = self.reasons(pass, &ledger.footprint(pass)).ok()?;
                    let changes =
                        reasons.into_iter().map(|it| it.change.function.unwrap_or(it.change.path));
                    Some(Vec::from_iter(changes)).filter(|changes| !changes.is_empty())
                };
                let changed = (alike(&passes, runs[0]) > 0)
                    .then(Vec::new)
                    .or_else(|| passes.first().and_then(since));
                findings.failures.push(Failure { name: name.into(), changed });
            }
            if let Some(failure) = failures.iter().find(|failure| alike(&passes, failure) > 0) {
                let (cause, evidence, suspects) = ledger.cause(failure);
                let (passes, failures) = (alike(&passes, failure), alike(&failures, failure));
                findings.flaky.push(Flaky {
                    name: name.into(),
                    passes,
                    failures,
                    cause,
                    evidence,
                    suspects,
                });
            }
        }
        findings
    }
}
