//! `pawmark run`: answers from the records if it can, and otherwise traces the command.

use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use pawmark_core::attribution::{Attribution, Ending, Notice, Settings};
use pawmark_core::context::Context;
use pawmark_core::footprint::{Discovery, Outcome, Recording};
use pawmark_core::injection::{ORDER_VARIABLE, SOCKET_VARIABLE};
use pawmark_core::input::{Input, Key, State};
use pawmark_core::peer::Peers;
use pawmark_core::selection::{self, Decision, Reason, World};
use pawmark_core::text;
use pawmark_insight::shard::Shard;
use pawmark_store::{Origin, Store};
use pawmark_system::paths::as_bytes;
use pawmark_system::real;
use pawmark_system::signals::Relay;
use pawmark_trace::privilege::Privileges;
use pawmark_trace::{Launch, StartError, Trace, TracerKind, Unavailable};
use pawmark_world::Files;
use rustc_hash::FxHashSet;

use crate::adapters::Adapters;
use crate::config::{Granularity, TracerChoice};
use crate::fates::{self, Fate};
use crate::invocation::Invocation;
use crate::observed::Observed;
use crate::plan::{Detail, Planner, command_context};
use crate::project::Project;
use crate::protocol::Server;
use crate::session::{Selection, Session};
use crate::shadow::{self, Shadow};
use crate::sharding::Sharding;
use crate::steering::{Steering, Wish};
use crate::summary::{self, Summary};
use crate::{caches, coverage, hints, inject, patterns, process, say, sharing, upkeep};

const TEMPORARY: &str = if cfg!(windows) { "TEMP" } else { "TMPDIR" };

pub struct Options {
    pub all: bool,
    pub tracer: Option<TracerChoice>,
    pub wish: Wish,
    pub shard: Option<Shard>,
    pub is_shadow: bool,
    pub lists_fates: bool,
}

pub struct Finished {
    pub status: ExitStatus,
    /// Missing when the command could not be started.
    pub summary: Option<Summary>,
    /// Of the tests in a trial.
    pub outcomes: Vec<(String, Outcome)>,
    /// If they were asked for.
    pub fates: Vec<Fate>,
}

impl Finished {
    pub fn new(status: ExitStatus, summary: Option<Summary>) -> Self {
        Self { status, summary, outcomes: Vec::new(), fates: Vec::new() }
    }
}

/// Why a command runs without being recorded.
struct Untraced(String);

struct Run<'run> {
    project: &'run Project,
    invocation: &'run Invocation,
    name: String,
    context: Context,
    /// Nanoseconds since the Unix epoch.
    start: i64,
    store: Store,
    files: Files,
}

pub fn run(
    project: &Project,
    invocation: &Invocation,
    options: &Options,
    privileges: &Privileges,
) -> Finished {
    let finished = Run::open(project, invocation).and_then(|run| run.go(options, privileges));
    finished.unwrap_or_else(|Untraced(why)| {
        say(format_args!("running every test and recording nothing: {why}"));
        privileges.renounce();
        // Tells each `pawmark test` beneath not to try again.
        let mut environment = project.environment.clone();
        environment.set(SOCKET_VARIABLE, "");
        Finished::new(process::replace_with(invocation, &environment), None)
    })
}

pub fn tracer_name(kind: TracerKind) -> &'static str {
    match kind {
        TracerKind::Ebpf => "ebpf",
        TracerKind::Ptrace => "ptrace",
        TracerKind::Dtrace => "dtrace",
    }
}

impl<'run> Run<'run> {
    fn open(project: &'run Project, invocation: &'run Invocation) -> Result<Self, Untraced> {
        Ok(Self {
            store: project.open_store().map_err(|error| unusable(project, &error))?,
            start: pawmark_world::now(),
            name: invocation.name(),
            context: command_context(project, invocation),
            files: project.files(),
            project,
            invocation,
        })
    }

