//! `pawmark invivo replay`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use pawmark_engine::project::Project;
use pawmark_invivo::verdict::Outcome;

use crate::report;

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
    let Replay { state, class_path, java } = arguments;
    let verdict = pawmark_live::replay::replay(project, state, class_path, java)?;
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
