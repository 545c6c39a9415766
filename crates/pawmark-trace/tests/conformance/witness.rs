//! Compares the tracers with `strace -f`, which shares no code and no table with them.

use std::ffi::OsString;
use std::fs;

use libtest_mimic::Trial;

use super::render::text;
use super::stage::{CannotRun, Setup, Stage, Verdict, trial};

const PROGRAMS: [&str; 5] = ["changes", "interpreters", "lookups", "opens", "processes"];
const SCRIPT: &str = "mkdir -p a/b && echo text > a/b/file && cp -a a c && ln -s c/b/file link && \
                      cat link && ls -lR c && mv c d && chmod -R go-r d && rm -r a d link";

pub fn trials(setup: Setup) -> Vec<Trial> {
    let name = |name| format!("{setup:?}::agrees_with_strace::{name}");
    let programs = PROGRAMS.map(|program| {
        trial(name(program), move || agrees(setup, |stage| vec![stage.compile(program).into()]))
    });
    let shell = move || agrees(setup, |_| ["/bin/sh", "-c", SCRIPT].map(Into::into).into());
    programs.into_iter().chain([trial(name("shell"), shell)]).collect()
}

/// A call on a path, as strace saw it.
#[derive(Debug)]
struct Seen {
    syscall: String,
    name: String,
    succeeded: bool,
}

fn agrees(setup: Setup, command: impl Fn(&Stage) -> Vec<OsString>) -> Verdict {
    let stage = Stage::new();
    let command = command(&stage);
    let run = stage.run(&mut stage.traced(setup, &command))?.succeeded();
    let seen = witness(&command)?;
    assert!(seen.len() > 10);

    // Every call that strace saw has an event, in the same order and with the same outcome.
    let mut events = run.events.iter();
    for call in &seen {
        assert!(events.any(|event| reports(event, call)), "no {call:?} in {:#?}", run.events);
    }
    // Nothing is made up either.
    let reported = run.events.iter().filter(|event| event.starts_with("open")).count();
    let witnessed = seen.iter().filter(|call| call.succeeded && call.syscall.starts_with("open"));
    assert!(reported <= witnessed.count(), "too many opens in {:#?}", run.events);
    Ok(())
}

fn reports(event: &str, call: &Seen) -> bool {
    if let Some(payload) = call.name.strip_prefix("/dev/null/pawmark/") {
        return event == format!("marker {payload}");
    }
    let name = if call.name == "/proc/self/exe" { "" } else { &call.name };
    let is_lookup = event.starts_with("lookup ");
    let outcome_agrees =
        if call.succeeded { !is_lookup || event.ends_with(" Yes") } else { is_lookup };
    outcome_agrees && format!("{event} ").contains(&format!("{name} "))
}

fn witness(command: &[OsString]) -> Result<Vec<Seen>, CannotRun> {
    let stage = Stage::new();
    let log = stage.path("strace.log");
    let mut strace = stage.command("strace");
    strace.args(["-f", "-xx", "-e", "trace=%file", "-e", "status=successful,failed", "-o"]);
    let output = strace.arg(&log).args(command).output();
    let output = output.map_err(|error| CannotRun(format!("cannot run strace: {error}")))?;
    assert!(output.status.success(), "{output:?}");
    let log = fs::read_to_string(log).unwrap();
    let work = stage.work.to_str().unwrap();
    let relative = |call: Seen| Seen { name: call.name.replace(work, "~"), ..call };
    Ok(log.lines().filter_map(parse).map(relative).collect())
}

fn parse(line: &str) -> Option<Seen> {
    let (syscall, rest) = line.split_once(' ')?.1.trim_start().split_once('(')?;
    let mut strings = rest.split('"').skip(1).step_by(2);
    let hex = strings.nth(usize::from(syscall.starts_with("symlink")))?;
    let bytes: Vec<u8> = hex.split("\\x").flat_map(|byte| u8::from_str_radix(byte, 16)).collect();
    let is_nameless = bytes.is_empty() && !syscall.starts_with("exec");
    let syscall = if syscall == "creat" { "open" } else { syscall };
    (syscall != "getcwd" && !is_nameless).then(|| Seen {
        syscall: syscall.into(),
        name: text(&bytes),
        succeeded: !rest.contains(" = -1 "),
    })
}
