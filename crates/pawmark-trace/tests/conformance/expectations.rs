//! Runs each program, and compares its events with the ones that its comments name.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use super::stage::{Setup, Stage, Verdict, source_of, trial};
use super::witness;

const PROGRAMS: &[&str] = &[
    "changes",
    #[cfg(target_arch = "x86_64")]
    "foreign_abi",
    "inherited",
    "interpreters",
    "io_uring",
    "long_paths",
    "lookups",
    "network",
    "opens",
    "other_root",
    "processes",
    "signals",
];

const LOADER: &str = if cfg!(target_arch = "x86_64") {
    "/lib64/ld-linux-x86-64.so.2"
} else {
    "/lib/ld-linux-aarch64.so.1"
};

pub fn trials() -> Vec<Trial> {
    let for_setup = |setup| {
        let conforms = PROGRAMS.iter().map(move |name| {
            trial(format!("{setup:?}::reports::{name}"), move || conforms(setup, name))
        });
        conforms.chain(witness::trials(setup))
    };
    Setup::ALL.into_iter().flat_map(for_setup).collect()
}

fn conforms(setup: Setup, name: &str) -> Verdict {
    let stage = Stage::new();
    let program = stage.compile(name);
    let run = stage.run(&mut stage.traced(setup, &[&program]))?.succeeded();
    let reported: Vec<String> = run
        .events
        .iter()
        .skip_while(|line| *line != "marker begin")
        .skip(1)
        .take_while(|line| *line != "marker end")
        .filter(|line| !is_loader_work(line))
        .map(|line| line.replace(program.to_str().unwrap(), "PROGRAM").replace(LOADER, "LOADER"))
        .collect();
    let expected = expected_in(&source_of(name));
    assert!(reported == expected, "reported {reported:#?}\nexpected {expected:#?}");
    assert_eq!(run.events.last().unwrap(), "exit");
    Ok(())
}

fn expected_in(source: &Path) -> Vec<String> {
    let text = fs::read_to_string(source).unwrap();
    text.lines().filter_map(|line| Some(line.split_once("// -> ")?.1.to_owned())).collect()
}

/// What the loader does differs from system to system. The witness checks it.
fn is_loader_work(line: &str) -> bool {
    !line.starts_with("exec ") && line.contains(".so")
}
