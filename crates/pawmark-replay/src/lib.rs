//! Selection, tried on a project's own history.

pub mod findings;
mod scratch;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use pawmark_engine::config::Granularity;

use self::findings::Figures;
pub use self::scratch::{Commit, Scratch};

pub struct Options {
    pub commits: u16,
    /// The last of them.
    pub to: String,
    /// A shell command that is run at each commit, and not timed.
    pub setup: Option<String>,
    /// The folder to work in, if it is to be kept.
    pub keep: Option<PathBuf>,
    pub granularity: Option<Granularity>,
    pub command: Vec<OsString>,
}

pub enum Tried {
    /// As the first, with nothing to select from.
    Recorded(Option<String>),
    Measured(Figures),
    Unusable(&'static str),
}

pub fn try_commit(
    scratch: &Scratch,
    commit: &Commit,
    has_records: bool,
    is_stopped: &AtomicBool,
) -> Result<Tried> {
    let go_on = || if is_stopped.load(Ordering::Relaxed) { bail!("interrupted") } else { Ok(()) };
    if !scratch.prepare(commit)? {
        return Ok(Tried::Unusable("the set-up failed"));
    }
    go_on()?;
    // Pawmark goes first, so any cold cache counts against it.
    let selected = scratch.run_pawmark(commit, "selected", &[])?;
    let Some(summary) = &selected.summary else {
        return Ok(Tried::Unusable("the command did not start, or could not be traced"));
    };
    if !has_records {
        return Ok(Tried::Recorded(scratch.warn_of_the_original()));
    }
    go_on()?;
    let full = scratch.run_plain(commit)?;
    go_on()?;
    // A plain run does not tell which tests failed.
    let audit = (!full.passed).then(|| scratch.run_pawmark(commit, "shadow", &["--shadow"]));
    Ok(Tried::Measured(Figures::of(summary, &selected, &full, audit.transpose()?)))
}
