//! One run: injects adapters, speaks their protocol, and joins tracer, selection and store.

mod adapters;
mod caches;
mod channel;
pub mod config;
mod coverage;
pub mod doctor;
pub mod fates;
mod feed;
mod found;
mod hints;
mod inject;
pub mod inspect;
pub mod invocation;
pub mod journal;
#[cfg(target_os = "linux")]
mod jvm;
#[cfg(target_os = "linux")]
pub mod kit;
pub mod named;
pub mod node;
mod observed;
mod patterns;
pub mod places;
pub mod plan;
pub mod process;
pub mod project;
pub mod protocol;
pub mod run;
mod session;
pub mod shadow;
mod sharding;
pub mod sharing;
#[cfg(target_os = "linux")]
pub mod shims;
mod solo;
pub mod steering;
pub mod summary;
pub mod upkeep;

use std::io::Write;

/// Pawmark's own words go to standard error. A closed one must not fail the run.
pub fn say(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("pawmark: {message}\n").as_bytes());
}
