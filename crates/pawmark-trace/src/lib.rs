//! Syscall tracers for one process tree, behind one trait.

use std::ffi::OsString;
use std::io;
#[cfg(target_os = "linux")]
use std::os::fd::BorrowedFd;
use std::process::{Command, ExitStatus};

use pawmark_core::event::{Action, Event, Found, Interference, LookupKind};

pub mod dtrace;
#[cfg(target_os = "linux")]
mod linux;
pub mod privilege;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod self_test;

#[cfg(target_os = "linux")]
pub use self::linux::decode::{Decoder, program};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TracerKind {
    Ebpf,
    Ptrace,
    Dtrace,
}

impl TracerKind {
    /// Those of this system, the best first.
    pub const HERE: &[Self] =
        if cfg!(target_os = "linux") { &[Self::Ebpf, Self::Ptrace] } else { &[Self::Dtrace] };
}

/// A command to trace. It inherits the folder, descriptors, process group and signal dispositions.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The program, searched for in the `PATH` of `environment`, and its arguments.
    pub command: Vec<OsString>,
    /// The command's whole environment.
    pub environment: Vec<(OsString, OsString)>,
}

impl Launch {
    fn as_command(&self) -> Result<Command, StartError> {
        let Some((program, arguments)) = self.command.split_first() else {
            let error = io::Error::new(io::ErrorKind::InvalidInput, "the command is empty");
            return Err(StartError::Command(error));
        };
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(self.environment.iter().cloned());
        Ok(command)
    }
}

/// Why a tracer cannot work here.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unavailable {
    pub cause: String,
    pub fix: String,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The command has not run, so it may be started again in another way.
    #[error(transparent)]
    Tracer(#[from] Unavailable),
    /// The program could not be executed.
    #[error(transparent)]
    Command(io::Error),
}

/// A tracer that is ready to start one command.
pub trait Tracer {
    fn kind(&self) -> TracerKind;

    /// Needs no privileges. Call it on the thread that called [`open`].
    fn start(self: Box<Self>, launch: &Launch) -> Result<Box<dyn Trace>, StartError>;
}

/// A running, traced command. Dropping it stops the reports and leaves surviving processes unharmed.
pub trait Trace {
    /// The command's process id, for signals.
    fn pid(&self) -> u32;

    /// Becomes readable when the command has ended, and soon after events have arrived.
    #[cfg(target_os = "linux")]
    fn ready(&self) -> BorrowedFd<'_>;

    /// Hands over every event of the syscalls that returned before this call, and resets `ready`.
    fn drain(&mut self, sink: &mut dyn FnMut(Event));

    /// The command's status, once it has ended. Never blocks.
    fn status(&mut self) -> io::Result<Option<ExitStatus>>;
}

/// Does the part of a tracer's set-up that may need privileges.
///
/// The ptrace tracer has no such part, so [`Tracer::start`] is the first to tell whether it works.
pub fn open(kind: TracerKind) -> Result<Box<dyn Tracer>, Unavailable> {
    match kind {
        #[cfg(target_os = "linux")]
        TracerKind::Ebpf => Ok(Box::new(linux::EbpfTracer::open()?)),
        #[cfg(target_os = "linux")]
        TracerKind::Ptrace => Ok(Box::new(linux::PtraceTracer)),
        #[cfg(not(target_os = "linux"))]
        TracerKind::Dtrace => dtrace::open(),
        _ => Err(Unavailable {
            cause: format!("there is no such tracer on {}", std::env::consts::OS),
            fix: "Use --tracer auto.".into(),
        }),
    }
}

/// The first word of a script's first line, after the `#!`.
fn interpreter_in(text: &[u8]) -> Option<Vec<u8>> {
    let line = text.split(|byte| b"\n\0".contains(byte)).next()?;
    line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty()).map(Into::into)
}

/// A name that could not be made may only have lacked its folder, or the right to write there.
fn folder_of(path: &[u8]) -> Action {
    let end = path.iter().rposition(|byte| *byte != b'/').unwrap_or(0);
    let start = path[..end].iter().rposition(|byte| *byte == b'/').unwrap_or(0);
    let path = if start == 0 { b"/".into() } else { path[..start].into() };
    Action::Lookup { path, follow: true, kind: LookupKind::Other, found: Found::Unsure }
}

fn full_folder(path: Vec<u8>) -> Action {
    Action::Lookup { path, follow: false, kind: LookupKind::Full, found: Found::Yes }
}

/// What being traced did to a process, and what the user can do about it.
pub fn advice(interference: &Interference) -> String {
    let remedy = "Use the eBPF tracer, which has no such effect: run Pawmark with sudo, or grant \
                  it `cap_bpf,cap_perfmon=p` with setcap.";
    match interference {
        Interference::Ptrace => format!(
            "A process tried to use ptrace, as debuggers and LeakSanitizer do, and that fails \
             under the ptrace tracer. {remedy} Or turn leak detection off with \
             ASAN_OPTIONS=detect_leaks=0."
        ),
        Interference::Setuid { path } => format!(
            "{} ran without its setuid, setgid or file-capability privileges, which the kernel \
             withholds under the ptrace tracer. {remedy}",
            String::from_utf8_lossy(path)
        ),
    }
}
