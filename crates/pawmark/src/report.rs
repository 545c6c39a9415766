//! What the reporting commands share.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};

use pawmark_core::selection::Decision;
use pawmark_engine::plan::Plan;
use serde::Serialize;

#[derive(Serialize)]
pub struct Verdict<'plan> {
    pub name: &'plan str,
    pub runs: bool,
    pub code: Option<&'static str>,
    pub reason: Option<String>,
}

impl<'plan> Verdict<'plan> {
    pub fn new(name: &'plan str, decision: &Decision) -> Self {
        let reason = decision.reason.as_ref();
        let (code, text) = (reason.map(|it| it.code()), reason.map(|it| it.to_string()));
        Self { name, runs: reason.is_some(), code, reason: text }
    }
}

/// The tests of several commands. Where they share one, the latest command speaks for it.
pub fn distinct_tests(plans: &[Plan]) -> Vec<(&str, &Decision)> {
    let mut earlier = HashSet::new();
    let mut tests = Vec::new();
    for plan in plans {
        let first_new = tests.len();
        tests.extend(plan.decisions().into_iter().filter(|(name, _)| !earlier.contains(name)));
        earlier.extend(tests[first_new..].iter().map(|(name, _)| *name));
    }
    tests
}

pub fn write_json(out: impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Prints a report as JSON, or as its lines with control characters escaped.
pub fn print(
    json: bool,
    value: &impl Serialize,
    lines: impl FnOnce() -> Vec<String>,
) -> io::Result<()> {
    if json {
        return write_json(io::stdout().lock(), value);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for line in lines() {
        writeln!(out, "{}", pawmark_core::text::printable(&line))?;
    }
    out.flush()
}
