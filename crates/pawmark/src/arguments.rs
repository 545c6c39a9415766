//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use pawmark_engine::config::{self, TracerChoice};
use pawmark_insight::shard::Shard;

use crate::{fleet, insight, instrument, replay, upkeep};

const IN_CI: &str = "In CI";
const RECORDING: &str = "Recording";

/// The examples come before the long lists.
const HELP: &str = "{about-with-newline}\n{usage-heading} {usage}{after-help}\n\n{all-args}";

const EXAMPLES: &str = "\
Examples:
  pawmark run -- pytest        record the tests; after an edit, run those that it can affect
  pawmark status               show what would run now
  pawmark why src/tax.py       list the tests that depend on a file
  pawmark replay -- make test  see what it would have saved on your last commits";

const RUN_EXAMPLES: &str = "\
Examples:
  pawmark run -- mvn test
  pawmark run --budget 2m -- npx jest
  pawmark run --shard 2/4 --junit tests.xml -- go test ./...";

/// Records what every test touches, and runs only the tests that a change can affect.
#[derive(Parser)]
#[command(name = "pawmark", version, help_template = HELP, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Report in JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the tests that a change can affect, and record them
    #[command(help_template = HELP, after_help = RUN_EXAMPLES)]
    Run(Run),
    /// Run one named test, alone or beneath `pawmark run`
    Test {
        /// What the test is called
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        name: String,
        #[command(flatten)]
        run: Run,
    },
    /// Show what would run now
    Status {
        /// A command to ask about, in place of the latest one
        #[arg(trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Explain why a test runs or is skipped, or list the tests that depend on a path
    Why {
        /// A test's name, in which * stands for any text, or a path
        #[arg(value_name = "TEST|PATH")]
        subject: OsString,
    },
    /// Check what works on this machine, and say how to mend the rest
    Doctor,
    /// Print each test with its files, as JSON
    Export {
        #[command(flatten)]
        output: TraceOutput,
        /// Leave out what a test inherits from imports, fixtures and earlier tests
        #[arg(long)]
        direct: bool,
    },
    /// Print each test with its files, from ProST's two logs
    Import {
        /// Lines of: timestamp, process id, path or process id
        tracing_log: PathBuf,
        /// Lines of: timestamp, process id, test, start or end
        testing_log: PathBuf,
        #[command(flatten)]
        output: TraceOutput,
        /// Which process a spawn line names first [default: told from the log]
        #[arg(long)]
        spawn_order: Option<SpawnOrder>,
    },
    /// Try selection on the project's last commits, and report its savings and misses
    Replay(replay::Replay),
    /// Send this checkout's records to the remote; runs do so by themselves
    Push,
    /// Fetch the records of others from the remote; runs do so by themselves
    Pull,
    /// Give back the room that the records do not need
    Gc(upkeep::Gc),
    /// Name the tests that both passed and failed on the same inputs, with the likely causes
    Flaky(insight::Flaky),
    /// Advise a cheap set of tests that touches all that the suite touches
    Minimize,
    /// List the changes that no test has run, and the fixtures that none reads
    Gaps(insight::Gaps),
    /// Count the languages and the other files that the tests touch
    Census,
    /// Write one HTML page on runs, costs, flaky tests and gaps
    Report(insight::Report),
    /// Collect what services report, and serve the page for testers
    Serve(fleet::Serve),
    /// Run a JVM, Python or Node.js service with probes
    #[cfg(target_os = "linux")]
    Service(fleet::Service),
    /// Run manual tests in the terminal, and see what to test again
    Manual {
        #[command(subcommand)]
        action: Option<fleet::Action>,
    },
    /// Probe classes and jars ahead of time, for an Android app
    Instrument(instrument::Instrument),
    /// Run a JVM in which tests now and then run on a copy of its live state
    #[cfg(target_os = "linux")]
    Invivo(crate::invivo::Invivo),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a folder
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

#[derive(Args)]
pub struct Run {
    /// Run every test, and record it
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub order: Order,
    /// The tests drive services that report to `pawmark serve`, so nothing is traced here
    #[arg(long, conflicts_with_all = ["isolate", "tracer", "shadow", "shard", "junit"])]
    pub services: bool,
    /// Run every test, and report what selection would have skipped, saved and missed
    #[arg(long, conflicts_with_all = ["all", "budget"], help_heading = IN_CI)]
    pub shadow: bool,
    /// Run only this machine's share of the due tests, as in 2/4
    #[arg(long, value_name = "I/N", help_heading = IN_CI)]
    pub shard: Option<Shard>,
    /// Write a JUnit XML report that has the skipped tests too
    #[arg(long, value_name = "FILE", help_heading = IN_CI)]
    pub junit: Option<PathBuf>,
    /// Pull from the remote, and never push this run
    #[arg(long, help_heading = IN_CI)]
    pub read_only: bool,
    /// How finely to select; function and class fall back to file where there are no probes [default: function]
    #[arg(long, help_heading = RECORDING)]
    pub granularity: Option<Granularity>,
    /// Run each pytest test in a process of its own, forked after collection
    #[arg(long, help_heading = RECORDING)]
    pub isolate: bool,
    /// How to see what tests touch [default: auto]
    #[arg(long, help_heading = RECORDING)]
    pub tracer: Option<Tracer>,
    /// The Pawmark above this one is a `replay`, and no run
    #[arg(long, hide = true)]
    pub replayed: bool,
    /// The file in which `flaky --confirm` names the tests, and gets their outcomes
    #[arg(long, hide = true)]
    pub trial: Option<PathBuf>,
    /// The test command, after --
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Args, Clone, Copy)]
pub struct Order {
    /// Put likely failures first
    #[arg(long)]
    order: bool,
    /// Take only the best tests that fit in a time, such as 2m; the others stay due
    #[arg(long, value_name = "TIME", value_parser = pawmark_insight::budget::parse)]
    pub budget: Option<Duration>,
}

impl Order {
    pub fn is_wanted(self) -> bool {
        self.order || self.budget.is_some()
    }
}

#[derive(Args)]
pub struct TraceOutput {
    /// Apply the ProST paper's filter: no folders, logs, generated or system files
    #[arg(long)]
    pub filter: bool,
    /// Write to a file in place of standard output
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Granularity {
    Function,
    Class,
    File,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Tracer {
    Auto,
    Ebpf,
    Ptrace,
    Dtrace,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SpawnOrder {
    ParentFirst,
    ChildFirst,
}

impl From<Tracer> for TracerChoice {
    fn from(tracer: Tracer) -> Self {
        match tracer {
            Tracer::Auto => Self::Auto,
            Tracer::Ebpf => Self::Ebpf,
            Tracer::Ptrace => Self::Ptrace,
            Tracer::Dtrace => Self::Dtrace,
        }
    }
}

impl From<Granularity> for config::Granularity {
    fn from(granularity: Granularity) -> Self {
        match granularity {
            Granularity::Function => Self::Function,
            Granularity::Class => Self::Class,
            Granularity::File => Self::File,
        }
    }
}

impl From<SpawnOrder> for pawmark_core::prost::SpawnOrder {
    fn from(order: SpawnOrder) -> Self {
        match order {
            SpawnOrder::ParentFirst => Self::ParentFirst,
            SpawnOrder::ChildFirst => Self::ChildFirst,
        }
    }
}
