//! `pawmark invivo api`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use pawmark_engine::project::Project;

use crate::report;

const COORDINATES: &str =
    "<groupId>pawmark</groupId><artifactId>pawmark-invivo</artifactId><version>1</version>";
const IN_REPOSITORY: &str = "pawmark/pawmark-invivo/1/pawmark-invivo-1.jar";

#[derive(clap::Args)]
pub struct Api {
    /// Where the jar goes
    #[arg(short, long, value_name = "FILE", default_value = "pawmark-invivo.jar")]
    output: PathBuf,
    /// Put it in the local Maven repository instead, or in this one
    #[arg(long, value_name = "REPOSITORY", conflicts_with = "output")]
    install: Option<Option<PathBuf>>,
}

pub fn write(
    project: &Project,
    Api { output, install }: Api,
    json: bool,
) -> anyhow::Result<ExitCode> {
    let (is_installed, bytes) =
        (install.is_some(), pawmark_instrument::invivo_api().map_err(anyhow::Error::msg)?);
    let jar = match install {
        None => output,
        Some(given) => given
            .or_else(|| local_repository(project))
            .context("HOME is not set; name the repository")?
            .join(IN_REPOSITORY),
    };
    let write = || {
        jar.parent().map_or(Ok(()), fs::create_dir_all)?;
        if is_installed {
            fs::write(
                jar.with_extension("pom"),
                format!("<project><modelVersion>4.0.0</modelVersion>{COORDINATES}</project>\n"),
            )?;
        }
        fs::write(&jar, bytes)
    };
    write().with_context(|| format!("cannot write {}", jar.display()))?;
    report::print(json, &serde_json::json!({ "jar": jar.to_string_lossy() }), || {
        let hint = is_installed
            .then(|| format!("<dependency>{COORDINATES}<scope>provided</scope></dependency>"));
        [format!("Wrote {}. Only the compiler needs it.", jar.display())]
            .into_iter()
            .chain(hint)
            .collect()
    })?;
    Ok(ExitCode::SUCCESS)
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
