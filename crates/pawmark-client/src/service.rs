//! Runs a service with probes, and its relay beside it.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, bail};
use pawmark_engine::invocation::Invocation;
use pawmark_engine::project::Project;
use pawmark_engine::{kit, process, say};
use pawmark_git::Checkout;
use pawmark_relay::{Relay, Settings};

use crate::SOURCES_VARIABLE;

const RELAY_VARIABLE: &str = "PAWMARK_RELAY";
pub const PACKAGES_VARIABLE: &str = "PAWMARK_PACKAGES";

/// The folder of a service's sources, from the root of its repository.
pub fn folder(
    project: &Project,
    checkout: Option<&Checkout>,
    given: Option<&str>,
) -> anyhow::Result<String> {
    let folder = match (given, checkout) {
        (Some(given), _) => {
            let parts = given.split('/').filter(|part| !matches!(*part, "" | "."));
            parts.collect::<Vec<_>>().join("/")
        }
        (None, Some(checkout)) => project
            .folder
            .strip_prefix(&checkout.root)
            .unwrap_or(Path::new(""))
            .to_string_lossy()
            .into(),
        (None, None) => String::new(),
    };
    if let Some(checkout) = checkout
        && (folder.contains("..") || !checkout.root.join(&folder).is_dir())
    {
        bail!("{} has no folder {folder}; give --folder from that root", checkout.root.display());
    }
    Ok(folder)
}

fn bind() -> anyhow::Result<Relay> {
    Relay::bind().context("cannot listen for the service's processes")
}

pub fn run(
    project: &Project,
    settings: Settings,
    sources: Option<&Path>,
    packages: Option<String>,
    command: Vec<OsString>,
) -> anyhow::Result<ExitStatus> {
    let relay = bind()?;
    let sources = match sources {
        Some(given) => {
            given.canonicalize().with_context(|| format!("cannot find {}", given.display()))?
        }
        None => settings.checkout.as_ref().map_or(&project.root, |it| &it.root).clone(),
    };
    let mut environment = project.environment.clone();
    kit::expose_to_service(project, &mut environment);
    environment.set(RELAY_VARIABLE, relay.name());
    environment.set(SOURCES_VARIABLE, sources);
    packages.into_iter().for_each(|packages| environment.set(PACKAGES_VARIABLE, packages));

    let (name, supervisor) = (settings.service.clone(), process::Supervisor::prepare());
    let running = relay.start(settings, std::process::id());
    let status = supervisor.run(&Invocation::of(command), &environment);
    if !running.finish() && !matches!(status.code(), Some(126 | 127)) {
        say(format_args!(
            "no process of {name} had probes; they are for the JVM, Python and Node.js, and for code beneath --sources"
        ));
    }
    Ok(status)
}

/// Prints the name of a relay, and returns in two processes. Call it before any thread has started.
///
/// The relay must be no child of the service, which might wait for it, nor die of its signals.
pub fn attach(settings: Settings) -> anyhow::Result<()> {
    let relay = bind()?;
    let service = std::os::unix::process::parent_id();
    let nowhere = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: this process has one thread.
    match unsafe { libc::fork() } {
        -1 => return Err(std::io::Error::last_os_error()).context("cannot start a relay"),
        0 => {}
        _ => {
            println!("{}", relay.name());
            return Ok(());
        }
    }
    // SAFETY: these calls take no pointers.
    unsafe {
        libc::setsid();
        libc::signal(libc::SIGTERM, libc::SIG_IGN);
        libc::dup2(nowhere.as_raw_fd(), libc::STDIN_FILENO);
        libc::dup2(nowhere.as_raw_fd(), libc::STDOUT_FILENO);
    }
    let running = relay.start(settings, service);
    running.wait_for_last_connection();
    running.finish();
    Ok(())
}
