//! Brings the adapter into every Node.js process of a command.

use std::io;
use std::path::PathBuf;

use pawmark_core::attribution::Attribution;
use pawmark_core::injection::NODE_VARIABLE;

use crate::inject::{self, File};
use crate::invocation::Environment;
use crate::project::Project;
use crate::say;

const ENTRY: &str = "pawmark.cjs";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../../adapters/node/", $name)))),*]
    };
}

const FILES: &[File] = embed![
    "channel.cjs",
    "hooks.cjs",
    "hooks.mjs",
    "injection.cjs",
    "jest-sandbox.cjs",
    "jest-worker.cjs",
    "jest.cjs",
    "mocha-files.cjs",
    "mocha-worker.cjs",
    "mocha.cjs",
    "modules.cjs",
    "node-test.cjs",
    "pawmark.cjs",
    "probes.cjs",
    "runner.cjs",
    "sources.cjs",
    "variables.cjs",
    "vite.cjs",
    "vitest-worker.cjs",
    "vitest.cjs"
];

/// Returns the folder of the adapter.
pub fn expose(project: &Project, environment: &mut Environment) -> io::Result<PathBuf> {
    let extract_into = |parent: PathBuf| {
        // Scripts split `NODE_OPTIONS` without regard to quotes.
        if parent.to_str().is_none_or(|path| path.contains([' ', '"', '\\'])) {
            return Err(io::Error::other("set XDG_CACHE_HOME to a path without spaces or quotes"));
        }
        inject::extract(&parent, "node", FILES, "")
    };
    let folder =
        extract_into(project.cache_folder()).or_else(|_| extract_into(project.records_folder()))?;
    let option = format!("--require={}", folder.join(ENTRY).display());
    inject::prepend(environment, "NODE_OPTIONS", (&option).into(), " ");
    environment.set(NODE_VARIABLE, option);
    Ok(folder)
}

pub fn tell_of_misses(folder: &io::Result<PathBuf>, run: &Attribution) {
    if let Err(fix) = folder
        && run.has_named("node_modules")
    {
        say(format_args!("the adapter for Node.js has no place, so its tests all run: {fix}"));
    }
}
