//! `pawmark test` inside a run.

use std::process::ExitStatus;

use pawmark_core::injection::SOCKET_VARIABLE;
use pawmark_core::question::Question;

use crate::channel::Channel;
use crate::invocation::{Environment, Invocation};
use crate::{inject, process, solo};

/// Whether a `pawmark run` is above this process, recording or not.
pub fn is_inside_run(environment: &Environment) -> bool {
    environment.get(SOCKET_VARIABLE).is_some() || process::is_nested()
}

pub fn run_inside(
    name: &str,
    invocation: &Invocation,
    outer: &Environment,
    all: bool,
) -> ExitStatus {
    let Some(channel) = Channel::open(outer, "pawmark test") else {
        return process::replace_with(invocation, outer);
    };
    let mut environment = inject::hidden(outer);
    let question = Question {
        facts: invocation.facts(&std::env::current_dir().unwrap_or_default()),
        variables: environment.values(),
        tests: vec![name.into()],
        all: all.then(|| "--all was given".into()),
        ..Question::default()
    };
    inject::defeat_go_cache(&mut environment);
    solo::run(&channel, question, &[&["outputs"]], invocation, &environment).unwrap_or_default()
}
