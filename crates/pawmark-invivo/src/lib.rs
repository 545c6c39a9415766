//! What in-vivo testing decides without a JVM: which methods are bound, when a test runs, how each
//! class is copied, and how verdicts add up. `docs/in-vivo.md` describes it. No I/O.

pub mod novelty;
pub mod pace;
pub mod redaction;
pub mod settings;
pub mod state;
pub mod tally;
pub mod treatment;
pub mod verdict;

/// Holds the path of the socket on which `pawmark invivo` waits for agents.
pub const SOCKET_VARIABLE: &str = "PAWMARK_INVIVO";

/// In a project's root: the bindings that `pawmark run` passes to JVMs, and the states that they saw.
pub const LAB_BINDINGS: &str = ".pawmark/invivo/bindings.json";
pub const LAB_STATES: &str = ".pawmark/invivo/lab";
