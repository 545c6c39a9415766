//! A thread prepares a test before it says so, and meanwhile another thread may report those hits
//! for a test of its own. So a scope also gets all that others reported while its thread was silent.

use std::cell::Cell;

thread_local! {
    static LAST_SEEN: Cell<Option<u32>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Overlap {
    reports: u32,
    /// Threads prepare nothing before the first question.
    start: Option<u32>,
    /// By probe: the last report that had it.
    latest: Vec<u32>,
}

impl Overlap {
    pub fn add(&mut self, hits: &[u32]) {
        self.reports += 1;
        for probe in hits.iter().map(|probe| *probe as usize) {
            self.latest.resize(self.latest.len().max(probe + 1), 0);
            self.latest[probe] = self.reports;
        }
    }

    pub fn start(&mut self) {
        self.start.get_or_insert(self.reports);
    }

    /// This thread's own work so far has gone where it belongs.
    pub fn settle(&self) {
        LAST_SEEN.set(Some(self.reports));
    }

    pub fn missed(&self) -> Vec<u32> {
        let Some(seen) = LAST_SEEN.get().or(self.start).filter(|seen| *seen < self.reports) else {
            return Vec::new();
        };
        (0..).zip(&self.latest).filter(|(_, report)| **report > seen).map(|it| it.0).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_thread_gets_what_others_reported_since_it_last_spoke() {
        let mut overlap = super::Overlap::default();
        overlap.add(&[1]);
        overlap.start();
        overlap.add(&[2]);
        overlap.settle();
        assert!(overlap.missed().is_empty());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                assert_eq!(overlap.missed(), [2]);
                overlap.add(&[3]);
            });
        });
        assert_eq!(overlap.missed(), [3]);
    }
}
