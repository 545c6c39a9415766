//! Finds the functions that a browser ran, through source maps. `docs/browser.md` gives the rules.

mod addresses;
mod functions;
mod script;
mod session;
mod text;
mod uploads;

pub use self::session::Session;
pub use self::uploads::Uploads;

/// The name of the client that stands for any browser.
pub const CLIENT: &str = "browser";

/// A thread that panicked leaves nothing half done that matters more than the run.
fn lock<Value>(mutex: &std::sync::Mutex<Value>) -> std::sync::MutexGuard<'_, Value> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
