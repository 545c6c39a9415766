//! `pawmark invivo`.

mod api;
mod replay;
mod status;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use pawmark_engine::project::Project;
use pawmark_engine::{process, say};
use pawmark_invivo::settings::Share;
use pawmark_live::{production, settings};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = "Start with: pawmark invivo -- java -jar app.jar")]
pub struct Invivo {
    #[command(subcommand)]
    action: Option<Action>,
    /// The share of a bound method's calls that may start a test [default: 0.01]
    #[arg(long, value_parser = share, value_name = "SHARE")]
    probability: Option<Share>,
    /// The share of the time that tests may take from the application [default: 0.005]
    #[arg(long, value_parser = share, value_name = "SHARE")]
    budget: Option<Share>,
    /// Folders and jars with the tests, separated by colons
    #[arg(long, value_delimiter = ':', value_name = "PATHS")]
    class_path: Vec<PathBuf>,
    /// Keep the state of each kind of failure, for a replay
    #[arg(long)]
    save_state: bool,
    /// Run tests even without the kernel's confinement
    #[arg(long)]
    no_confine: bool,
    /// The file of JSON Lines [default: .pawmark/invivo/verdicts.jsonl]
    #[arg(long, value_name = "FILE")]
    verdicts: Option<PathBuf>,
    /// The application's command, after --
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the verdicts by binding, and the failures by cause
    Status,
    /// Run a test again on the state that made it fail
    Replay(replay::Replay),
    /// Stop all tests in this project's running and future instances
    Off,
    /// Undo `off`
    On,
    /// Write the jar with the annotations
    Api(api::Api),
}

fn share(text: &str) -> Result<Share, String> {
    text.trim().parse::<f64>().or(Err("give a number from 0 to 1, such as 0.01"))?.try_into()
}

pub fn invivo(project: &Project, arguments: Invivo, json: bool) -> anyhow::Result<ExitCode> {
    match arguments.action {
        Some(Action::Status) => status::status(project, json),
        Some(Action::Replay(replay)) => replay::replay(project, replay, json),
        Some(Action::Off) => switch(project, false),
        Some(Action::On) => switch(project, true),
        Some(Action::Api(api)) => api::write(project, api, json),
        None => {
            let mut settings = settings(project, &arguments.class_path);
            settings.probability = arguments.probability.unwrap_or(settings.probability);
            settings.budget = arguments.budget.unwrap_or(settings.budget);
            settings.save_state |= arguments.save_state;
            settings.confine &= !arguments.no_confine;
            process::exit_like(production::run(
                project,
                settings,
                arguments.verdicts,
                arguments.command,
            )?)
        }
    }
}

fn switch(project: &Project, is_on: bool) -> anyhow::Result<ExitCode> {
    pawmark_live::switch(project, is_on)?;
    say(format_args!("in-vivo tests are {}", if is_on { "on" } else { "off" }));
    Ok(ExitCode::SUCCESS)
}
