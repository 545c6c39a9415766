//! CTest: lists its tests, asks which are due, and has it run those.

mod hook;
pub mod listing;
pub mod options;
mod outcomes;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::SystemTime;

use pawmark_core::question::{Question, Values};
use pawmark_system::signals::Relay;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::hook::HOOK;
use self::hook::Hook;
use self::listing::{Names, Test};
use self::options::Options;
use super::Tool;
use crate::channel::{Channel, send};
use crate::invocation::{Environment, as_text};
use crate::{inject, process, say};

const NO_LISTING: &str =
    "it does not list them, which needs CMake 3.14 or later and output that is not quiet";
const NO_HOOK: &str =
    "it does not load a library from LD_PRELOAD, so use a dynamically linked ctest";

struct Ctest<'run> {
    tool: &'run Tool,
    options: Options,
    /// As the tests get it.
    environment: Environment,
}

pub(super) fn stand_in(mut tool: Tool) -> ExitStatus {
    tool.drop_shims();
    if !tool.is_recorded() {
        return tool.replace();
    }
    tool.report_in("ctest");
    let Some(options) = Options::parse(&tool.arguments) else { return tool.replace() };
    let ctest = Ctest { tool: &tool, options, environment: inject::hidden(&tool.environment) };
    let started = SystemTime::now();
    // This process becomes a runner only if it can keep the tests apart. What its children read
    // until then belongs to the command.
    match ctest.list() {
        Ok((tests, _)) if tests.is_empty() => tool.replace(),
        Ok((tests, names)) => ctest.select(&tests, &names, started),
        Err(why) => tool.fall_back(&why),
    }
}

