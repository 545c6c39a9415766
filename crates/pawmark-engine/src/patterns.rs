//! Finds the patterns in the configuration that fit no test, and so protect none.

use pawmark_core::text;
use pawmark_store::Store;

use crate::config::{self, Config};
use crate::say;

pub struct Unmatched {
    pub complaint: String,
    /// A wider pattern that fits a test.
    pub suggestion: Option<String>,
}

pub fn unmatched(config: &Config, store: &Store) -> Vec<Unmatched> {
    let pinned = config.always_run.iter().map(|pattern| ("always-run", pattern));
    let declared = config.inputs.iter().flat_map(|it| &it.tests).map(|it| ("[[inputs]]", it));
    let patterns: Vec<_> = pinned.chain(declared).collect();
    if patterns.is_empty() {
        return Vec::new();
    }
    let tests = store.test_names().unwrap_or_default();
    let fits = |pattern: &String| tests.iter().any(|test| text::matches(pattern, test));
    let describe = |(key, pattern): (&str, &String)| {
        let (file, shown) = (config::FILE_NAME, text::printable(pattern));
        let wider = [format!("{pattern}::*"), format!("*::{pattern}"), format!("*{pattern}*")];
        Unmatched {
            complaint: format!("`{shown}` under {key} in {file} is no recorded test's whole name"),
            suggestion: wider.into_iter().find(fits).map(|it| text::printable(&it)),
        }
    };
    patterns.into_iter().filter(|(_, it)| !tests.is_empty() && !fits(it)).map(describe).collect()
}

/// A pattern that is not even part of a name may be meant for a command that has yet to run.
pub fn warn_of_partial_names(config: &Config, store: &Store) {
    for Unmatched { complaint, suggestion } in unmatched(config, store) {
        if let Some(wider) = suggestion {
            say(format_args!("{complaint}; did you mean `{wider}`?"));
        }
    }
}
