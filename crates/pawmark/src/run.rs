//! `pawmark run` and `pawmark test`.

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use pawmark_client::drive::drive;
use pawmark_engine::invocation::{Environment, Invocation, Mode};
use pawmark_engine::journal::{self, Entry};
use pawmark_engine::project::Project;
use pawmark_engine::run::{Finished, Options};
use pawmark_engine::steering::Wish;
use pawmark_engine::{named, process, say};
use pawmark_survey::confirm::Trial;
use pawmark_trace::privilege::Privileges;

use crate::arguments::Run;
use crate::junit;

pub fn run(
    test: Option<String>,
    arguments: Run,
    json: bool,
    environment: &Environment,
    privileges: &Privileges,
) -> anyhow::Result<ExitCode> {
    let mut invocation = Invocation { command: arguments.command, test, mode: Mode::default() };
    let (granularity, order, began) =
        (arguments.granularity.map(Into::into), arguments.order, Instant::now());
    let stands_alone = arguments.services || arguments.replayed || arguments.trial.is_some();
    if !stands_alone && named::is_inside_run(environment) {
        privileges.renounce();
        process::exit_like(match &invocation.test {
            Some(name) => named::run_inside(name, &invocation, environment, arguments.all),
            None => process::replace_with(&invocation, environment),
        });
    }
    let mut project = Project::find(environment.clone())?;
    project.sharing.is_read_only |= arguments.read_only;
    arguments.junit.iter().try_for_each(|path| junit::prepare(path))?;
    invocation.mode = project.mode(granularity, arguments.isolate);
    let wish = match &arguments.trial {
        Some(path) => Wish::Trial(Trial::read(path)?.tests),
        None if order.is_wanted() => Wish::Ordered(order.budget),
        None => Wish::Usual,
    };
    let Finished { status, summary, outcomes, fates } = if arguments.services {
        privileges.renounce();
        drive(&project, &invocation, arguments.all, granularity, &wish)
    } else {
        let options = Options {
            all: arguments.all,
            tracer: arguments.tracer.map(Into::into),
            shard: arguments.shard,
            is_shadow: arguments.shadow,
            lists_fates: arguments.junit.is_some(),
            wish,
        };
        pawmark_engine::run::run(&project, &invocation, &options, privileges)
    };
    if let Some(path) = &arguments.trial {
        Trial { outcomes, ..Trial::default() }.write(path)?;
    }
    if let Some(summary) = summary {
        arguments.junit.iter().for_each(|path| junit::write(path, &fates));
        let (seconds, passed) = (began.elapsed().as_secs_f64(), status.success());
        // Only reports would lack it.
        let _ = journal::append(
            &project,
            &Entry { seconds, passed, ..Entry::new(&project, &invocation, &summary) },
        );
        if json {
            _ = writeln!(std::io::stderr(), "{}", serde_json::json!(summary))
        } else {
            say(summary)
        }
    }
    process::exit_like(status)
}
