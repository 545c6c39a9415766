//! `pawmark flaky`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use pawmark_engine::project::Project;
use pawmark_engine::summary::count;
use pawmark_insight::flaky::{Failure, Findings};
use pawmark_survey::confirm::{self, Confirmation};
use pawmark_survey::knowledge::Knowledge;
use pawmark_survey::naming;
use serde::Serialize;

use crate::report;

#[derive(Args)]
pub struct Flaky {
    /// Only these tests, named as for `why`
    #[arg(value_name = "TEST")]
    tests: Vec<String>,
    /// Run each again, alone and after its suspects. These runs are not recorded
    #[arg(long)]
    confirm: bool,
    /// How often to run it each way
    #[arg(long, default_value_t = 3, requires = "confirm", value_parser = clap::value_parser!(u16).range(1..))]
    times: u16,
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    findings: Findings,
    #[serde(skip_serializing_if = "Option::is_none")]
    confirmations: Option<Vec<Confirmation>>,
}

pub fn flaky(project: &Project, arguments: Flaky, json: bool) -> Result<ExitCode> {
    let knowledge = Knowledge::load(project)?;
    let histories = knowledge.histories()?;
    let mut findings = knowledge.findings(&histories);
    let is_meant =
        |wanted: &String, name: &String| wanted == name || naming::is_meant(wanted, name);
    for wanted in &arguments.tests {
        let of_services = knowledge.services.traces.tests.iter().map(|it| &it.name);
        let is_known =
            histories.iter().map(|it| &it.test).chain(of_services).any(|it| is_meant(wanted, it));
        ensure!(
            is_known,
            "no recorded test is called `{wanted}`; `pawmark status --json` lists the tests"
        );
    }
    let counts = |name: &String| {
        arguments.tests.is_empty() || arguments.tests.iter().any(|it| is_meant(it, name))
    };
    findings.flaky.retain(|it| counts(&it.name));
    findings.failures.retain(|it| counts(&it.name));
    let named = histories.iter().map(|it| &it.test);
    let named: Vec<&String> =
        named.filter(|it| !arguments.tests.is_empty() && counts(it)).collect();
    let confirm = || confirm::confirm(&knowledge, &histories, &findings, &named, arguments.times);
    let answer = Answer { confirmations: arguments.confirm.then(confirm).transpose()?, findings };
    report::print(json, &answer, || lines(&answer))?;
    let has_failed = answer.confirmations.iter().flatten().any(Confirmation::has_failed);
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn explain(failure: &Failure) -> String {
    match failure.changed.as_deref() {
        None => "there is no pass to compare it with".into(),
        Some([]) => "it has passed with the same code and project files".into(),
        Some(changes) => {
            format!("it touched what has changed since it passed: {}", changes.join(", "))
        }
    }
}

fn lines(Answer { findings, confirmations }: &Answer) -> Vec<String> {
    let mut lines = vec![match findings.flaky.len() {
        0 => "No test has both passed and failed on the same inputs.".into(),
        number => format!("{}:", count(number, "flaky test")),
    }];
    for test in &findings.flaky {
        let (passes, failures) = (test.passes, test.failures);
        lines.push(format!("  {}: failed {failures} of {} runs", test.name, passes + failures));
        lines.push(format!("    {}", test.evidence));
    }
    if !findings.failures.is_empty() {
        lines.push(format!("{} failed in the latest run:", count(findings.failures.len(), "test")));
    }
    for failure in &findings.failures {
        lines.extend([format!("  {}", failure.name), format!("    {}", explain(failure))]);
    }
    if let Some(confirmations) = confirmations.as_ref().filter(|it| !it.is_empty()) {
        lines.push("Run again:".into());
        lines.extend(confirmations.iter().flat_map(Confirmation::lines));
    }
    lines
}
