//! Starting a command untraced, and ending as it did.

use std::io;
use std::process::{Command, ExitStatus};

use pawmark_system::process::exited;
pub use pawmark_system::process::{exit_like, supervise};
use pawmark_system::signals::Relay;

use crate::invocation::{Environment, Invocation, as_text};
use crate::say;

pub fn command(invocation: &Invocation, environment: &Environment) -> Command {
    let mut command = Command::new(&invocation.command[0]);
    environment.give_to(command.args(&invocation.command[1..]));
    command
}

/// Becomes the command. Returns only if it cannot start.
pub fn replace_with(invocation: &Invocation, environment: &Environment) -> ExitStatus {
    not_started(
        invocation,
        &pawmark_system::process::replace_with(command(invocation, environment)),
    )
}

/// Runs a command as the user would, with its signals passed on.
pub struct Supervisor(io::Result<Relay>);

impl Supervisor {
    /// This forks, so it must come before any thread that may wait for the end of a pipe.
    pub fn prepare() -> Self {
        Self(Relay::start())
    }

    pub fn run(self, invocation: &Invocation, environment: &Environment) -> ExitStatus {
        let run = |mut relay| supervise(command(invocation, environment), &mut relay);
        self.0.and_then(run).unwrap_or_else(|error| not_started(invocation, &error))
    }
}

/// Says why a command did not start, and returns the status that a shell would give.
pub fn not_started(invocation: &Invocation, error: &io::Error) -> ExitStatus {
    let program = as_text(&invocation.command[0]);
    let code = if error.kind() != io::ErrorKind::NotFound {
        say(format_args!("cannot run {program}: {error}"));
        126
    } else if program.contains('=') && !program.contains(' ') {
        say(format_args!("cannot find {program}; to set a variable, put `env` in front of it"));
        127
    } else if program.contains(' ') {
        say(format_args!("cannot find `{program}`; give each word separately, or use sh -c"));
        127
    } else if std::env::var_os("SUDO_UID").is_some() {
        say(format_args!(
            "cannot find {program}; sudo replaces PATH, so use sudo env \"PATH=$PATH\" pawmark"
        ));
        127
    } else {
        say(format_args!("cannot find {program}; check its name, its #! line and PATH"));
        127
    };
    exited(code)
}

/// Whether another Pawmark is above this process. Its variables may have been hidden or scrubbed.
pub fn is_nested() -> bool {
    let status = |process: &str| std::fs::read(format!("/proc/{process}/stat")).ok();
    // The file reads `pid (name) state parent ...`, and the name may hold any character.
    let name_and_parent = |process: &str| {
        let status = String::from_utf8_lossy(&status(process)?).into_owned();
        let (name, rest) = status.split_once('(')?.1.rsplit_once(") ")?;
        Some((name.to_string(), rest.split(' ').nth(1)?.to_string()))
    };
    let mut lineage = std::iter::successors(name_and_parent("self"), |(_, up)| name_and_parent(up));
    lineage.next().is_some_and(|(own, _)| lineage.any(|(name, _)| name == own))
}

/// The status for a command whose own is not known.
pub fn failure() -> ExitStatus {
    exited(125)
}
