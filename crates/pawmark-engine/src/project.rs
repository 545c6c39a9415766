//! The project that a command belongs to: its root, its configuration and its records.

use std::io;
use std::path::{Path, PathBuf};

use pawmark_core::context::{self, Context};
use pawmark_core::digest::Digest;
use pawmark_core::path::Roots;
use pawmark_core::question::Values;
use pawmark_core::selection::Reason;
use pawmark_core::text;
use pawmark_store::Store;
use pawmark_system::paths::as_bytes;
use pawmark_system::real;
use pawmark_world::Files;

use crate::config::{self, Config, Granularity};
use crate::invocation::{Environment, Mode};
use crate::say;
use crate::sharing::Sharing;

/// The modes of files leave this bit out too.
const GROUP_WRITES: u32 = 0o020;

pub struct Project {
    pub root: PathBuf,
    /// The current folder.
    pub folder: PathBuf,
    pub roots: Roots,
    pub config: Config,
    pub environment: Environment,
    pub sharing: Sharing,
    umask: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot tell the current folder: {0}")]
    Folder(io::Error),
    #[error(transparent)]
    Config(#[from] config::Error),
    #[error("{0}")]
    Variable(String),
}

impl Project {
    pub fn find(environment: Environment) -> Result<Self, Error> {
        let folder = std::env::current_dir().map_err(Error::Folder)?;
        let holding = |name| folder.ancestors().find(|above| above.join(name).exists());
        let root = holding(config::FILE_NAME).or_else(|| holding(".git")).unwrap_or(&folder);
        let named = |variable| real(Path::new(environment.get(variable)?));
        let roots = Roots::new(
            as_bytes(root).into_owned(),
            named("VIRTUAL_ENV").or_else(|| named("CONDA_PREFIX")),
            named("HOME"),
        );
        let config = Config::load(&root.join(config::FILE_NAME))?;
        let sharing = Sharing::new(&config, &environment, root).map_err(Error::Variable)?;
        let umask = pawmark_system::files::umask() & !GROUP_WRITES;
        Ok(Self { root: root.into(), folder, roots, config, environment, sharing, umask })
    }

    pub fn records_folder(&self) -> PathBuf {
        self.root.join(".pawmark")
    }

    pub fn files(&self) -> Files {
        Files::new(
            self.roots.clone(),
            self.config.ignored(&self.roots),
            self.records_folder().join("hashes"),
            &self.cache_folder(),
        )
    }

    pub fn cache_folder(&self) -> PathBuf {
        let absolute =
            |name| self.environment.get(name).map(Path::new).filter(|it| it.is_absolute());
        let cache = absolute("XDG_CACHE_HOME").map(Path::to_path_buf);
        let cache = cache.or_else(|| Some(absolute("HOME")?.join(".cache")));
        cache.map_or_else(|| self.records_folder(), |cache| cache.join("pawmark"))
    }

    /// Has something made in the cache, or else beside the records.
    pub(crate) fn place<T>(&self, make: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        make(&self.cache_folder()).or_else(|_| make(&self.records_folder()))
    }

    pub fn open_store(&self) -> Result<Store, pawmark_store::Error> {
        match Store::open(&self.records_folder()) {
            Err(pawmark_store::Error::Damaged) => self.replace_store(),
            other => other,
        }
    }

    /// Sets a damaged store aside, and starts an empty one.
    pub fn replace_store(&self) -> Result<Store, pawmark_store::Error> {
        let kept = Store::set_aside(&self.records_folder())?;
        say(format_args!(
            "the records were damaged, so every test runs again; the old file is {}",
            kept.display()
        ));
        Store::open(&self.records_folder())
    }

    /// Hashes a launch, and adds the facts that hold for every runner.
    pub fn context(&self, facts: &Values, settings: &Values, variables: &Values) -> Context {
        let hash =
            |(name, value): (&String, &String)| (name.clone(), self.roots.digest(value.as_bytes()));
        let counts = |(name, _): &(&String, &String)| {
            !context::is_own(name) && !text::matches_any(&self.config.ignore_variables, name)
        };
        let variable = |(name, value): (&String, &String)| {
            Some((name.clone(), self.roots.digest(context::essence(name, value)?.as_bytes())))
        };
        // Root passes every permission check, so it sees another world.
        let is_root = pawmark_system::process::is_root();
        let common = [
            (config::FILE_NAME, self.config.digest()),
            ("platform", Digest::of_parts([std::env::consts::OS, std::env::consts::ARCH])),
            ("umask", Digest::of(&self.umask.to_le_bytes())),
            ("user", Digest::of(&[is_root.into()])),
        ];
        Context {
            facts: facts
                .iter()
                .map(hash)
                .chain(common.map(|(name, it)| (name.into(), it)))
                .collect(),
            settings: settings.iter().map(hash).collect(),
            variables: variables.iter().filter(counts).filter_map(variable).collect(),
        }
    }

    pub fn mode(&self, granularity: Option<Granularity>, isolate: bool) -> Mode {
        Mode { granularity: granularity.unwrap_or(self.config.granularity), isolate }
    }

    pub fn pin(&self, test: &str) -> Option<Reason> {
        text::matches_any(&self.config.always_run, test).then(|| Reason::Forced {
            why: format!("{} lists it in always-run", config::FILE_NAME),
        })
    }
}
