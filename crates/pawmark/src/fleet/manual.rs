//! `pawmark manual`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Subcommand};
use pawmark_client::link::{Link, with_query};
use pawmark_client::manual::{footprint, import, prune, route_in_run, start};
use pawmark_engine::project::Project;
use pawmark_fleet::Selection;
use serde_json::{Value, json};

use super::{session, views};
use crate::arguments::Order;
use crate::report;

#[derive(Subcommand)]
pub enum Action {
    /// List the tests with their latest verdicts
    List,
    /// Start a test, which is added if it is new
    Start {
        /// The name of the test
        test: String,
        /// Open a browser at this address, and record what it runs
        #[arg(long, value_name = "URL")]
        browser: Option<String>,
    },
    /// Mark the start of a step
    Step {
        /// The name of the step
        name: String,
        /// The step only leads to what is being tested
        #[arg(long)]
        setup: bool,
        #[command(flatten)]
        which: Which,
    },
    /// End a test with a verdict
    End {
        /// How the test went
        #[arg(value_parser = ["passed", "failed", "cancelled"])]
        verdict: String,
        /// A remark to keep with the verdict
        #[arg(long, default_value = "")]
        note: String,
        #[command(flatten)]
        which: Which,
    },
    /// Show which tests to repeat, and why
    Retest {
        #[command(flatten)]
        against: Against,
        #[command(flatten)]
        order: Order,
    },
    /// Show the functions and files that a test's latest run reached
    Footprint {
        /// The name of the test
        test: String,
    },
    /// Add or update tests from a CSV or XLSX file
    Import {
        /// The list of tests
        file: PathBuf,
    },
    /// Write the tests with their verdicts, and whether they are due
    Export {
        /// A table, or JUnit XML
        #[arg(long, value_parser = ["csv", "junit"], default_value = "csv")]
        format: String,
        /// Write to a file in place of standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        against: Against,
    },
    /// Take a test off the list
    Remove {
        /// The name of the test
        test: String,
    },
    /// Show the pruning rules, and propose more
    Prune {
        /// Make rules of all proposals, or of those whose FILE::FUNCTION matches, with * for any text
        #[arg(long, value_name = "PATTERN", num_args = 0.., default_missing_value = "*")]
        accept: Vec<String>,
    },
    /// Show which services are connected
    Services,
    /// Stop waiting for a service that is gone for good
    Forget {
        /// The name of the service
        service: String,
    },
}

#[derive(Args)]
pub struct Which {
    /// The test, if several are under way
    #[arg(long)]
    test: Option<String>,
}

#[derive(Args)]
pub struct Against {
    /// The revision to be tested, for all or for one service [default: the working tree]
    #[arg(long, value_name = "[SERVICE=]REVISION")]
    to: Vec<String>,
    /// Select by changed functions, or by their whole classes
    #[arg(long, value_parser = ["function", "class"])]
    granularity: Option<String>,
    /// Ignore the pruning rules
    #[arg(long)]
    no_prune: bool,
}

impl Against {
    fn query(self) -> Vec<(&'static str, String)> {
        let targets = self.to.into_iter().map(|target| ("to", target));
        let granularity = self.granularity.map(|it| ("granularity", it));
        targets.chain(granularity).chain([("prune", (!self.no_prune).to_string())]).collect()
    }
}

pub fn manual(project: &Project, action: Option<Action>, json: bool) -> anyhow::Result<ExitCode> {
    let link = Link::find(project)?;
    let Some(action) = action else { return session::converse(&link).map(|()| ExitCode::SUCCESS) };
    let route = |which: Which, rest| route_in_run(&link, which.test.as_deref(), rest);
    let silent = |_: &Value| Vec::new();
    let (answer, view): (Value, fn(&Value) -> Vec<String>) = match action {
        Action::List => (link.get("/api/tests")?, views::list),
        Action::Start { test, browser } => (start(&link, &test, browser)?, views::run),
        Action::Step { name, setup, which } => {
            (link.post(&route(which, "/steps")?, json!({ "name": name, "setup": setup }))?, silent)
        }
        Action::End { verdict, note, which } => {
            let end = json!({ "verdict": verdict, "note": note });
            (link.settled(link.post(&route(which, "/end")?, end)?)?, views::run)
        }
        Action::Retest { against, order } => {
            let mut selection: Selection =
                link.get(&with_query("/api/retest", &against.query()))?;
            if order.is_wanted() {
                selection = Selection::ordered(selection.tests, order.budget);
            }
            (json!(selection), views::selection)
        }
        Action::Footprint { test } => (footprint(&link, &test)?, views::footprint),
        Action::Import { file } => (import(&link, &file)?, views::imported),
        Action::Export { format, output, against } => {
            let query = [against.query(), vec![("format", format)]].concat();
            let bytes = link.send(&with_query("/api/export", &query), None)?;
            match output {
                Some(path) => fs::write(&path, bytes)
                    .with_context(|| format!("cannot write {}", path.display()))?,
                None => std::io::stdout().write_all(&bytes)?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        Action::Remove { test } => {
            (link.post("/api/tests/remove", json!({ "name": test }))?, silent)
        }
        Action::Prune { accept } => (prune(&link, &accept)?, views::pruning),
        Action::Services => (link.get("/api/services")?, views::services),
        Action::Forget { service } => {
            (link.post("/api/services/forget", json!({ "name": service }))?, silent)
        }
    };
    report::print(json, &answer, || view(&answer))?;
    Ok(ExitCode::SUCCESS)
}
