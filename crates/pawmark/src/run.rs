//! `pawmark run` and `pawmark test`.

use std::io::Write;
use std::process::ExitCode;

use pawmark_engine::invocation::{Environment, Invocation, Mode};
use pawmark_engine::project::Project;
use pawmark_engine::run::{Finished, Options};
use pawmark_engine::{named, process, say};
use pawmark_trace::privilege::Privileges;

use crate::arguments::Run;
use crate::fleet;

pub fn run(
    test: Option<String>,
    arguments: Run,
    json: bool,
    environment: &Environment,
    privileges: &Privileges,
) -> anyhow::Result<ExitCode> {
    let mut invocation = Invocation { command: arguments.command, test, mode: Mode::default() };
    let granularity = arguments.granularity;
    if arguments.services {
        privileges.renounce();
        let project = Project::find(environment.clone())?;
        finish(fleet::drive(project, &invocation, arguments.all, granularity), json);
    } else if named::is_inside_run(environment) {
        privileges.renounce();
        process::exit_like(match &invocation.test {
            Some(name) => named::run_inside(name, &invocation, environment, arguments.all),
            None => process::replace_with(&invocation, environment),
        });
    }
    let project = Project::find(environment.clone())?;
    invocation.mode = project.mode(granularity.map(Into::into), arguments.isolate);
    let options = Options { all: arguments.all, tracer: arguments.tracer.map(Into::into) };
    finish(pawmark_engine::run::run(&project, &invocation, &options, privileges), json)
}

fn finish(Finished { status, summary }: Finished, json: bool) -> ! {
    match summary {
        Some(summary) if json => _ = writeln!(std::io::stderr(), "{}", serde_json::json!(summary)),
        Some(summary) => say(summary),
        None => {}
    }
    process::exit_like(status)
}