    fn go(mut self, options: &Options, privileges: &Privileges) -> Result<Finished, Untraced> {
        let project = self.project;
        let is_trial = matches!(options.wish, Wish::Trial(_));
        if !is_trial {
            sharing::pull_before_run(project, &mut self.store);
        }
        let mut planner = Planner { project, store: &self.store, world: &mut self.files };
        let mut plan = planner.plan(&self.name, &self.context, Detail::Brief);
        if self.store.is_damaged() {
            self.store = project.replace_store().map_err(|error| unusable(project, &error))?;
            plan.command = Decision::runs(Reason::Unreadable);
        }
        let follows = self.store.clock();
        let is_needless = plan.skips_everything();
        if is_needless && !options.all && !options.is_shadow {
            let summary = Summary::of(plan.decisions().into_iter().map(|(_, decision)| decision));
            let tests = plan.decisions().into_iter().filter(|_| options.lists_fates);
            let fates = tests.map(|(name, _)| Fate::unaffected(name)).collect();
            self.close();
            return Ok(Finished { fates, ..Finished::new(ExitStatus::default(), Some(summary)) });
        }
        let why_all = if options.all {
            Some("--all was given")
        } else {
            plan.missed_its_tests.then_some("the command failed while tests were skipped")
        };
        let forced = why_all.map(|why| Reason::Forced { why: why.into() });
        let mut own = Decision { reason: forced.clone().or(plan.command.reason), ..plan.command };
        if options.is_shadow {
            shadow::overrule(std::slice::from_mut(&mut own));
        }
        drop(plan.tests);
        let mut steering = Steering::new(options.wish.clone());
        if steering.has_budget() {
            let mut planner = Planner { project, store: &self.store, world: &mut self.files };
            let mut plan = planner.plan(&self.name, &self.context, Detail::Changes);
            for (_, decision) in &mut plan.tests {
                decision.reason = decision.reason.take().or(forced.clone());
            }
            steering.foresee(plan, &self.store);
        }

        let failed = |error| Untraced(format!("cannot prepare to trace: {error}"));
        let (mut server, mut relay) =
            (Server::start().map_err(failed)?, Relay::start().map_err(failed)?);
        let mut environment = project.environment.clone();
        inject::expose(&mut environment, server.name(), self.invocation.mode, &project.root);
        environment.set(ORDER_VARIABLE, if matches!(options.wish, Wish::Usual) { "" } else { "1" });
        let adapters = Adapters::expose(project, self.invocation, &mut environment);
        let settings = self.settings(&server, &adapters);
        let declared = self.declared_inputs();

        let launch =
            Launch { command: self.invocation.command.clone(), environment: environment.0 };
        let choice = options.tracer.unwrap_or(project.config.tracer);
        let (tracer, mut trace) = match start(choice, &launch, self.start, privileges)? {
            Ok(started) => started,
            Err(error) => {
                let status = process::not_started(self.invocation, &error);
                return Ok(Finished::new(status, None));
            }
        };
        let began = Instant::now();
        let mut session = Session {
            attribution: Attribution::new(settings, &self.files),
            project,
            store: &self.store,
            files: &mut self.files,
            forced,
            mode: self.invocation.mode,
            steering,
            sharding: options.shard.map(|shard| Sharding::new(project, shard, plan.runners == 1)),
            is_shadow: options.is_shadow,
            selections: Vec::new(),
            due: Default::default(),
            is_answerable: true,
        };
        let status = match session.follow(&mut *trace, &mut server, &mut relay) {
            Ok(status) => status,
            Err(error) => {
                say(format_args!("lost track of the command, and recorded nothing: {error}"));
                return Ok(Finished::new(process::failure(), None));
            }
        };
        let duration = began.elapsed();
        drop((trace, server));

        let Session { attribution, selections, is_answerable, .. } = session;
        attribution.notices().iter().for_each(tell);
        adapters.tell_of_misses(&attribution);
        #[cfg(target_os = "linux")]
        let is_answerable = !crate::shims::tell_of_gos_cache(&attribution) && is_answerable;
        let sign_of_coverage = coverage::sign(&attribution, self.invocation);
        let outcome = match status.code() {
            // A command that was told to stop may still exit with 0.
            Some(0) if !relay.was_signalled => Outcome::Passed,
            Some(0) | None => Outcome::Unfinished,
            Some(_) => Outcome::Failed,
        };
        let recording = self.recording(attribution, declared, outcome, duration);
        if is_trial {
            let own = selections.is_empty().then_some((self.name, recording.command.outcome));
            let tests = recording.tests.into_iter().map(|(test, it)| (test, it.outcome));
            let outcomes = tests.chain(own).collect();
            return Ok(Finished { outcomes, ..Finished::new(status, None) });
        }
        let mut observed =
            Observed { status, recording, selections, is_answerable, missed_its_tests: false };
        let fates = options.lists_fates.then(|| fates::list(&observed, &self.name, &own));
        let shadow = (options.is_shadow && !relay.was_signalled)
            .then(|| Shadow::of(&observed, &self.name, is_needless));
        if !relay.was_signalled {
            observed.doubt_blameless_failure();
        }
        observed.doubt_lone_passes();
        let summary = Summary {
            started: true,
            tracer: Some(tracer_name(tracer).into()),
            shadow,
            ..observed.summary(&own)
        };
        let missing = summary.skipped + summary.left_out + summary.other_shards;
        if let Some(sign) = sign_of_coverage.filter(|_| missing > 0) {
            say(coverage::warning(&sign, missing));
        }
        let is_steered = |it: &Selection| it.can_order && !it.course.order.is_empty();
        if matches!(options.wish, Wish::Ordered(_))
            && summary.ran > 1
            && !observed.selections.iter().any(is_steered)
        {
            say("this runner cannot be given an order, so its tests ran in its own");
        }
        self.save(&observed, follows);
        drop((observed, relay));
        self.close();
        Ok(Finished { fates: fates.unwrap_or_default(), ..Finished::new(status, Some(summary)) })
    }

