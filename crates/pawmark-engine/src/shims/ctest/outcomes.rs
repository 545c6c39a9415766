//! Which tests passed, as CTest judged them.

use std::fs;
use std::path::Path;
use std::process::ExitStatus;
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::Test;
use crate::channel::send;

const FAILURES: &str = "Testing/Temporary/LastTestsFailed.log";

/// A test that never started has no scope for its outcome to reach.
pub fn report(tests: &[&Test], status: ExitStatus, build_folder: &Path, since: SystemTime) {
    if status.success() {
        return tests.iter().for_each(|test| send(&["passed", &test.name]));
    }
    let Some(log) = fresh(&build_folder.join(FAILURES), since).filter(|_| status.code().is_some())
    else {
        return;
    };
    // Each line is `NUMBER:NAME`.
    let failed: FxHashSet<&str> =
        log.split('\n').filter_map(|line| Some(line.split_once(':')?.1)).collect();
    let (mut by_name, mut by_process) = (FxHashMap::default(), FxHashMap::default());
    for test in tests {
        *by_name.entry(&test.name).or_insert(0) += 1;
        *by_process.entry((&test.command, test.folder())).or_insert(0) += 1;
    }
    for test in tests {
        // CTest may have stopped before a test that another's process was taken for.
        let is_distinct =
            by_name[&test.name] == 1 && by_process[&(&test.command, test.folder())] == 1;
        if failed.contains(test.name.as_str()) {
            send(&["failed", &test.name]);
        } else if is_distinct && !failed.is_empty() {
            send(&["passed", &test.name]);
        }
    }
}

/// CTest leaves the log of an earlier failure in place.
fn fresh(path: &Path, since: SystemTime) -> Option<String> {
    let is_fresh = fs::metadata(path).ok()?.modified().ok()? > since;
    is_fresh.then(|| fs::read_to_string(path).ok())?
}
