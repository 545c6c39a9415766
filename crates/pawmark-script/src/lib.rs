//! Divides JavaScript and TypeScript into code units, and weaves probes into what a runner made of
//! them. `docs/javascript.md` gives the rules.

mod hoisting;
mod keepers;
mod mapping;
mod names;
mod originals;
mod outline;
mod patches;
mod places;
mod ranges;
mod regions;
pub mod service;
mod service_probes;
mod tree;
mod weave;

use pawmark_core::code::Outline;
use serde::Deserialize;

pub use self::originals::data_of_url;
pub use self::ranges::Ranges;
pub use self::tree::{Dialect, Refusal, Tree, decode, with_tree};
pub use self::weave::Woven;

/// Changes whenever the results for some source may.
pub const VERSION: &str = env!("ANALYSIS_VERSION");

/// A module as its runner is about to run it.
#[derive(Debug, Default, Deserialize)]
pub struct Module {
    pub path: String,
    pub code: String,
    /// The source map from `code` to the file, if `code` was transformed.
    pub map: Option<String>,
    /// The module outlives a test, so its keepers matter.
    pub shared: bool,
}

pub fn outline(source: &[u8], dialect: Dialect) -> Result<Outline, Refusal> {
    Ok(outline::analyse(tree::decode(source)?, dialect)?.outline)
}

/// `source` is the content of the module's file.
pub fn weave(module: &Module, source: &[u8]) -> Result<Woven, Refusal> {
    let dialect = Dialect::of(module.path.as_bytes()).ok_or(Refusal::Language)?;
    let source = tree::decode(source)?;
    weave::weave(module, source, dialect, &outline::analyse(source, dialect)?)
}