    fn close(mut self) {
        patterns::warn_of_partial_names(&self.project.config, &self.store);
        self.files.save_hashes();
        sharing::push_after_run(self.project, &mut self.store);
        upkeep::keep_limit(self.project, &mut self.store);
    }

    fn settings(&self, server: &Server, adapters: &Adapters) -> Settings {
        let variable = |name| self.project.environment.get(name).map(Path::new);
        let temporary = ["/tmp", "/var/tmp"].map(Path::new).into_iter().chain(variable(TEMPORARY));
        let own = text::from_bytes(&as_bytes(server.name().as_ref()));
        let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
        Settings {
            roots: self.project.roots.clone(),
            start: self.start,
            temporary: temporary.filter_map(real).collect(),
            ignored: adapters
                .folders()
                .filter_map(real)
                .chain(caches::find(self.project))
                .collect(),
            peers: Peers {
                trusted: self.project.config.trust.iter().cloned().chain([own]).collect(),
                local: interfaces.iter().map(|interface| interface.ip()).collect(),
            },
            context: self.context.clone(),
            whole_classes: self.invocation.mode.granularity == Granularity::Class,
        }
    }

    /// The inputs of each `[[inputs]]` table, as they are now.
    fn declared_inputs(&mut self) -> Vec<Vec<Input>> {
        let mut input = |key| Input { state: self.files.state(&key), key, left: None };
        let tables = self.project.config.inputs.iter();
        tables
            .map(|it| it.paths.iter().map(|glob| input(Key::Glob(glob.0.clone()))).collect())
            .collect()
    }

    fn recording(
        &mut self,
        attribution: Attribution,
        mut declared: Vec<Vec<Input>>,
        outcome: Outcome,
        duration: Duration,
    ) -> Recording {
        for input in declared.iter_mut().flatten() {
            if self.files.state(&input.key) != input.state {
                input.state = State::Unknown;
            }
        }
        let tables = &self.project.config.inputs;
        let declared = |test: &str| {
            let matching =
                tables.iter().zip(&declared).filter(|(it, _)| text::matches_any(&it.tests, test));
            matching.flat_map(|(_, inputs)| inputs).cloned().collect()
        };
        let ending = Ending { name: &self.name, outcome, duration, declared: &declared };
        attribution.finish(&ending, &mut self.files)
    }