impl Ctest<'_> {
    fn output(&self, arguments: &[OsString], environment: &Environment) -> Option<String> {
        let output =
            self.tool.command(arguments, environment).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn names(&self, more: &[&str]) -> Option<Names> {
        let arguments = self.options.for_listing(&[more, &["-N"]].concat());
        Names::parse(&self.output(&arguments, &self.environment)?)
    }

    fn hook(&self, tests: &[&Test]) -> Result<Hook, String> {
        let folder = &self.tool.shim.folder;
        Hook::prepare(folder, tests, &self.environment)
            .map_err(|error| format!("cannot write in {}: {error}", folder.display()))
    }

    /// The tests that are enabled.
    fn list(&self) -> Result<(Vec<Test>, Names), String> {
        // This comes first and has no hook, since it may start programs to discover their tests.
        let names = self.names(&[]).ok_or(NO_LISTING)?;
        let hook = self.hook(&[])?;
        let arguments = self.options.for_listing(&["--show-only=json-v1"]);
        let output = self.output(&arguments, &hook.environment).ok_or(NO_LISTING)?;
        let mut tests = listing::parse_tests(&output).ok_or(NO_LISTING)?;
        tests.retain(|test| !test.is_disabled());
        if hook.got_in() { Ok((tests, names)) } else { Err(NO_HOOK.into()) }
    }

    fn select(&self, tests: &[Test], names: &Names, started: SystemTime) -> ExitStatus {
        let Some(channel) = Channel::open(&self.tool.environment, "ctest") else {
            return self.tool.replace();
        };
        let folder = &names.build_folder;
        self.read_configuration(folder);
        send(&["enter", "aside"]);
        let answer = channel.ask(self.question(tests, folder));
        let relay = if answer.recording { Relay::start().ok() } else { None };
        let Some(mut relay) = relay else { return self.tool.replace() };

        let skips = answer.skip.iter().filter_map(|at| tests.get(*at));
        let mut skipped: FxHashSet<&str> = skips.map(|test| test.name.as_str()).collect();
        let mut arguments = self.tool.arguments.clone();
        if !skipped.is_empty() {
            match self.without(&skipped, names) {
                Some(Rest::Nothing) => {
                    say(match answer.left_out[..] {
                        [] => {
                            "ctest has nothing to run, since nothing that its tests touched has changed"
                        }
                        _ => "ctest has nothing to run within the budget or the shard",
                    });
                    return ExitStatus::default();
                }
                Some(Rest::Numbers(numbers)) => arguments = self.options.with(&["-I", &numbers]),
                None => skipped.clear(),
            }
        }
        // A record of one test must not vouch for a namesake whose process cannot be known.
        skipped.extend(tests.iter().filter(|it| it.command.is_empty()).map(|it| it.name.as_str()));
        let due: Vec<&Test> = tests.iter().filter(|it| !skipped.contains(&*it.name)).collect();
        let hook = match self.hook(&due) {
            Ok(hook) => hook,
            Err(why) => return self.tool.fall_back(&why),
        };
        let status =
            process::supervise(self.tool.command(&arguments, &hook.environment), &mut relay)
                .unwrap_or_else(|error| self.tool.not_started(&error));
        if !relay.was_signalled {
            outcomes::report(&due, status, folder, started);
        }
        status
    }

    /// Makes every test rest on what steers CTest without showing in its listing.
    fn read_configuration(&self, folder: &Path) {
        for name in ["CTestCustom.cmake", "CTestCustom.ctest"] {
            send(&["read", &as_text(folder.join(name).as_ref())]);
        }
        // Presets set variables and time limits. This reads their files, and those that they include.
        if self.options.has_preset {
            self.output(&self.options.for_listing(&["--list-presets"]), &self.environment);
        }
    }

    fn question(&self, tests: &[Test], folder: &Path) -> Question {
        let mut settings = Values::new();
        for test in tests {
            settings.entry(test.setting()).or_default().push_str(&test.definition());
        }
        let facts = [
            ("arguments", serde_json::json!(self.options.telling).to_string()),
            ("folder", as_text(folder.as_ref())),
            ("time limit", time_limit(folder)),
        ];
        Question {
            facts: facts.map(|(fact, value)| (fact.into(), value)).into(),
            settings,
            variables: self.environment.values(),
            tests: tests.iter().map(|test| test.name.clone()).collect(),
            together: together(tests),
            all: self.options.all.clone(),
            ..Question::default()
        }
    }

    /// `None` if CTest cannot be brought to leave these tests out and to keep all others.
    fn without(&self, skipped: &FxHashSet<&str>, names: &Names) -> Option<Rest> {
        let mut due: Vec<&str> = names.enabled().map(|(_, name)| name).collect();
        due.retain(|name| !skipped.contains(name));
        if due.is_empty() {
            return Some(Rest::Nothing);
        }
        let wanted: FxHashSet<&str> = due.iter().copied().collect();
        let try_numbers_of = |numbered: &Names| {
            let chosen = numbered.enabled().filter(|(_, name)| wanted.contains(name));
            // A start, an end and a stride of 0 leave only the single numbers.
            let numbers = chosen.fold("0,0,0".into(), |list, (it, _)| format!("{list},{it}"));
            let result = self.names(&["-I", &numbers])?;
            let is_exact = result.enabled().map(|(_, name)| name).eq(due.iter().copied());
            is_exact.then_some(Rest::Numbers(numbers))
        };
        // `-I` counts after the filters by name, but before the user's own `-I` and before fixtures.
        try_numbers_of(names).or_else(|| try_numbers_of(&self.names(&["-I", "1,,1", "-FA", ".*"])?))
    }
}

/// What is left to run.
enum Rest {
    Nothing,
    /// The value for `-I`.
    Numbers(String),
}

/// The tests of each fixture, and each test with those that it depends on.
fn together(tests: &[Test]) -> Vec<Vec<usize>> {
    let positions: FxHashMap<&str, usize> = tests.iter().map(|it| &*it.name).zip(0..).collect();
    let mut fixtures = BTreeMap::<&str, Vec<usize>>::new();
    let mut sets = Vec::new();
    for (position, test) in tests.iter().enumerate() {
        let roles = ["FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP"];
        for fixture in roles.iter().flat_map(|role| test.list(role)) {
            fixtures.entry(fixture).or_default().push(position);
        }
        let earlier = test.list("DEPENDS").filter_map(|name| positions.get(name));
        sets.extend(earlier.map(|earlier| vec![*earlier, position]));
    }
    sets.extend(fixtures.into_values());
    sets
}

/// The default for tests without one. The rest of its file describes the machine.
fn time_limit(folder: &Path) -> String {
    let files = ["CTestConfiguration.ini", "DartConfiguration.tcl"];
    let texts = files.map(|name| fs::read_to_string(folder.join(name)).unwrap_or_default());
    texts.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with("TimeOut:")).collect()
}
