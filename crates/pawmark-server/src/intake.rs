//! Takes reports, from the network and from files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use pawmark_relay::otlp::{self, PROTOBUF};
use pawmark_relay::{FINISHED, INBOX};
use pawmark_report::{Report, SECOND, Time, now};

use crate::collector::Collector;
use crate::exchange::{JSON, Outcome, Refusal, Request, Response, bad, done, name};
use crate::lock;
use crate::report_files::{self, Ending};

/// A lag of up to this may be the time on the way.
const LEAST_SKEW: Time = SECOND;

#[derive(Default)]
pub struct Intake {
    /// By instance: the least lag of its requests.
    lags: BTreeMap<String, Time>,
    /// By a file's name without its ending: how much of it has been read.
    offsets: BTreeMap<PathBuf, u64>,
}

impl Collector {
    pub(crate) fn take_logs(&self, request: &Request) -> Outcome {
        let is_protobuf = request.media_type.starts_with(PROTOBUF);
        let logs = match request.media_type.as_str() {
            _ if is_protobuf => otlp::Request::from_protobuf(request.bytes()),
            kind if kind.starts_with(JSON) => otlp::Request::from_json(request.bytes()),
            _ => return Err(Refusal(415, format!("OTLP is {PROTOBUF} or {JSON}"))),
        };
        self.take(&logs.map_err(bad)?, request.lag)?;
        if is_protobuf { Ok(Response::of(PROTOBUF, [])) } else { done() }
    }

    fn take(&self, logs: &otlp::Request, lag: Option<Time>) -> Result<(), Refusal> {
        let mut reports = logs.reports().collect::<Result<Vec<Report>, _>>().map_err(bad)?;
        for report in &mut reports {
            name("an instance", &report.instance)?;
            report.origin.service = name("a service", &report.origin.service)?;
            if let Some(lag) = lag {
                let lags = &mut lock(&self.intake).lags;
                let least = lags.entry(report.instance.clone()).or_insert(lag);
                *least = lag.min(*least);
                if (0..=LEAST_SKEW).contains(least) {
                    // It is the time on the way, or the clock is behind. The hits count either way.
                    report
                        .hits
                        .iter_mut()
                        .for_each(|hits| hits.to = hits.to.saturating_add(*least));
                } else {
                    shift(report, *least);
                }
            }
            if report.until > now() + LEAST_SKEW {
                report.until = now();
                report.lost = Some("its clock is ahead of the collector's".into());
            }
        }
        let mut ledger = lock(&self.ledger);
        reports.iter().for_each(|report| ledger.take(report));
        Ok(())
    }

    /// Returns the files that have been read to their end and will not grow.
    pub(crate) fn read_inbox(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.workspace.records().join(INBOX)).into_iter().flatten();
        let mut finished = Vec::new();
        for path in entries.flatten().map(|entry| entry.path()) {
            if report_files::holds_reports(&path)
                && self.read_file(&path).unwrap_or(false)
                && path.extension().is_some_and(|it| it == FINISHED)
            {
                lock(&self.intake).offsets.remove(&path.with_extension(""));
                finished.push(path);
            }
        }
        finished
    }

    /// Returns whether all of it was taken, and it is not still being copied.
    fn read_file(&self, path: &Path) -> io::Result<bool> {
        let key = path.with_extension("");
        let mut offset = lock(&self.intake).offsets.get(&key).copied().unwrap_or_default();
        let take = |logs: &_| self.take(logs, None).map_err(|Refusal(_, why)| why);
        let ending = report_files::read(path, &mut offset, take)?;
        if let Ending::Refused(why) = &ending {
            let kept = path.with_extension("refused");
            self.workspace.say(&format!("{why}; the file is now {}", kept.display()));
            return fs::rename(path, kept).map(|()| false);
        }
        lock(&self.intake).offsets.insert(key, offset);
        let age = fs::metadata(path)?.modified()?.elapsed().unwrap_or_default();
        Ok(matches!(ending, Ending::Whole) && age.as_secs() >= 10)
    }
}

fn shift(report: &mut Report, by: Time) {
    let hits = report.hits.iter_mut().flat_map(|hits| [&mut hits.from, &mut hits.to]);
    let gaps = report.gaps.iter_mut().flat_map(|(from, to)| [from, to]);
    let others =
        [&mut report.until, &mut report.origin.started].into_iter().chain(&mut report.ready);
    hits.chain(gaps).chain(others).for_each(|time| *time = time.saturating_add(by));
}
