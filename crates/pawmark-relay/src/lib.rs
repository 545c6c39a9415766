//! Stands between a probed service and the collector, so that the service never waits for a
//! network. `docs/service-protocol.md` specifies both sides.

// Only Linux has the relay itself. The collector uses the other parts everywhere.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

pub mod address;
#[cfg(target_os = "linux")]
mod connection;
mod destination;
mod export;
mod fingerprint;
pub mod otlp;
mod plans;
mod processes;
#[cfg(target_os = "linux")]
mod relay;
mod settings;
mod tally;

use std::io::Write;

pub use self::destination::{FINISHED, INBOX, UNFINISHED};
pub use self::fingerprint::{LEADS_TO, fingerprint, route};
#[cfg(target_os = "linux")]
pub use self::relay::{Relay, Running};
pub use self::settings::{Export, Settings};

/// 128 random bits.
pub fn random_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the kernel gives random bytes");
    format!("{:032x}", u128::from_le_bytes(bytes))
}

/// The same wherever the same paths lead to the same files. Containers have host names of their own.
pub fn machine() -> String {
    let facts = ["/proc/sys/kernel/hostname", "/etc/machine-id"].map(std::fs::read);
    pawmark_report::digest(&facts.into_iter().flatten().flatten().collect::<Vec<u8>>())
}

fn say(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("pawmark: {message}\n").as_bytes());
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
