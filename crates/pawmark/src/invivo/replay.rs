//! `pawmark invivo replay`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};
use pawmark_engine::project::Project;
use pawmark_invivo::state::Saved;
use pawmark_invivo::verdict::{Message, Outcome};

use super::agents;
use crate::fleet::link::Link;
use crate::report;

const MAIN: &str = "java.pawmark.invivo.Replay";
const MOST_BYTES: u64 = 512 << 20;
const EXIT_INCONCLUSIVE: u8 = 3;

#[derive(clap::Args)]
pub struct Replay {
    /// A failure's cause, or the file of its state [default: the newest state]
    #[arg(value_name = "CAUSE|FILE")]
    state: Option<PathBuf>,
    /// The application's folders and jars, separated by colons [default: as in production]
    #[arg(long, value_delimiter = ':', value_name = "PATHS")]
    class_path: Vec<PathBuf>,
    /// The JVM with its options, after -- [default: java]
    #[arg(last = true)]
    java: Vec<OsString>,
}

pub fn replay(project: &Project, arguments: Replay, json: bool) -> anyhow::Result<ExitCode> {
    let saved = Saved::parse(&fetch(project, arguments.state)?).map_err(|why| anyhow!(why))?;
    let (settings, scratch) = (super::settings(project, &[]), tempfile::tempdir()?);
    let mut paths = arguments.class_path;
    if paths.is_empty() {
        paths.extend(saved.class_path.iter().map(PathBuf::from));
    }
    for (number, jar) in paths.clone().iter().enumerate().filter(|(_, path)| path.is_file()) {
        let folder = scratch.path().join(number.to_string());
        paths.extend(pawmark_instrument::unnest(jar, &folder).map_err(anyhow::Error::msg)?);
    }
    let java = if arguments.java.is_empty() { vec!["java".into()] } else { arguments.java };
    let command = [java, vec!["-cp".into(), std::env::join_paths(paths)?, MAIN.into()]].concat();
    let last = |messages: std::sync::mpsc::Receiver<Message>| {
        let all: Vec<_> = messages.into_iter().collect();
        all.into_iter().find(|it| matches!(it, Message::Verdict(..) | Message::Disabled(..)))
    };
    let verdict = match agents::run(project, (settings, Some(saved)), command, last)?.1.flatten() {
        Some(Message::Verdict(verdict, _)) => verdict,
        Some(Message::Disabled(_, why)) => bail!("the state cannot be replayed: {why}"),
        _ => bail!("the JVM ended without a verdict"),
    };
    let (binding, outcome) = (&verdict.binding, &verdict.outcome);
    report::print(json, &verdict, || match outcome {
        Outcome::Passed => vec![format!("{binding} passes in that state.")],
        Outcome::Inconclusive { reason } => vec![format!("{binding} is inconclusive: {reason}.")],
        Outcome::Failed(failure) => {
            let stack = failure.stack.lines().map(|line| line.replace('\t', "    "));
            [format!("{binding} fails in that state:")].into_iter().chain(stack).collect()
        }
    })?;
    Ok(match outcome {
        Outcome::Passed => ExitCode::SUCCESS,
        Outcome::Failed(_) => ExitCode::FAILURE,
        Outcome::Inconclusive { .. } => EXIT_INCONCLUSIVE.into(),
    })
}

/// From a file here, or else from the collector.
fn fetch(project: &Project, wanted: Option<PathBuf>) -> anyhow::Result<Vec<u8>> {
    let Some(wanted) = wanted else {
        let entries = fs::read_dir(super::state_file(project, "").with_file_name(""))
            .into_iter()
            .flatten()
            .flatten();
        let newest = entries.max_by_key(|entry| entry.metadata().and_then(|it| it.modified()).ok());
        let missing = "no state is saved here; run with --save-state, or name a cause that `pawmark invivo status` shows";
        return read(&newest.context(missing)?.path());
    };
    match wanted
        .to_str()
        .filter(|it| !wanted.is_file() && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
    {
        None => read(&wanted),
        Some(cause) if super::state_file(project, cause).exists() => {
            read(&super::state_file(project, cause))
        }
        Some(cause) => Link::find(project)?.send(&format!("/api/invivo/states/{cause}"), None),
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (mut bytes, unreadable) = (Vec::new(), || format!("cannot read {}", path.display()));
    let file = File::open(path).with_context(unreadable)?;
    ensure!(
        file.metadata()?.len() <= MOST_BYTES,
        "{} is larger than the limit of 512 MiB",
        path.display()
    );
    file.take(MOST_BYTES).read_to_end(&mut bytes).with_context(unreadable)?;
    Ok(pawmark_core::text::as_saved(&bytes))
}
