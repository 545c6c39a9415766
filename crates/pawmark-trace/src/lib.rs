//! Syscall tracers for one process tree, behind one trait.

use std::ffi::OsString;
use std::io;
use std::os::fd::BorrowedFd;
use std::process::ExitStatus;

use pawmark_core::event::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TracerKind {
    Ebpf,
    Ptrace,
}

/// A command to trace. It inherits the folder, descriptors, process group and signal dispositions.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The program, searched for in the `PATH` of `environment`, and its arguments.
    pub command: Vec<OsString>,
    /// The command's whole environment.
    pub environment: Vec<(OsString, OsString)>,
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
    fn ready(&self) -> BorrowedFd<'_>;

    /// Hands over every event of the syscalls that returned before this call, and resets `ready`.
    fn drain(&mut self, sink: &mut dyn FnMut(Event));

    /// The command's status, once it has ended. Never blocks.
    fn status(&mut self) -> io::Result<Option<ExitStatus>>;
}

/// Does the part of a tracer's set-up that may need privileges.
pub fn open(kind: TracerKind) -> Result<Box<dyn Tracer>, Unavailable> {
    Err(Unavailable { cause: format!("{kind:?} is not part of this build"), fix: String::new() })
}
