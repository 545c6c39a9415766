//! Says when a test has failed for no change that it touched.

use pawmark_core::footprint::Outcome;
use pawmark_core::text;
use pawmark_insight::flaky::{self, History};
use pawmark_store::Store;

use crate::observed::Observed;
use crate::say;

/// Each takes the reading of all its inputs.
const MAX_TESTS: usize = 3;

pub fn tell_of_sudden_failures(observed: &Observed, store: &Store) {
    let failed = observed.recording.tests.iter().filter(|(_, it)| it.outcome == Outcome::Failed);
    let history =
        |test: &String| Some(History { test: test.clone(), footprints: store.history(test)? });
    let findings = store.consistently(|| {
        let histories: Vec<History> =
            failed.take(MAX_TESTS).filter_map(|it| history(&it.0)).collect();
        flaky::find(&histories, store)
    });
    for failure in
        findings.failures.iter().filter(|it| it.changed.as_ref().is_some_and(Vec::is_empty))
    {
        say(format_args!(
            "{} has passed with the same code and project files; `pawmark flaky` looks for the cause",
            text::printable(&failure.name)
        ));
    }
}
