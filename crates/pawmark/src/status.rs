//! `pawmark status`.

use std::ffi::OsString;
use std::process::ExitCode;

use pawmark_engine::inspect::Records;
use pawmark_engine::invocation::Invocation;
use pawmark_engine::project::Project;
use pawmark_engine::summary::tests;
use pawmark_survey::why::Verdict;
use serde::Serialize;

use crate::report;

#[derive(Serialize)]
struct Status<'plan> {
    /// On what the command reads outside its tests.
    command: Verdict<'plan>,
    due: usize,
    skipped: usize,
    tests: Vec<Verdict<'plan>>,
}

pub fn status(project: &Project, command: Vec<OsString>, json: bool) -> anyhow::Result<ExitCode> {
    let records = Records::open(project)?;
    let plan = if command.is_empty() {
        records.plans(1)?.remove(0)
    } else {
        records.plan(&Invocation { command, test: None, mode: project.mode(None, false) })?
    };
    let verdicts = plan.decisions().into_iter().map(|(name, it)| Verdict::new(name, it));
    let verdicts: Vec<Verdict> = verdicts.collect();
    let due = verdicts.iter().filter(|verdict| verdict.runs).count();
    let command = Verdict::new(&plan.name, &plan.command);
    let status = Status { command, due, skipped: verdicts.len() - due, tests: verdicts };
    report::print(json, &status, || {
        let Status { command, due, skipped, tests: verdicts } = &status;
        let mut lines =
            vec![format!("{}: {} would run, {skipped} skipped", plan.name, tests(*due))];
        let line = |it: &Verdict| Some(format!("  {}: {}", it.name, it.reason.as_ref()?));
        lines.extend(verdicts.iter().filter_map(line));
        if let Some(reason) = command.reason.as_ref().filter(|_| !plan.tests.is_empty()) {
            lines.push(format!("The command would start, and may find more to run: {reason}"));
        }
        lines
    })?;
    Ok(ExitCode::SUCCESS)
}
