//! Finds out what works on this machine, by trying it.

use std::process::{Command, Stdio};
use std::time::Duration;

use pawmark_core::event::Action;
use pawmark_remote::Address;
use pawmark_store::{FORMAT_VERSION, Store};
use pawmark_system::process::SHELL;
use pawmark_trace::privilege::Privileges;
use pawmark_trace::{Launch, StartError, Tracer, TracerKind, Unavailable};
use serde::Serialize;

use crate::project::{self, Project};
use crate::run::tracer_name;
use crate::{config, inject, patterns, sharing};
#[cfg(target_os = "linux")]
use crate::{jvm, shims};

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// Whether `pawmark run` can record here.
    pub ok: bool,
    pub checks: Vec<Check>,
}

fn check(name: &'static str, result: Result<String, Unavailable>) -> Check {
    match result {
        Ok(detail) => Check { name, ok: true, detail, fix: None },
        Err(Unavailable { cause, fix }) => Check { name, ok: false, detail: cause, fix: Some(fix) },
    }
}

fn broken(cause: impl ToString, fix: &str) -> Unavailable {
    Unavailable { cause: cause.to_string(), fix: fix.into() }
}

pub fn diagnose(project: Result<Project, project::Error>, privileges: &Privileges) -> Diagnosis {
    let try_tracer = |kind| {
        let tracer = privileges.open(kind);
        privileges.renounce();
        check(tracer_name(kind), tracer.and_then(trace_a_shell))
    };
    let mut checks = TracerKind::HERE.iter().copied().map(try_tracer).collect::<Vec<_>>();
    let mut ok = checks.iter().any(|tracer| tracer.ok);
    match project {
        Ok(project) => {
            let file = project.root.join(config::FILE_NAME);
            let with = if file.exists() { "with a valid" } else { "without a" };
            let detail = format!("{}, {with} {}", project.root.display(), config::FILE_NAME);
            let records = check("records", records(&project));
            ok &= records.ok;
            checks.extend([
                check("project", Ok(detail)),
                records,
                check("pytest", pytest(&project)),
                #[cfg(target_os = "linux")]
                check("jvm", jvm(&project)),
                #[cfg(target_os = "linux")]
                check("shims", shims(&project)),
            ]);
            checks.extend(unmatched_patterns(&project).map(|it| check("patterns", Err(it))));
            let address = project.sharing.address.as_ref();
            checks.extend(address.map(|address| check("remote", remote(&project, address))));
        }
        Err(error) => {
            ok = false;
            checks.push(check("project", Err(broken(error, "Correct that, and try again."))));
        }
    }
    Diagnosis { ok, checks }
}

/// A tracer that fails its self-test does not start, or reports a loss.
fn trace_a_shell(tracer: Box<dyn Tracer>) -> Result<String, Unavailable> {
    let command = [SHELL[0], SHELL[1], "exit"].map(Into::into).to_vec();
    let mut trace =
        tracer.start(&Launch { command, environment: vec![] }).map_err(|error| match error {
            StartError::Tracer(unavailable) => unavailable,
            StartError::Command(error) => {
                broken(format!("cannot run {}: {error}", SHELL[0]), "Install a shell.")
            }
        })?;
    let (mut is_seen, mut has_lost, mut has_ended) = (false, false, false);
    while !has_ended {
        std::thread::sleep(Duration::from_millis(1));
        has_ended = !matches!(trace.status(), Ok(None));
        trace.drain(&mut |event| {
            has_lost |= matches!(event.action, Action::Lost(_));
            is_seen |= matches!(event.action, Action::Exec { .. });
        });
    }
    let silent =
        || broken("it starts, but misses accesses", "Use the other tracer, with --tracer.");
    (is_seen && !has_lost).then(|| "traced a test program".into()).ok_or_else(silent)
}

fn remote(project: &Project, address: &Address) -> Result<String, Unavailable> {
    let packs = sharing::open(project, address).and_then(|it| pawmark_remote::count_packs(&it));
    let mode = if project.sharing.is_read_only { ", read-only" } else { "" };
    let fix = "Until that is mended, runs use their own records alone.";
    match packs {
        Ok(count) => Ok(format!("{address}{mode}; packs: {count}")),
        Err(error) => Err(broken(format!("{address}: {error}"), fix)),
    }
}

