//! A project, as the collector sees it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pawmark_engine::config::{self, Config, Granularity};
use pawmark_engine::project::Project;
use pawmark_fleet::Spot;
use pawmark_server::{Collector, Home, Opening, Settings, Workspace};

struct ProjectWorkspace(Project);

pub fn open(project: &Project) -> anyhow::Result<Opening> {
    let own = Project::find(project.environment.clone())?;
    Collector::open(Box::new(ProjectWorkspace(own))).map_err(anyhow::Error::msg)
}

pub fn functions_in_reports(project: &Project, path: &Path) -> anyhow::Result<BTreeSet<Spot>> {
    let own = ProjectWorkspace(Project::find(project.environment.clone())?);
    pawmark_server::functions_in_reports(&own, path).map_err(anyhow::Error::msg)
}

pub fn variable(project: &Project, name: &str) -> Option<String> {
    let value = project.environment.get(name)?.to_string_lossy();
    Some(value.trim().to_string()).filter(|value| !value.is_empty())
}

impl ProjectWorkspace {
    fn home(&self, (name, service): (String, config::Service)) -> Result<(String, Home), String> {
        let real = |base: &Path, path: PathBuf| {
            base.join(&path).canonicalize().map_err(|error| {
                let (file, path) = (config::FILE_NAME, path.display());
                format!("{file} gives {path} for {name}, which cannot be found: {error}")
            })
        };
        let repository = service.repository.map(|path| real(&self.0.root, path)).transpose()?;
        let base = repository.as_deref().unwrap_or(&self.0.root);
        let folder = service.folder.map(|path| real(base, path)).transpose()?;
        Ok((name, Home { repository, folder }))
    }
}

impl Workspace for ProjectWorkspace {
    fn root(&self) -> &Path {
        &self.0.root
    }

    fn records(&self) -> PathBuf {
        self.0.records_folder()
    }

    fn variable(&self, name: &str) -> Option<String> {
        variable(&self.0, name)
    }

    fn settings(&self) -> Result<Settings, String> {
        let config =
            Config::load(&self.0.root.join(config::FILE_NAME)).map_err(|it| it.to_string())?;
        let ignored = config.ignored(&self.0.roots);
        Ok(Settings {
            services: config
                .services
                .into_iter()
                .map(|it| self.home(it))
                .collect::<Result<_, _>>()?,
            clients: config
                .clients
                .into_iter()
                .map(|it| self.home(it))
                .collect::<Result<_, _>>()?,
            always_run: config.always_run,
            by_class: config.granularity != Granularity::Function,
            ignores: Box::new(move |path| ignored.contains(path)),
        })
    }

    fn say(&self, message: &str) {
        pawmark_engine::say(message);
    }
}
