//! `pawmark run --services` and `pawmark test --services`: automated tests of probed services.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitStatus;

use pawmark_engine::config::Granularity;
use pawmark_engine::invocation::{Environment, Invocation};
use pawmark_engine::project::Project;
use pawmark_engine::run::Finished;
use pawmark_engine::steering::Wish;
use pawmark_engine::summary::Summary;
use pawmark_engine::{node, process, say};
use pawmark_fleet::{COMMAND_CLIENT, Choice, Selection};
use pawmark_git::Checkout;
use pawmark_report::{Kind, Site, Work};
use serde_json::{Value, json};

use crate::answers::{describe_run, items, text};
use crate::link::{Link, with_query};
use crate::{COLLECTOR_VARIABLE, REVISION_VARIABLE, SOURCES_VARIABLE, TOKEN_VARIABLE};

const SKIP_VARIABLE: &str = "PAWMARK_SKIP";
const LEFT_OUT_VARIABLE: &str = "PAWMARK_LEFT_OUT";
const BAGGAGE_VARIABLE: &str = "PAWMARK_BAGGAGE";

struct Driver<'run> {
    project: &'run Project,
    link: Link,
    environment: Environment,
    /// By name.
    choices: BTreeMap<String, Choice>,
}

pub fn drive(
    project: &Project,
    invocation: &Invocation,
    all: bool,
    granularity: Option<Granularity>,
    wish: &Wish,
) -> Finished {
    let environment = project.environment.clone();
    let run = |mut driver: Driver| match &invocation.test {
        Some(name) => driver.run_one(name, invocation),
        None => driver.run_all(invocation, wish),
    };
    // An error can only come before the command has started.
    Driver::connect(project, invocation, all, granularity).and_then(run).unwrap_or_else(|why| {
        say(format_args!("every test runs, and nothing is recorded: {why:#}"));
        Finished::new(process::replace_with(invocation, &environment), None)
    })
}

impl<'run> Driver<'run> {
    fn connect(
        project: &'run Project,
        invocation: &Invocation,
        all: bool,
        granularity: Option<Granularity>,
    ) -> anyhow::Result<Self> {
        let (link, mut environment) = (Link::find(project)?, project.environment.clone());
        let address = link.address()?;
        environment.set(COLLECTOR_VARIABLE, &address.url);
        environment.set(TOKEN_VARIABLE, &address.token);
        if let Some(name) = &invocation.test {
            let list: Value = link.get("/api/tests")?;
            let known = items(&list, "tests").iter().find(|test| test["name"] == name.trim());
            let mut test = known.cloned().unwrap_or_else(|| json!({ "name": name }));
            test.as_object_mut().map(|fields| fields.remove("last"));
            test["command"] = Invocation { test: None, ..invocation.clone() }.name().into();
            link.post("/api/tests", json!({ "tests": [test] }))?;
        }
        let by = |it| if it == Granularity::Function { "function" } else { "class" };
        let mut query = vec![("running", "true".to_string())];
        query.extend(granularity.map(|it| ("granularity", by(it).into())));
        let Selection { mut tests, .. } = link.get(&with_query("/api/retest", &query))?;
        for test in tests.iter_mut().filter(|_| all) {
            (test.runs, test.code, test.reason) =
                (true, Some("forced".into()), Some("--all was given".into()));
        }
        let choices = tests.into_iter().map(|test| (test.name.clone(), test)).collect();
        Ok(Self { project, link, environment, choices })
    }

    fn run_one(&mut self, name: &str, invocation: &Invocation) -> anyhow::Result<Finished> {
        if let Some(choice) = self.choices.get(name.trim()).filter(|choice| !choice.runs) {
            let summary = Summary { started: false, ..self.summary(&[], &[choice]) };
            return Ok(Finished::new(ExitStatus::default(), Some(summary)));
        }
        let run =
            self.link.post("/api/runs", json!({ "test": name, "clients": [COMMAND_CLIENT] }))?;
        let file = |word| {
            let path =
                self.project.folder.join(word).canonicalize().ok().filter(|it| it.is_file())?;
            let digest = pawmark_relay::fingerprint(path.to_str()?);
            Some(Site { digest, ..Site::of(Kind::Whole, path.to_str()?) })
        };
        let sites = invocation.command.iter().filter_map(file).collect();
        let work = Work { client: COMMAND_CLIENT.into(), sites, last: true, ..Work::default() };
        self.link.post(&Link::route(&run, "/work"), json!(work))?;
        self.environment.set(BAGGAGE_VARIABLE, text(&run, "baggage"));
        let status = process::Supervisor::prepare().run(invocation, &self.environment);
        let verdict = if status.success() { "passed" } else { "failed" };
        let ended = self.link.post(&Link::route(&run, "/end"), json!({ "verdict": verdict }));
        Ok(self.finish(status, ended.map(|run| vec![run]), &[]))
    }

