//! The figures of a replay, and their table.

use pawmark_engine::summary::{Summary, count, duration};
use serde::Serialize;

use crate::scratch::{Commit, Ended};

const SUBJECT_LETTERS: usize = 50;
const NAMED_TESTS: usize = 5;

#[derive(Serialize)]
pub struct Figures {
    ran: usize,
    tests: usize,
    seconds: f64,
    full_seconds: f64,
    passed: bool,
    full_passed: bool,
    /// The tests that fail in a full run, and that selection let pass.
    missed: Vec<String>,
}

#[derive(Serialize)]
pub struct Row {
    commit: String,
    subject: String,
    #[serde(flatten)]
    figures: Option<Figures>,
    /// Why there are no figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    unusable: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Findings {
    commits: Vec<Row>,
    pub measured: usize,
    /// Commits with a miss.
    pub missed: usize,
    /// Commits whose full run failed.
    failing: usize,
    /// Means over the commits.
    share_of_tests: Option<f64>,
    share_of_time: Option<f64>,
    seconds: f64,
    full_seconds: f64,
}

impl Figures {
    /// `audit` is a run with `--shadow` after the others, if the full one failed.
    pub fn of(summary: &Summary, selected: &Ended, full: &Ended, audit: Option<Ended>) -> Self {
        let fails_again = audit.as_ref().is_some_and(|audit| !audit.passed);
        let shadow = audit.and_then(|audit| audit.summary?.shadow);
        let mut missed = shadow.map(|shadow| shadow.missed).unwrap_or_default();
        if missed.is_empty() && selected.passed && fails_again {
            missed.push("the command itself".into());
        }
        Self {
            ran: summary.ran,
            tests: summary.ran + summary.skipped,
            seconds: selected.seconds,
            full_seconds: full.seconds,
            passed: selected.passed,
            full_passed: full.passed,
            missed,
        }
    }

    fn share_of_tests(&self) -> f64 {
        if self.tests == 0 { 1.0 } else { self.ran as f64 / self.tests as f64 }
    }

    fn share_of_time(&self) -> f64 {
        self.seconds / self.full_seconds
    }
}

pub fn heading() -> String {
    format!("{:8}{:>14}{:>7}{:>7}{:>8}", "Commit", "Ran", "Tests", "Time", "Missed")
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

impl Row {
    pub fn new(Commit { id, subject }: Commit, tried: Result<Figures, &'static str>) -> Self {
        Self { commit: id, subject, unusable: tried.as_ref().err().copied(), figures: tried.ok() }
    }

    pub fn lines(&self) -> Vec<String> {
        let (commit, subject) = (&self.commit[..8], &self.subject);
        let Some(it) = &self.figures else {
            return vec![format!("{commit}  left out: {}", self.unusable.unwrap_or_default())];
        };
        let (ran, missed) = (format!("{} of {}", it.ran, it.tests), it.missed.len());
        let (tests, time) = (percent(it.share_of_tests()), percent(it.share_of_time()));
        let row =
            format!("{commit}{ran:>14}{tests:>7}{time:>7}{missed:>8}  {subject:.SUBJECT_LETTERS$}");
        let remark = match (it.passed, it.full_passed) {
            (true, false) if missed == 0 => Some("the full run failed, and passed when repeated"),
            (false, true) => Some("it failed with selection, and passed in full"),
            (false, false) => Some("it failed both ways"),
            _ => None,
        };
        let misses = it.missed.iter().take(NAMED_TESTS).map(|test| format!("    MISSED {test}"));
        [row].into_iter().chain(remark.map(|it| format!("    {it}"))).chain(misses).collect()
    }
}

impl Findings {
    pub fn of(commits: Vec<Row>) -> Self {
        let all: Vec<&Figures> = commits.iter().filter_map(|row| row.figures.as_ref()).collect();
        let sum = |part: fn(&Figures) -> f64| all.iter().fold(0.0, |sum, it| sum + part(it));
        let mean = |part| (!all.is_empty()).then(|| sum(part) / all.len() as f64);
        Self {
            measured: all.len(),
            missed: all.iter().filter(|it| !it.missed.is_empty()).count(),
            failing: all.iter().filter(|it| !it.full_passed).count(),
            share_of_tests: mean(Figures::share_of_tests),
            share_of_time: mean(Figures::share_of_time),
            seconds: sum(|it| it.seconds),
            full_seconds: sum(|it| it.full_seconds),
            commits,
        }
    }

    /// As when the command cannot even start its tests.
    pub fn never_passed(&self) -> bool {
        let mut all = self.commits.iter().flat_map(|row| &row.figures);
        self.missed == 0 && all.all(|it| !it.passed && !it.full_passed)
    }

    pub fn lines(&self) -> Vec<String> {
        let Some((tests, time)) = self.share_of_tests.zip(self.share_of_time) else {
            return Vec::new();
        };
        let (commits, failing) = (count(self.measured, "commit"), count(self.failing, "commit"));
        let (seconds, full) = (duration(self.seconds), duration(self.full_seconds));
        let (tests, time) = (percent(tests), percent(time));
        vec![
            format!(
                "Over {commits}, Pawmark ran {tests} of the tests in {time} of the time, as means."
            ),
            format!("In all it took {seconds}, against {full}."),
            match self.missed {
                _ if self.failing == 0 => {
                    "No full run failed, so there was nothing to miss.".into()
                }
                _ if self.never_passed() => {
                    "The command failed at every commit, so this says little.".into()
                }
                0 => format!("It missed no failure, in {failing} whose full run failed."),
                missed => {
                    format!("It MISSED failures in {missed} of {failing} whose full run failed.")
                }
            },
        ]
    }
}
