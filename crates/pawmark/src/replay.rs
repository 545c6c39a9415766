//! `pawmark replay`: selection, tried on a project's own history.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use pawmark_core::text::printable;
use pawmark_engine::project::Project;
use pawmark_engine::say;
use pawmark_replay::findings::{self, Findings, Row};
use pawmark_replay::{Options, Scratch, Tried, try_commit};

use crate::arguments::Granularity;
use crate::report;

const EXIT_INTERRUPTED: u8 = 130;

#[derive(Args)]
pub struct Replay {
    /// How many commits to try
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    commits: u16,
    /// The last of them
    #[arg(long, value_name = "REVISION", default_value = "HEAD")]
    to: String,
    /// A shell command that installs and builds, run at each commit and not timed
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// A new folder to work in, which is kept with its logs [default: a temporary one]
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// As for `run`
    #[arg(long)]
    granularity: Option<Granularity>,
    /// The test command, after --
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn replay(project: &Project, arguments: Replay, json: bool) -> Result<ExitCode> {
    // The command that is running gets a Ctrl-C too, and its end ends the replay.
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register(signal, is_stopped.clone())?;
    }
    let Replay { commits, to, setup, keep, granularity, command } = arguments;
    let granularity = granularity.map(Into::into);
    let options = Options { commits, to, setup, keep, granularity, command };
    let (scratch, commits) = Scratch::new(project, &options)?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left: {wide_msg}")?;
    let bar = ProgressBar::new(commits.len() as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_secs(1));
    let (mut rows, mut has_records) = (Vec::new(), false);
    for commit in commits {
        bar.set_message(printable(&commit.subject));
        let tried = try_commit(&scratch, &commit, has_records, &is_stopped);
        if is_stopped.load(Ordering::Relaxed) {
            break;
        }
        let row = match tried.inspect_err(|_| bar.finish_and_clear())? {
            Tried::Recorded(warning) => {
                warning.into_iter().for_each(|warning| bar.suspend(|| say(warning)));
                has_records = true;
                None
            }
            Tried::Measured(figures) => Some(Row::new(commit, Ok(figures))),
            Tried::Unusable(why) => Some(Row::new(commit, Err(why))),
        };
        if let Some(row) = row {
            let heading = rows.is_empty().then(findings::heading);
            let lines = || heading.into_iter().chain(row.lines()).collect();
            if !json {
                bar.suspend(|| report::print(false, &(), lines)).or_else(forgive_closed_pipe)?;
            }
            rows.push(row);
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    let (findings, is_stopped) = (Findings::of(rows), is_stopped.load(Ordering::Relaxed));
    let advice = || {
        let fix = "The scratch checkout has only what git has, so --setup must install the rest";
        format!("{fix}. The last output was:\n{}", scratch.last_output())
    };
    if findings.measured == 0 && !is_stopped {
        bail!("no commit could be measured. {}", advice());
    } else if findings.never_passed() && !is_stopped {
        say(format_args!("the command never passed. {}", advice()));
    }
    report::print(json, &findings, || findings.lines()).or_else(forgive_closed_pipe)?;
    Ok(if is_stopped { EXIT_INTERRUPTED } else { u8::from(findings.missed > 0) }.into())
}

/// The exit code must tell of a miss even if nobody reads on.
fn forgive_closed_pipe(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
}