fn records(project: &Project) -> Result<String, Unavailable> {
    let folder = project.records_folder();
    let holder = if folder.exists() { &folder } else { &project.root };
    if let Err(error) = pawmark_system::files::check_writable(holder) {
        let cause = format!("cannot write in {}: {error}", holder.display());
        return Err(broken(cause, "Make that folder yours to write in."));
    }
    if !Store::exists(&folder) {
        return Ok("none yet".into());
    }
    match Store::open(&folder).and_then(|store| store.count_tests()) {
        Ok(count) => Ok(format!("{} in format {FORMAT_VERSION}", crate::summary::tests(count))),
        Err(error @ pawmark_store::Error::Damaged) => {
            Err(broken(error, "Delete .pawmark, and the next run records everything again."))
        }
        Err(error) => Err(broken(error, "Until then, runs skip nothing and record nothing.")),
    }
}

fn unmatched_patterns(project: &Project) -> Option<Unavailable> {
    let folder = project.records_folder();
    let store = Store::exists(&folder).then(|| Store::open(&folder).ok())??;
    let unmatched = patterns::unmatched(&project.config, &store);
    let complaints: Vec<String> = unmatched.into_iter().map(|it| it.complaint).collect();
    let fix = "Use the names that `pawmark status` lists, with * for any text.";
    (!complaints.is_empty()).then(|| broken(complaints.join("; "), fix))
}

fn pytest(project: &Project) -> Result<String, Unavailable> {
    if cfg!(windows) {
        return Ok("counts as one test on Windows".into());
    }
    let unwritable = |error| broken(error, "Set XDG_CACHE_HOME to a folder that you may write in.");
    inject::extract_python(project).map_err(unwritable)?;
    let script = "import sys, pytest; print(*sys.version_info[:2], pytest.__version__)";
    let mut python = Command::new("python3");
    project.environment.give_to(python.args(["-c", script]));
    let output = python.stdin(Stdio::null()).stderr(Stdio::null()).output();
    let output =
        output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
    let numbers: Vec<u32> = output.split([' ', '.']).map_while(|part| part.parse().ok()).collect();
    let (Some(version), [major, minor, pytest, ..]) =
        (output.split_whitespace().nth(2), &numbers[..])
    else {
        return Ok(
            "not in the python3 on PATH; the adapter works in whichever one a command starts"
                .into(),
        );
    };
    let found = format!("pytest {version} on Python {major}.{minor}");
    if (*major, *minor) >= (3, 9) && (7..=9).contains(pytest) {
        Ok(found)
    } else {
        Err(broken(
            format!("{found} counts as one test"),
            "Use pytest 7 to 9 on Python 3.9 or later.",
        ))
    }
}

#[cfg(target_os = "linux")]
fn shims(project: &Project) -> Result<String, Unavailable> {
    match shims::expose(project, &mut project.environment.clone()) {
        None => Ok("not needed, since none of go, cargo, ctest and node is on PATH".into()),
        Some(Ok(folder)) => Ok(format!("for {}", shims::tools_in(&folder).join(", "))),
        Some(Err(fix)) => Err(broken("they have no place", &format!("Please {fix}."))),
    }
}

#[cfg(target_os = "linux")]
fn jvm(project: &Project) -> Result<String, Unavailable> {
    use std::path::Path;

    use pawmark_core::injection::AGENT_FILE;

    let folder = jvm::extract(project);
    let folder =
        folder.map_err(|fix| broken("the agent has no place", &format!("Please {fix}.")))?;
    let home = project.environment.get("JAVA_HOME").filter(|home| !home.is_empty());
    let mut java = Command::new(home.map_or("java".into(), |it| Path::new(it).join("bin/java")));
    java.arg(format!("-agentpath:{}", folder.join(AGENT_FILE).display())).arg("-version");
    let Ok(output) = java.stdin(Stdio::null()).output() else {
        return Ok("none in JAVA_HOME or on PATH; the agent works in JDK 8 to 25".into());
    };
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if !output.status.success() {
        return Err(broken(said.trim(), "Use a JDK for the same processor and C library."));
    }
    let version = said.lines().find(|line| line.contains(" version ")).unwrap_or("the JVM");
    Ok(format!("{version} loads the agent"))
}
