//! `pawmark why`.

use std::ffi::OsStr;
use std::process::ExitCode;

use anyhow::Result;
use pawmark_engine::inspect::Records;
use pawmark_engine::project::Project;
use pawmark_engine::summary::tests;
use pawmark_survey::why::{Answer, Explanation, Verdict, answer};

use crate::report;

pub fn why(project: &Project, subject: &OsStr, json: bool) -> Result<ExitCode> {
    let mut records = Records::open(project)?;
    let plans = records.plans(usize::MAX)?;
    let answer = answer(project, &mut records, &plans, subject)?;
    report::print(json, &answer, || {
        let Some(path) = &answer.path else {
            return answer.tests.iter().flat_map(describe_test).collect();
        };
        let verb = if answer.tests.len() == 1 { "depends" } else { "depend" };
        let heading = format!("{} {verb} on {path}", tests(answer.tests.len()));
        let uses = answer.tests.iter().map(|it| describe_use(it, &answer));
        [heading].into_iter().chain(uses).collect()
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe_test(test: &Explanation) -> Vec<String> {
    let Explanation { verdict: Verdict { name, reason, .. }, through, inputs, .. } = test;
    let heading = match reason {
        Some(reason) => format!("{name} would run: {reason}"),
        None => {
            format!("{name} would be skipped: it passed, and its {inputs} inputs are unchanged")
        }
    };
    [heading].into_iter().chain(through.iter().map(|step| format!("  through {step}"))).collect()
}

fn describe_use(test: &Explanation, answer: &Answer) -> String {
    let input =
        test.input.iter().filter(|_| test.input != answer.path).map(|it| format!("on {it}"));
    let through = test.through.last().map(|scope| format!("through {scope}"));
    let details: Vec<String> = input.chain(through).collect();
    let details =
        if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
    format!("  {}{details}", test.verdict.name)
}
