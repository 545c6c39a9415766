//! `cargo test` and `cargo nextest run`: makes the wrapper the runner of their test binaries.

mod binary;
mod config;

use std::process::ExitStatus;

pub use self::binary::{is_test_binary, wrap};
use self::config::Config;
use super::Tool;
use crate::invocation::as_text;

pub const WRAPPER: &str = "pawmark-cargo-runner";

/// Those of Cargo's and nextest's options before a subcommand whose value may be the next word.
const VALUED_OPTIONS: [&str; 9] = [
    "--color",
    "--config",
    "--config-file",
    "--explain",
    "--manifest-path",
    "--profile",
    "--tool-config-file",
    "-P",
    "-Z",
];

/// Aliases may name each other, even in a circle.
const MAX_ALIASES: usize = 8;

pub fn stand_in(mut tool: Tool) -> ExitStatus {
    tool.drop_shims();
    if !tool.is_recorded() {
        return tool.replace();
    }
    let given = tool.arguments.iter().map(|word| as_text(word));
    let mut words: Vec<String> = given.take_while(|word| word != "--").collect();
    let mut config = Config::find(&tool.environment);
    for _ in 0..MAX_ALIASES {
        let Some(at) = subcommands(&words).next().filter(|at| words[*at] != "test") else { break };
        let Some(meaning) = config.alias(&words[at]) else { break };
        words.splice(at..=at, meaning);
    }
    let names: Vec<&str> = subcommands(&words).map(|at| words[at].as_str()).collect();
    if !matches!(names[..], ["test" | "t", ..] | ["nextest", "run" | "r", ..]) {
        return tool.replace();
    }
    tool.report_in("cargo");
    config.add_options(&words);
    if targets().iter().any(|target| config.may_have_runner(target)) {
        return tool
            .fall_back("Pawmark needs the target's runner for itself, so leave yours unset");
    }
    for target in targets() {
        tool.environment.set(&config::runner_variable(&target), tool.shim.folder.join(WRAPPER));
    }
    tool.replace()
}

/// The targets whose binaries run here as they are.
fn targets() -> [String; 2] {
    ["gnu", "musl"].map(|library| format!("{}-unknown-linux-{library}", std::env::consts::ARCH))
}

/// The positions of the words that are neither options nor a toolchain.
fn subcommands(words: &[String]) -> impl Iterator<Item = usize> {
    let is_value = |at: usize| at > 0 && VALUED_OPTIONS.contains(&words[at - 1].as_str());
    (0..words.len()).filter(move |at| !words[*at].starts_with(['-', '+']) && !is_value(*at))
}
