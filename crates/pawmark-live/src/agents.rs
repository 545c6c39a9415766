//! Runs a command whose JVMs have the agent, and hears what they say.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, Scope};
use std::time::Duration;

use anyhow::Context;
use pawmark_engine::invocation::Invocation;
use pawmark_engine::project::Project;
use pawmark_engine::{kit, process};
use pawmark_invivo::settings::Settings;
use pawmark_invivo::state::Saved;
use pawmark_invivo::verdict::{Message, Orders};
use pawmark_invivo::{LAB_STATES, SOCKET_VARIABLE};

const SWITCH_INTERVAL: Duration = Duration::from_millis(200);
const WAITING_MESSAGES: usize = 1024;

struct Agents<'run> {
    project: &'run Project,
    settings: Settings,
    replay: Option<Saved>,
    has_ended: AtomicBool,
}

/// Returns the command's status, and the result of `hear`, whose messages end after the command.
pub fn run<T: Send>(
    project: &Project,
    (settings, replay): (Settings, Option<Saved>),
    mut command: Vec<OsString>,
    hear: impl FnOnce(Receiver<Message>) -> T + Send,
) -> anyhow::Result<(ExitStatus, Option<T>)> {
    let private = std::fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("pawmark-").permissions(private).tempdir();
    let folder = folder.context("cannot make a folder for the agent's socket; set TMPDIR")?;
    let (socket, mut environment) = (folder.path().join("socket"), project.environment.clone());
    let listener = UnixListener::bind(&socket)
        .context("cannot listen for the agent; set TMPDIR to a short path")?;
    kit::expose_to_production(project, &mut command, &mut environment)
        .context("the agent has no place")?;
    environment.set(SOCKET_VARIABLE, &socket);

    let (agents, supervisor) = (
        Agents { project, settings, replay, has_ended: false.into() },
        process::Supervisor::prepare(),
    );
    let (heard, messages) = mpsc::sync_channel(WAITING_MESSAGES);
    Ok(thread::scope(|scope| {
        let (agents, listener) = (&agents, &listener);
        scope.spawn(move || {
            let streams = listener.incoming().take_while(|_| !agents.has_ended.load(SeqCst));
            streams.flatten().for_each(|stream| _ = agents.serve(scope, stream, heard.clone()));
        });
        let hearing = scope.spawn(|| hear(messages));
        let status = supervisor.run(&Invocation::of(command), &environment);
        agents.has_ended.store(true, SeqCst);
        // SAFETY: it takes a descriptor that is open. This ends the wait for a connection.
        unsafe { libc::shutdown(std::os::fd::AsRawFd::as_raw_fd(listener), libc::SHUT_RDWR) };
        (status, hearing.join().ok())
    }))
}

impl Agents<'_> {
    fn is_on(&self) -> bool {
        self.replay.is_some() || !crate::off_file(self.project).exists()
    }

    fn serve<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        mut stream: UnixStream,
        heard: SyncSender<Message>,
    ) -> std::io::Result<()> {
        let (mut is_on, lines) = (self.is_on(), BufReader::new(stream.try_clone()?).lines());
        let (settings, replay) = (self.settings.clone(), self.replay.clone());
        let orders =
            Orders { settings, is_on, lab_states: self.project.root.join(LAB_STATES), replay };
        stream.write_all(&[serde_json::to_vec(&orders)?, vec![b'\n']].concat())?;
        let (is_open, closed) = mpsc::channel::<()>();
        scope.spawn(move || {
            let messages =
                lines.map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
            messages.for_each(|message| _ = heard.send(message));
            drop(is_open);
        });
        scope.spawn(move || {
            while closed.recv_timeout(SWITCH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                if self.has_ended.load(SeqCst) {
                    // A JVM may outlive the command. What it has sent can still be read.
                    _ = stream.shutdown(Shutdown::Both);
                } else if is_on != self.is_on() {
                    is_on = !is_on;
                    _ = stream.write_all(format!("{is_on}\n").as_bytes());
                }
            }
        });
        Ok(())
    }
}
