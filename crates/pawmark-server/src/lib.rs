//! The collector, its API and its page. `docs/service-protocol.md` lists the routes.

mod api;
mod collector;
mod exchange;
mod guard;
mod history;
mod http;
mod insight;
mod intake;
mod invivo;
mod lists;
mod page;
mod report_files;
mod retest;
mod rules;
mod runs;
mod storage;
mod workspace;

pub use self::collector::{Collector, Opening};
pub use self::exchange::{Request, Response};
pub use self::http::{DEFAULT_PORT, serve};
pub use self::insight::functions_in_reports;
pub use self::page::report_page;
pub use self::workspace::{Home, Settings, Workspace};

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
