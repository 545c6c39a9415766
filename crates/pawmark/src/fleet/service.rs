//! `pawmark service`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueEnum;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use pawmark_client::service::{self, PACKAGES_VARIABLE};
use pawmark_client::{REVISION_VARIABLE, SOURCES_VARIABLE, link};
use pawmark_engine::project::Project;
use pawmark_engine::{kit, process};
use pawmark_git::Checkout;
use pawmark_relay::{Export, INBOX, Settings};

#[derive(clap::Args)]
pub struct Service {
    /// What the service is called
    #[arg(long, env = "PAWMARK_SERVICE", value_parser = NonEmptyStringValueParser::new(), required_unless_present = "install")]
    name: Option<String>,
    /// Where reports go: to the collector, to a file, or to the collector when the service ends
    #[arg(long, env = "PAWMARK_EXPORT", default_value = "socket")]
    export: Strategy,
    /// Export each hit at once, in place of batches
    #[arg(long, env = "PAWMARK_ONE_BY_ONE", value_parser = BoolishValueParser::new())]
    one_by_one: bool,
    /// Whether a test depends on the functions that it ran, or on their whole classes
    #[arg(long, env = "PAWMARK_GRANULARITY", default_value = "function")]
    granularity: Grain,
    /// The folder for files of reports [default: .pawmark/inbox]
    #[arg(long, env = "PAWMARK_REPORTS", value_name = "FOLDER")]
    reports: Option<PathBuf>,
    /// The commit or tag that the service was built from [default: its working tree]
    #[arg(long, env = REVISION_VARIABLE)]
    revision: Option<String>,
    /// The folder of its sources, from the repository's root [default: the current one]
    #[arg(long, env = "PAWMARK_FOLDER")]
    folder: Option<String>,
    /// The folder whose code gets probes [default: the checkout]
    #[arg(long, env = SOURCES_VARIABLE, value_name = "FOLDER")]
    sources: Option<PathBuf>,
    /// The only JVM packages that get probes, separated by commas
    #[arg(long, env = PACKAGES_VARIABLE)]
    packages: Option<String>,
    /// Write the adapters to a folder for containers, and print the variables that load them
    #[arg(long, value_name = "FOLDER", conflicts_with = "command")]
    install: Option<PathBuf>,
    /// For an adapter: print the name of a relay, and leave it running
    #[arg(long, hide = true, conflicts_with = "command")]
    attach: bool,
    /// The service's command, after --
    #[arg(required_unless_present_any = ["install", "attach"], trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Strategy {
    Socket,
    File,
    Memory,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Grain {
    #[value(alias = "method")]
    Function,
    Class,
}

pub fn service(project: &Project, arguments: Service) -> anyhow::Result<ExitCode> {
    if let Some(folder) = &arguments.install {
        return install(&project.folder.join(folder));
    }
    let settings = settings(project, &arguments)?;
    if arguments.attach {
        return service::attach(settings).map(|()| ExitCode::SUCCESS);
    }
    let (sources, packages) = (arguments.sources.as_deref(), arguments.packages);
    process::exit_like(service::run(project, settings, sources, packages, arguments.command)?)
}

fn settings(project: &Project, arguments: &Service) -> anyhow::Result<Settings> {
    let checkout = Checkout::find(&project.folder);
    let folder = service::folder(project, checkout.as_ref(), arguments.folder.as_deref())?;
    let records = project.records_folder();
    Ok(Settings {
        service: arguments.name.clone().unwrap_or_default(),
        export: match arguments.export {
            Strategy::Socket => Export::Socket,
            Strategy::File => Export::File,
            Strategy::Memory => Export::Memory,
        },
        one_by_one: arguments.one_by_one,
        by_class: arguments.granularity == Grain::Class,
        collector: link::given_address(project)?,
        reports: arguments
            .reports
            .as_ref()
            .map_or(records.join(INBOX), |it| project.folder.join(it)),
        records,
        checkout,
        revision: arguments.revision.clone().filter(|id| !id.is_empty()),
        folder,
    })
}

fn install(folder: &Path) -> anyhow::Result<ExitCode> {
    let variables =
        kit::install(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    for (name, value) in variables.0 {
        println!("{}={}", name.display(), value.display());
    }
    Ok(ExitCode::SUCCESS)
}
