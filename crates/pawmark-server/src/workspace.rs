//! What the collector needs to know of its project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub trait Workspace: Send + Sync {
    fn root(&self) -> &Path;
    fn records(&self) -> PathBuf;
    fn variable(&self, name: &str) -> Option<String>;
    /// As the configuration is now.
    fn settings(&self) -> Result<Settings, String>;
    fn say(&self, message: &str);
}

pub struct Settings {
    pub services: BTreeMap<String, Home>,
    pub clients: BTreeMap<String, Home>,
    pub always_run: Vec<String>,
    pub by_class: bool,
    /// Takes an absolute path.
    pub ignores: Box<dyn Fn(&Path) -> bool>,
}

/// Where the sources of a service or a client lie. Both paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Home {
    pub repository: Option<PathBuf>,
    pub folder: Option<PathBuf>,
}

impl Settings {
    pub(crate) fn home(&self, name: &str) -> Home {
        self.services.get(name).or(self.clients.get(name)).cloned().unwrap_or_default()
    }
}
