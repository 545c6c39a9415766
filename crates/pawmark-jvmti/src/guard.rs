//! A panic in an agent never reaches the JVM.

use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

/// One of the agents, of which a JVM has at most one each.
pub trait Guarded: Sized + 'static {
    fn instance() -> &'static OnceLock<Self>;

    fn has_panicked(&self);

    /// Runs one of the JVM's calls into the agent, or one of its threads.
    fn guarded<T>(fallback: T, work: impl FnOnce(&'static Self) -> T) -> T {
        let Some(agent) = Self::instance().get() else { return fallback };
        panic::catch_unwind(AssertUnwindSafe(|| work(agent))).unwrap_or_else(|_| {
            agent.has_panicked();
            fallback
        })
    }
}
