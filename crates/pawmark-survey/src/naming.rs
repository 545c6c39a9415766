//! Which tests there are, and which of them a user means.

use std::collections::HashSet;

use pawmark_core::selection::Decision;
use pawmark_core::text;
use pawmark_engine::plan::Plan;

/// The tests of several commands. Where they share one, the latest command speaks for it.
pub fn distinct_tests(plans: &[Plan]) -> Vec<(&str, &Decision)> {
    let mut earlier = HashSet::new();
    let mut tests = Vec::new();
    for plan in plans {
        let first_new = tests.len();
        tests.extend(plan.decisions().into_iter().filter(|(name, _)| !earlier.contains(name)));
        earlier.extend(tests[first_new..].iter().map(|(name, _)| *name));
    }
    tests
}

/// A test may be named by a pattern, or without its file, its package or its parameters.
pub fn is_meant(wanted: &str, name: &str) -> bool {
    ["", "*::", "*.", "*#"].iter().any(|before| {
        ["", "[*", "::*", "#*", "(*", " *"]
            .iter()
            .any(|after| text::matches(&format!("{before}{wanted}{after}"), name))
    })
}
