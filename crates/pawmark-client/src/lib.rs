//! The commands' side of tests across services. `docs/services.md` describes them.

pub mod answers;
pub mod drive;
pub mod link;
pub mod manual;
#[cfg(target_os = "linux")]
pub mod service;
pub mod workspace;

pub const COLLECTOR_VARIABLE: &str = "PAWMARK_COLLECTOR";
pub const TOKEN_VARIABLE: &str = "PAWMARK_TOKEN";
pub const REVISION_VARIABLE: &str = "PAWMARK_REVISION";
/// The folder whose code gets probes.
pub const SOURCES_VARIABLE: &str = "PAWMARK_SOURCES";
