//! Lists as people save them, and as Pawmark writes them.

mod delimited;
mod layouts;
mod workbooks;
mod writing;

use pawmark_report::Test;

fn test(name: &str, description: &str, steps: &[&str], minutes: Option<f64>) -> Test {
    let steps = steps.iter().map(|step| step.to_string()).collect();
    Test { name: name.into(), description: description.into(), steps, minutes, ..Test::default() }
}

#[track_caller]
fn read(bytes: impl AsRef<[u8]>) -> Vec<Test> {
    pawmark_lists::read(bytes.as_ref()).unwrap()
}

#[track_caller]
fn names(bytes: impl AsRef<[u8]>) -> Vec<String> {
    read(bytes).into_iter().map(|test| test.name).collect()
}

/// The message must begin with the place and the cause, and go on to a fix.
#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, start: &str) {
    let why = pawmark_lists::read(bytes.as_ref()).unwrap_err();
    assert!(why.starts_with(start) && why.contains("; "), "{why}");
}
