//! Runs a test again on a saved state.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use pawmark_client::link::Link;
use pawmark_engine::project::Project;
use pawmark_invivo::state::Saved;
use pawmark_invivo::verdict::{Message, Verdict};

use crate::agents;

const MAIN: &str = "java.pawmark.invivo.Replay";
const MOST_BYTES: u64 = 512 << 20;

/// Without `paths`, the class path is that of production.
pub fn replay(
    project: &Project,
    state: Option<PathBuf>,
    mut paths: Vec<PathBuf>,
    java: Vec<OsString>,
) -> anyhow::Result<Verdict> {
    let saved = Saved::parse(&fetch(project, state)?).map_err(|why| anyhow!(why))?;
    let (settings, scratch) = (crate::settings(project, &[]), tempfile::tempdir()?);
    if paths.is_empty() {
        paths.extend(saved.class_path.iter().map(PathBuf::from));
    }
    for (number, jar) in paths.clone().iter().enumerate().filter(|(_, path)| path.is_file()) {
        let folder = scratch.path().join(number.to_string());
        paths.extend(pawmark_instrument::unnest(jar, &folder).map_err(anyhow::Error::msg)?);
    }
    let java = if java.is_empty() { vec!["java".into()] } else { java };
    let command = [java, vec!["-cp".into(), std::env::join_paths(paths)?, MAIN.into()]].concat();
    let last = |messages: std::sync::mpsc::Receiver<Message>| {
        let all: Vec<_> = messages.into_iter().collect();
        all.into_iter().find(|it| matches!(it, Message::Verdict(..) | Message::Disabled(..)))
    };
    match agents::run(project, (settings, Some(saved)), command, last)?.1.flatten() {
        Some(Message::Verdict(verdict, _)) => Ok(*verdict),
        Some(Message::Disabled(_, why)) => bail!("the state cannot be replayed: {why}"),
        _ => bail!("the JVM ended without a verdict"),
    }
}

/// From a file here, or else from the collector.
fn fetch(project: &Project, wanted: Option<PathBuf>) -> anyhow::Result<Vec<u8>> {
    let Some(wanted) = wanted else {
        let entries = fs::read_dir(crate::state_file(project, "").with_file_name(""))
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
        Some(cause) if crate::state_file(project, cause).exists() => {
            read(&crate::state_file(project, cause))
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
