//! Turns what one instance's processes say into numbered reports. No I/O.

use std::mem::take;

use pawmark_report::{CALL, Hits, Kind, Origin, Report, SECOND, Site, Time};
use rustc_hash::FxHashMap;

/// How long hits may take from a probe to the relay.
pub const LATENCY: Time = 150_000;

/// A process that never listens, such as a queue's consumer, has started up by then.
const LONGEST_START_UP: Time = 30 * SECOND;

const MAX_SITES: usize = 1 << 19;

/// Keeps a report well within what an OpenTelemetry Collector accepts.
const REPORT_WEIGHT: usize = 50_000;
const SITE_WEIGHT: usize = 30;

pub struct Tally {
    /// With nothing new in it.
    blank: Report,
    numbers: FxHashMap<Site, u32>,
    current: Report,
    weight: usize,
    /// Those that are full.
    reports: Vec<Report>,
    /// Otherwise it is a launcher or a tool, which nobody need hear of.
    matters: bool,
    /// It began while its service was up, so it is no launcher, and what it reads matters.
    pub is_helper: bool,
    /// When it was last seen not to listen.
    unready: Time,
    pub process: u32,
    pub connections: usize,
    /// When its last connection closed.
    pub closed: Time,
    /// When its last report was made.
    pub reported: Time,
}

impl Tally {
    pub fn new(instance: String, runtime: String, process: u32, now: Time) -> Self {
        let origin = Origin { runtime, started: now, ..Origin::default() };
        Self {
            blank: Report { instance, origin, ..Report::default() },
            numbers: [(Site::of(Kind::Call, ""), CALL)].into_iter().collect(),
            current: Report::default(),
            weight: 0,
            reports: Vec::new(),
            matters: false,
            is_helper: false,
            unready: now,
            process,
            connections: 0,
            closed: now,
            reported: 0,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.blank.ready.is_some()
    }

    pub fn is_serving(&self) -> bool {
        self.matters && self.is_ready()
    }

    pub fn has_reported(&self) -> bool {
        self.blank.number > 0
    }

    pub fn has_news(&self) -> bool {
        self.weight > 0 || !self.reports.is_empty()
    }

    /// It began to listen at some time after the last look, and a test may have begun at once.
    pub fn saw(&mut self, listens: bool, now: Time) {
        if listens || now - self.blank.origin.started > LONGEST_START_UP {
            self.blank.ready = Some(self.unready);
        }
        self.matters |= listens;
        self.unready = now;
    }

    pub fn follow_baggage(&mut self) {
        self.blank.has_baggage = true;
    }

    pub fn number(&mut self, site: Site) -> Option<u32> {
        if let Some(number) = self.numbers.get(&site) {
            return Some(*number);
        } else if self.numbers.len() == MAX_SITES {
            self.lose(format!("it used more than {MAX_SITES} functions and files"));
            return None;
        }
        let number = self.numbers.len() as u32;
        self.matters |= matches!(site.kind, Kind::Function | Kind::Load | Kind::Whole);
        self.matters |= self.is_helper && site.kind == Kind::Read;
        self.weight += SITE_WEIGHT + site.lines.len();
        self.numbers.insert(site.clone(), number);
        self.current.sites.push((number, site));
        Some(number)
    }

    pub fn add(&mut self, hits: Hits<u32>, one_by_one: bool) {
        if one_by_one && hits.sites.len() > 1 {
            let blank = Hits { sites: Vec::new(), ..hits.clone() };
            let single = |site| Hits { sites: vec![site], ..blank.clone() };
            return hits.sites.into_iter().for_each(|site| self.add(single(site), true));
        }
        self.weight += SITE_WEIGHT + hits.sites.len();
        self.current.hits.push(hits);
        // Until it matters, this is all that bounds it.
        self.matters |= self.weight > REPORT_WEIGHT;
        if self.matters && (one_by_one || self.weight > REPORT_WEIGHT) {
            self.cut();
        }
    }

    pub fn lose(&mut self, why: String) {
        // What was lost may be all that would have shown it to matter.
        self.matters = true;
        self.weight += usize::from(self.current.lost.is_none());
        self.current.lost.get_or_insert(why);
    }

    /// A process has gone without saying that it had sent all.
    pub fn note_death(&mut self, now: Time) {
        self.matters = true;
        self.weight += 1;
        self.current.gaps.push((now - LATENCY, now));
    }

    fn cut(&mut self) {
        self.weight = 0;
        self.reports.push(take(&mut self.current));
    }

    /// All that is new, or else a heartbeat. Only the last of them moves `until`.
    pub fn take(&mut self, origin: &Origin, until: Time, has_ended: bool) -> Vec<Report> {
        if !self.matters {
            return Vec::new();
        }
        let is_heartbeat = !self.has_news() && !has_ended && self.has_reported();
        if self.weight > 0 || self.reports.is_empty() {
            self.cut();
        }
        let Origin { runtime, started, .. } = self.blank.origin.clone();
        self.blank.origin = Origin { runtime, started, ..origin.clone() };
        let mut reports = take(&mut self.reports);
        let last = reports.len() - 1;
        for (position, report) in reports.iter_mut().enumerate() {
            let Report { sites, hits, lost, gaps, .. } = take(report);
            if position == last {
                self.blank.until = until.max(self.blank.until).max(started);
            }
            let has_ended = has_ended && position == last;
            *report =
                Report { sites, hits, lost, gaps, is_heartbeat, has_ended, ..self.blank.clone() };
            self.blank.number += u64::from(!is_heartbeat);
        }
        reports
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_showed_no_code_is_heard_of_once_it_loses_hits() {
        let mut tally = Tally::new("worker".into(), "python".into(), 1, 0);
        assert!(tally.take(&Origin::default(), 1, false).is_empty());
        tally.lose("its adapter could not start".into());
        let reports = tally.take(&Origin::default(), 2, false);
        assert_eq!(reports[0].lost.as_deref(), Some("its adapter could not start"));
    }
}
