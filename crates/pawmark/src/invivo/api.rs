//! `pawmark invivo api`.

use std::path::PathBuf;
use std::process::ExitCode;

use pawmark_engine::project::Project;
use pawmark_live::api::{self, COORDINATES};

use crate::report;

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
    let is_installed = install.is_some();
    let jar = match install {
        None => api::write(&output).map(|()| output)?,
        Some(repository) => api::install(project, repository)?,
    };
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
