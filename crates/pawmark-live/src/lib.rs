//! The side of in-vivo tests that is outside the JVM. `docs/in-vivo.md` describes them.

#![cfg(target_os = "linux")]

mod agents;
pub mod api;
mod journal;
pub mod production;
pub mod replay;

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use pawmark_engine::project::Project;
use pawmark_invivo::settings::Settings;

/// With whole paths, and with the jars of each `folder/*`, as `java` reads that.
pub fn settings(project: &Project, class_path: &[PathBuf]) -> Settings {
    let mut settings = project.config.invivo.clone();
    let given = class_path.iter().map(|it| project.folder.join(it));
    let paths = given.chain(settings.class_path.iter().map(|it| project.root.join(it)));
    let expand = |path: PathBuf| match path.parent().filter(|_| path.ends_with("*")) {
        Some(folder) => {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
            let mut jars: Vec<_> =
                entries.filter(|it| it.extension().is_some_and(|it| it == "jar")).collect();
            jars.sort();
            jars
        }
        None => vec![path],
    };
    settings.class_path = paths.flat_map(expand).collect();
    settings
}

fn folder(project: &Project) -> PathBuf {
    project.records_folder().join("invivo")
}

fn off_file(project: &Project) -> PathBuf {
    folder(project).join("off")
}

fn state_file(project: &Project, cause: &str) -> PathBuf {
    folder(project).join("states").join(format!("{cause}.json"))
}

fn make_folder(project: &Project) -> std::io::Result<()> {
    pawmark_git::make_records_folder(&project.records_folder())?;
    fs::create_dir_all(folder(project))
}

pub fn switch(project: &Project, is_on: bool) -> anyhow::Result<()> {
    let file = off_file(project);
    let done = match (is_on, file.exists()) {
        (true, true) => fs::remove_file(&file),
        (true, false) => Ok(()),
        (false, _) => make_folder(project).and_then(|()| fs::write(&file, "")),
    };
    done.with_context(|| format!("cannot change {}", file.display()))
}