    fn save(&mut self, observed: &Observed, follows: i64) {
        let discoveries: Vec<Discovery> =
            observed.selections.iter().map(|selection| selection.discovery.clone()).collect();
        let found: FxHashSet<&String> = discoveries.iter().flat_map(|it| &it.tests).collect();
        let are_all_known = observed.recording.tests.iter().all(|(test, _)| found.contains(test));
        let command = pawmark_store::Command {
            name: &self.name,
            context: &self.context,
            discoveries: &discoveries,
            is_answerable: observed.is_answerable && are_all_known,
            missed_its_tests: observed.missed_its_tests,
            time: self.start,
            follows,
            origin: if self.project.sharing.is_read_only { Origin::Private } else { Origin::Own },
        };
        let first_try = if self.store.is_damaged() {
            Err(pawmark_store::Error::Damaged)
        } else {
            self.store.save(&observed.recording, &command)
        };
        let saved = match first_try {
            Err(pawmark_store::Error::Damaged) => self.project.replace_store().and_then(|store| {
                self.store = store;
                self.store.save(&observed.recording, &command)
            }),
            other => other,
        };
        match saved {
            Ok(()) => {
                self.warn_of_late_changes(observed);
                hints::tell_of_sudden_failures(observed, &self.store);
            }
            Err(error) => {
                say(format_args!("this run was not recorded: {}", unusable(self.project, &error).0))
            }
        }
    }

    /// A test may write a file that it did not write before, and that a skipped test reads.
    fn warn_of_late_changes(&mut self, observed: &Observed) {
        if observed.recording.tests.iter().all(|(_, footprint)| footprint.writes.is_empty()) {
            return;
        }
        let mut late = 0;
        for Selection { discovery, decisions, .. } in &observed.selections {
            let skipped = discovery.tests.iter().zip(decisions).filter(|(_, it)| it.is_skip());
            let tests = skipped.map(|(test, _)| test.clone()).collect();
            let skipped = Discovery { tests, together: vec![], ..discovery.clone() };
            let select = || selection::select(&skipped, &|_| None, &self.store, &mut self.files);
            let is_changed = |it: &&Decision| matches!(it.reason, Some(Reason::Input { .. }));
            late += self.store.consistently(select).iter().filter(is_changed).count();
        }
        if late > 0 {
            let late = summary::tests(late);
            say(format_args!(
                "files changed during this run for {late} that it skipped; run again"
            ));
        }
    }
}

type Started = std::io::Result<(TracerKind, Box<dyn Trace>)>;

/// Starts the command under the first tracer that works.
fn start(
    choice: TracerChoice,
    launch: &Launch,
    start: i64,
    privileges: &Privileges,
) -> Result<Started, Untraced> {
    let kinds: &[TracerKind] = match choice {
        TracerChoice::Auto => TracerKind::HERE,
        TracerChoice::Ebpf => &[TracerKind::Ebpf],
        TracerChoice::Ptrace => &[TracerKind::Ptrace],
        TracerChoice::Dtrace => &[TracerKind::Dtrace],
    };
    let mut why = String::from("no tracer works here");
    for kind in kinds {
        let started = privileges.open(*kind).map_err(StartError::from).and_then(|tracer| {
            privileges.renounce();
            pawmark_world::wait_past(start);
            tracer.start(launch)
        });
        match started {
            Ok(trace) => return Ok(Ok((*kind, trace))),
            Err(StartError::Command(error)) => return Ok(Err(error)),
            Err(StartError::Tracer(Unavailable { cause, fix })) => {
                why += &format!("\n  {}: {cause}\n    {fix}", tracer_name(*kind));
            }
        }
    }
    Err(Untraced(why))
}

fn unusable(project: &Project, error: &pawmark_store::Error) -> Untraced {
    let folder = project.records_folder();
    let fix = match error {
        pawmark_store::Error::Newer(..) => "",
        _ => "; check that you may write there and that the disk has room",
    };
    Untraced(format!("{}: {error}{fix}", folder.display()))
}

fn tell(notice: &Notice) {
    match notice {
        Notice::Overflow => say("the tracer lost events, so the tests that ran will run again; \
             under eBPF, a larger buffer in PAWMARK_RING_KIB may prevent that"),
        Notice::Blind => {
            say("the tracer failed its self-test, so this run's records skip nothing; \
             try another with --tracer")
        }
        Notice::Interference(interference) => say(pawmark_trace::advice(interference)),
        Notice::Adapter(message) => say(text::printable(message)),
    }
}
