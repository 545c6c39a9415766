//! `pawmark test` inside a run: an adapter for one test.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::process::ExitStatus;

use pawmark_core::digest::Digest;
use pawmark_core::injection::{SOCKET_VARIABLE, STDIN_VARIABLE};
use pawmark_core::marker::{self, PROTOCOL_VERSION};
use pawmark_core::question::Question;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::process::{Pid, PidfdFlags};

use crate::invocation::{Environment, Invocation};
use crate::signals::Relay;
use crate::{inject, process, protocol};

/// What the calling script gives the test as standard input.
enum Feed {
    /// Nothing, or what the tracer already watches.
    None,
    File(Digest),
    Unknown,
}

/// Whether a `pawmark run` is above this process, recording or not.
pub fn is_inside_run(environment: &Environment) -> bool {
    environment.get(SOCKET_VARIABLE).is_some() || process::is_nested()
}

pub fn run_inside(
    name: &str,
    invocation: &Invocation,
    outer: &Environment,
    all: bool,
) -> ExitStatus {
    let Some(socket) = outer.get(SOCKET_VARIABLE).filter(|socket| !socket.is_empty()) else {
        return process::replace_with(invocation, outer);
    };
    let mut environment = outer.clone();
    inject::hide(&mut environment);
    let mut question = Question {
        token: protocol::unique_token(),
        facts: invocation.facts(&std::env::current_dir().unwrap_or_default()),
        variables: environment.values(),
        tests: vec![name.into()],
        all: all.then(|| "--all was given".into()),
        ..Question::default()
    };
    match feed(outer) {
        Feed::None => {}
        Feed::File(digest) => {
            _ = question.facts.insert("standard input".into(), digest.to_string())
        }
        Feed::Unknown => question.all = Some("another program feeds its standard input".into()),
    }
    send(&["hello", &PROTOCOL_VERSION.to_string(), &question.token, "pawmark test"]);
    let answer = protocol::ask(socket, &question).unwrap_or_default();
    if !answer.skip.is_empty() {
        return ExitStatus::default();
    }
    let relay = if answer.recording { Relay::start().ok() } else { None };
    let Some(mut relay) = relay else {
        return process::replace_with(invocation, &environment);
    };
    send(&["enter", &format!("test:{name}")]);
    send(&["outputs"]);
    let status = supervise(invocation, &environment, &mut relay)
        .unwrap_or_else(|error| process::not_started(invocation, &error));
    send(&[if status.success() { "passed" } else { "failed" }, name]);
    status
}

fn supervise(
    invocation: &Invocation,
    environment: &Environment,
    relay: &mut Relay,
) -> io::Result<ExitStatus> {
    let mut child = process::command(invocation, environment).spawn()?;
    let Ok(ended) = rustix::process::pidfd_open(Pid::from_child(&child), PidfdFlags::empty())
    else {
        return child.wait();
    };
    loop {
        let watch = |descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN);
        let _ = poll(&mut [ended.as_fd(), relay.descriptor()].map(watch), None);
        relay.pass_on(child.id());
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
    }
}

fn send(fields: &[&str]) {
    for path in marker::paths(&fields.iter().map(|field| field.as_bytes()).collect::<Vec<_>>()) {
        let _ = rustix::fs::access(path, rustix::fs::Access::EXISTS);
    }
}

fn feed(environment: &Environment) -> Feed {
    let stdin = io::stdin();
    let is_the_runs =
        environment.get(STDIN_VARIABLE) == Some(OsStr::new(&inject::stdin_identity()));
    let Some(status) = rustix::fs::fstat(&stdin).ok().filter(|_| !is_the_runs) else {
        return Feed::None;
    };
    match FileType::from_raw_mode(status.st_mode) {
        FileType::RegularFile => {
            rest_of_file(status.st_size as u64).map_or(Feed::Unknown, Feed::File)
        }
        FileType::CharacterDevice => {
            let is_null =
                rustix::fs::stat("/dev/null").is_ok_and(|it| it.st_rdev == status.st_rdev);
            if is_null { Feed::None } else { Feed::Unknown }
        }
        // `make -j` gives its jobs an empty pipe that nobody writes to.
        _ => {
            let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
            let _ = poll(&mut watched, Some(&Timespec::default()));
            if watched[0].revents() == PollFlags::HUP { Feed::None } else { Feed::Unknown }
        }
    }
}

/// Hashes what the test would read from standard input, without using it up.
fn rest_of_file(size: u64) -> Option<Digest> {
    let mut offset = rustix::fs::tell(io::stdin()).ok()?;
    let (mut digest, mut buffer) = (Digest::default(), vec![0; 1 << 16]);
    while offset < size {
        let count =
            rustix::io::pread(io::stdin(), &mut buffer[..], offset).ok().filter(|it| *it > 0)?;
        digest = Digest::of_parts([&digest.0[..], &buffer[..count]]);
        offset += count as u64;
    }
    Some(digest)
}
