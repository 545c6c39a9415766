//! The jar with the annotations.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result};
use pawmark_engine::project::Project;

pub const COORDINATES: &str =
    "<groupId>pawmark</groupId><artifactId>pawmark-invivo</artifactId><version>1</version>";
const IN_REPOSITORY: &str = "pawmark/pawmark-invivo/1/pawmark-invivo-1.jar";

pub fn write(jar: &Path) -> Result<()> {
    save(jar, &pawmark_instrument::invivo_api().map_err(Error::msg)?)
}

/// Returns its place in a Maven repository, by default the local one.
pub fn install(project: &Project, repository: Option<PathBuf>) -> Result<PathBuf> {
    let repository = repository.or_else(|| local_repository(project));
    let jar = repository.context("HOME is not set; name the repository")?.join(IN_REPOSITORY);
    let pom = format!("<project><modelVersion>4.0.0</modelVersion>{COORDINATES}</project>\n");
    write(&jar)?;
    save(&jar.with_extension("pom"), pom.as_bytes())?;
    Ok(jar)
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(path, bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn local_repository(project: &Project) -> Option<PathBuf> {
    let home = Path::new(project.environment.get("HOME")?);
    let settings =
        pawmark_core::text::as_saved(&fs::read(home.join(".m2/settings.xml")).unwrap_or_default());
    let settings = String::from_utf8_lossy(&settings);
    let outside_comments: String =
        settings.split("-->").filter_map(|part| part.split("<!--").next()).collect();
    let named = outside_comments
        .split_once("<localRepository>")
        .and_then(|(_, rest)| rest.split('<').next());
    let named = named.map(|it| it.trim().replace("${user.home}", &home.to_string_lossy()));
    Some(named.map_or_else(|| home.join(".m2/repository"), PathBuf::from))
}