    fn run_all(&mut self, invocation: &Invocation, wish: &Wish) -> anyhow::Result<Finished> {
        let (project, environment) = (self.project, &mut self.environment);
        node::expose_to_driver(project, environment)?;
        let checkout = Checkout::find(&project.folder);
        environment.set(SOURCES_VARIABLE, checkout.as_ref().map_or(&project.root, |it| &it.root));
        let revision = checkout.and_then(|checkout| checkout.snapshot().ok());
        environment.set(REVISION_VARIABLE, revision.unwrap_or_default().id);
        let before = Self::latest_runs(&self.link)?;
        if let Wish::Ordered(budget @ Some(_)) = wish {
            let automated = before.iter().filter_map(|run| self.choices.remove(text(run, "test")));
            let Selection { tests, .. } = Selection::ordered(automated.collect(), *budget);
            self.choices.extend(tests.into_iter().map(|test| (test.name.clone(), test)));
        } else if matches!(wish, Wish::Ordered(_)) {
            say("a driver cannot be given an order, so its tests run in its own");
        }
        let is_skipped = |run: &Value| self.choices.get(text(run, "test")).filter(|it| !it.runs);
        let skipped: Vec<&Choice> = before.iter().filter_map(is_skipped).collect();
        let mut expose = |variable, is_listed: fn(&Choice) -> bool| {
            let names = skipped.iter().filter(|it| is_listed(it)).map(|it| it.name.as_str());
            let mut list = tempfile::NamedTempFile::new()?;
            write!(list, "{}", names.collect::<Value>())?;
            environment.set(variable, list.path());
            std::io::Result::Ok(list)
        };
        let _lists =
            (expose(SKIP_VARIABLE, |_| true)?, expose(LEFT_OUT_VARIABLE, Choice::is_left_out)?);

        let status = process::Supervisor::prepare().run(invocation, &self.environment);
        let is_new = |run: &Value| before.iter().all(|old| old["id"] != run["id"]);
        let runs =
            Self::latest_runs(&self.link).map(|runs| runs.into_iter().filter(is_new).collect());
        Ok(self.finish(status, runs, &skipped))
    }

    /// Of the tests that no person ran.
    fn latest_runs(link: &Link) -> anyhow::Result<Vec<Value>> {
        let answer: Value = link.get("/api/tests")?;
        let runs = items(&answer, "tests").iter().map(|test| &test["last"]);
        Ok(runs.filter(|run| run["manual"] == false).cloned().collect())
    }

    /// The command has run, so its status stands whatever has become of the collector.
    fn finish(
        &self,
        status: ExitStatus,
        runs: anyhow::Result<Vec<Value>>,
        skipped: &[&Choice],
    ) -> Finished {
        let settle =
            |runs: Vec<Value>| runs.into_iter().map(|run| self.link.settled(run)).collect();
        let runs: anyhow::Result<Vec<Value>> = runs.and_then(settle);
        let runs = runs
            .inspect_err(|why| say(format_args!("the records may be incomplete: {why:#}")))
            .ok();
        let incomplete = runs.iter().flatten().filter(|run| run["state"] == "incomplete");
        incomplete
            .take(3)
            .map(describe_run)
            .for_each(|line| say(pawmark_core::text::printable(&line)));
        Finished::new(status, runs.map(|runs| self.summary(&runs, skipped)))
    }

    fn summary(&self, runs: &[Value], skipped: &[&Choice]) -> Summary {
        let reason = |run: &Value| match self.choices.get(text(run, "test")) {
            Some(Choice { runs: true, code: Some(code), reason: Some(why), .. }) => {
                (code.clone(), why.clone())
            }
            Some(_) => ("forced".into(), "its driver did not skip it".into()),
            None => ("new".into(), "no record yet".into()),
        };
        let did_not_run = |choice: &&&Choice| runs.iter().all(|run| run["test"] != choice.name);
        let (left_out, skipped): (Vec<&Choice>, Vec<&Choice>) =
            skipped.iter().filter(did_not_run).partition(|choice| choice.is_left_out());
        let ran = runs.iter().map(|run| (Some(reason(run)), 0.0));
        Summary {
            started: true,
            failed: runs.iter().filter(|run| run["verdict"] == "failed").count(),
            pruned: skipped.iter().filter(|choice| choice.code.is_some()).count(),
            ..Summary::of_tests(ran.chain(skipped.iter().map(|choice| (None, choice.seconds))))
        }
        .leaving_out(left_out.iter().map(|choice| choice.name.clone()).collect())
    }
}
