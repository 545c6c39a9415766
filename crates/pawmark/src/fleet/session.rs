//! `pawmark manual` alone: leads a tester through the tests that are due.

use std::io::{self, Write};

use pawmark_client::answers::{items, text, texts};
use pawmark_client::link::Link;
use pawmark_client::manual;
use pawmark_core::text::printable;
use pawmark_fleet::Selection;
use serde_json::{Value, json};

use super::views;

const CHOOSE: &str =
    "A number or a test's name, with a URL after it to open a browser. Nothing to quit";
const MARK: &str = "`step NAME`, `setup NAME`, or `passed`, `failed` or `cancelled` with any note";

fn show(lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    lines.into_iter().try_for_each(|line| writeln!(io::stdout(), "{}", printable(&line)))
}

/// `None` at the end of the input.
fn ask(question: &str) -> io::Result<Option<String>> {
    write!(io::stdout(), "{question}\n> ").and_then(|()| io::stdout().flush())?;
    io::stdin().lines().next().map(|line| Ok(line?.trim().into())).transpose()
}

pub fn converse(link: &Link) -> anyhow::Result<()> {
    link.address()?;
    loop {
        show(views::services(&link.get("/api/services")?))?;
        let Selection { mut tests, .. } = link.get("/api/retest")?;
        tests.sort_by_key(|test| !test.runs);
        show(tests.iter().zip(1..).map(|(test, number)| {
            format!(
                "{number:>4}  {}: {}",
                test.name,
                test.reason.as_deref().unwrap_or("unaffected")
            )
        }))?;
        let Some(answer) = ask(CHOOSE)?.filter(|answer| !answer.is_empty()) else { return Ok(()) };
        let with_url = answer.rsplit_once(' ').filter(|(_, last)| last.contains("://"));
        let (choice, url) =
            with_url.map_or((&*answer, None), |(test, url)| (test.trim(), Some(url.into())));
        let name = match choice.parse::<usize>() {
            Ok(number) => tests.get(number.wrapping_sub(1)).map(|test| test.name.as_str()),
            Err(_) => Some(choice),
        };
        match name.map(|name| manual::start(link, name, url)) {
            Some(Ok(run)) => accompany(link, &run)?,
            Some(Err(why)) => show([why.to_string()])?,
            None => show([format!("No test has the number {choice}.")])?,
        }
    }
}

fn accompany(link: &Link, run: &Value) -> anyhow::Result<()> {
    show(views::run(run))?;
    let list: Value = link.get("/api/tests")?;
    for test in items(&list, "tests").iter().filter(|test| test["name"] == run["test"]) {
        show(text(test, "description").lines().map(String::from))?;
        show(
            texts(test, "steps")
                .iter()
                .zip(1..)
                .map(|(step, number)| format!("{number:>4}. {step}")),
        )?;
    }
    loop {
        let answer = ask(MARK)?.unwrap_or_else(|| "cancelled".into());
        match answer.split_once(' ').unwrap_or((&answer, "")) {
            (kind @ ("step" | "setup"), name) if !name.is_empty() => {
                link.post(
                    &Link::route(run, "/steps"),
                    json!({ "name": name, "setup": kind == "setup" }),
                )?;
            }
            (verdict @ ("passed" | "failed" | "cancelled"), note) => {
                let ended = link
                    .post(&Link::route(run, "/end"), json!({ "verdict": verdict, "note": note }))?;
                return Ok(show(views::run(&link.settled(ended)?))?);
            }
            _ => {}
        }
    }
}
