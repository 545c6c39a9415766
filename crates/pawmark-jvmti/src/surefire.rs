//! The settings that Surefire and Failsafe pass to their JVM in a file.

use std::path::Path;

use pawmark_core::question::Values;
use pawmark_core::text;

/// These choose tests or shape reports, differ in every run, or are known from the class path.
#[rustfmt::skip]
const IDLE: &[&str] = &[
    "tc.*", "includes*", "excludes*", "specificTest*", "requestedTest", "groups", "excludegroups",
    "*junit5engines", "fork*", "preferTestsFromInStream", "fail*", "rerunFailingTestsCount",
    "mainCliOptions*", "isTrimStackTrace", "*Directory", "runStatisticsFile", "runOrderRandomSeed",
    "pluginPid", "processChecker", "shutdown", "systemExitTimeout", "*lassPathUrl.*",
];

/// Since 2.20 the file's folder is an argument of its own, two before its name.
pub fn facts(arguments: &[String]) -> Values {
    let is_file = |argument: &String| {
        let name = argument.rsplit('/').next().unwrap_or_default();
        name.starts_with("surefire") && name.ends_with("tmp") && !name.starts_with("surefire_")
    };
    let Some(position) = arguments.iter().rposition(is_file) else { return Values::new() };
    let path = Path::new(&arguments[position.saturating_sub(2)]).join(&arguments[position]);
    let file = text::from_bytes(&std::fs::read(path).unwrap_or_default());
    let settings = file.lines().filter_map(|line| line.split_once('='));
    settings
        .filter(|(name, _)| !text::matches_any(IDLE, name))
        .map(|(name, value)| (format!("Surefire's {name}"), value.into()))
        .collect()
}
