//! Traces one command as Pawmark would, and writes its events to a file.

use std::collections::HashMap;
use std::io::Write;
use std::{env, fs, process};

use nix::poll::{PollFd, PollFlags, poll};
use pawmark_core::event::{Action, Event};
use pawmark_trace::{Launch, StartError, TracerKind, privilege};

use super::render::Renderer;

pub const FLAG: &str = "--drive";
/// Set to leave the events undrained until the command has ended or a second has passed.
pub const BUSY: &str = "DRIVER_BUSY";
pub const TRACER_UNAVAILABLE: i32 = 125;
pub const CANNOT_EXECUTE: i32 = 127;

/// Arguments: the flag, the tracer, the file for events, and the command.
pub fn main() -> ! {
    let privileges = privilege::lower();
    let arguments: Vec<_> = env::args_os().skip(2).collect();
    let kind = if arguments[0] == "Ebpf" { TracerKind::Ebpf } else { TracerKind::Ptrace };
    // A thread from before the privileges go, which must lose them too.
    std::thread::spawn(|| {
        loop {
            std::thread::park();
        }
    });
    let tracer = privileges.open(kind);
    privileges.renounce();
    privileges.renounce();

    let launch = Launch { command: arguments[2..].to_vec(), environment: privileges.environment() };
    let began = now();
    let mut trace = match tracer.map_err(StartError::Tracer).and_then(|it| it.start(&launch)) {
        Ok(trace) => trace,
        Err(StartError::Command(_)) => process::exit(CANNOT_EXECUTE),
        Err(StartError::Tracer(unavailable)) => {
            eprintln!("{unavailable}. {}", unavailable.fix);
            process::exit(TRACER_UNAVAILABLE);
        }
    };
    process::Command::new("/bin/sh").args(["-c", "test -e bystander"]).status().unwrap();
    if env::var_os(BUSY).is_some() {
        for _ in (0..100).take_while(|_| trace.status().unwrap().is_none()) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    let mut out = std::io::BufWriter::new(fs::File::create(&arguments[1]).unwrap());
    let mut renderer = Renderer::default();
    let mut family = Family::default();
    let status = loop {
        poll(&mut [PollFd::new(trace.ready(), PollFlags::POLLIN)], None::<u16>).unwrap();
        let status = trace.status().unwrap();
        trace.drain(&mut |event| {
            assert!((began..now() + 1_000_000_000).contains(&event.time), "{event:?}");
            family.check(&event);
            writeln!(out, "{}", renderer.line(&event.action)).unwrap();
        });
        if let Some(status) = status {
            break status;
        }
    };
    out.flush().unwrap();
    drop(trace);
    process::exit(status.code().unwrap_or(1));
}

fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64
}

/// Checks that every event comes from a live thread that has been announced.
#[derive(Default)]
struct Family {
    processes: HashMap<u32, u32>,
    started: bool,
    overflowed: bool,
}

impl Family {
    fn check(&mut self, event: &Event) {
        self.overflowed |= event.action == Action::Lost(pawmark_core::event::Loss::Overflow);
        if self.overflowed {
            return;
        }
        if !std::mem::replace(&mut self.started, true) {
            self.processes.insert(event.thread, event.process);
        }
        // The last thread to end may be one of io_uring's workers, which are not announced.
        let thread = if event.action == Action::Exit { event.process } else { event.thread };
        assert_eq!(self.processes.get(&thread), Some(&event.process), "{event:?}");
        match event.action {
            Action::Spawn { child } => self.processes.extend([(child, child)]),
            Action::ThreadStart { thread } => self.processes.extend([(thread, event.process)]),
            Action::Exit => self.processes.retain(|_, process| *process != event.process),
            _ => {}
        }
    }
}
