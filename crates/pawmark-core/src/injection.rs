//! The variables that bring adapters into a command, and how to take them out again.

pub const SOCKET_VARIABLE: &str = "PAWMARK_SOCKET";
/// Tells `pawmark test` which standard input is the run's own.
pub const STDIN_VARIABLE: &str = "PAWMARK_STDIN";
/// The folder that was put first in `PYTHONPATH`.
pub const PYTHON_VARIABLE: &str = "PAWMARK_PYTHON";
/// The folder of the JVM's agent.
pub const JVM_VARIABLE: &str = "PAWMARK_JVM";
/// The option that was put first in `NODE_OPTIONS`.
pub const NODE_VARIABLE: &str = "PAWMARK_NODE";
/// The folder that was put first in `PATH`.
pub const SHIMS_VARIABLE: &str = "PAWMARK_SHIMS";
pub const ROOT_VARIABLE: &str = "PAWMARK_ROOT";
/// The folder whose code gets probes. Empty when tests are selected by whole files.
pub const PROBES_VARIABLE: &str = "PAWMARK_PROBES";
/// Not empty when each test is to run in a process of its own.
pub const ISOLATE_VARIABLE: &str = "PAWMARK_ISOLATE";
/// Not empty if the answer may give an order.
pub const ORDER_VARIABLE: &str = "PAWMARK_ORDER";

pub(crate) const OWN: [&str; 10] = [
    SOCKET_VARIABLE,
    STDIN_VARIABLE,
    PYTHON_VARIABLE,
    JVM_VARIABLE,
    NODE_VARIABLE,
    SHIMS_VARIABLE,
    ROOT_VARIABLE,
    PROBES_VARIABLE,
    ISOLATE_VARIABLE,
    ORDER_VARIABLE,
];

/// Each option that Pawmark adds for Maven or Gradle names this file.
pub const AGENT_FILE: &str = "libpawmark.so";

/// Starts the setting in `GODEBUG` that keeps Go from answering out of its own cache.
pub const GO_SETTING: &str = "pawmark=";

/// What was added to the variables that programs have for their own use.
pub struct Injection {
    python: Vec<u8>,
    shims: Vec<u8>,
    node: Vec<u8>,
}

impl Injection {
    pub fn find(variable: impl Fn(&str) -> Option<Vec<u8>>) -> Self {
        let [python, shims, node] = [PYTHON_VARIABLE, SHIMS_VARIABLE, NODE_VARIABLE]
            .map(|name| variable(name).unwrap_or_default());
        Self { python, shims, node }
    }

    /// What a variable would hold without Pawmark.
    pub fn original(&self, name: &[u8], value: &[u8]) -> Option<Vec<u8>> {
        let without = |separator: u8, is_ours: &dyn Fn(&[u8]) -> bool| {
            let rest: Vec<&[u8]> =
                value.split(|byte| *byte == separator).filter(|it| !is_ours(it)).collect();
            (!rest.is_empty()).then(|| rest.join(&separator))
        };
        match name {
            b"PYTHONPATH" if !self.python.is_empty() => without(b':', &|it| it == self.python),
            b"PATH" if !self.shims.is_empty() => without(b':', &|it| it == self.shims),
            b"NODE_OPTIONS" if !self.node.is_empty() => without(b' ', &|it| it == self.node),
            b"GODEBUG" => without(b',', &|it| it.starts_with(GO_SETTING.as_bytes())),
            b"MAVEN_OPTS" | b"GRADLE_OPTS" => without(b' ', &|option| {
                option.windows(AGENT_FILE.len()).any(|it| it == AGENT_FILE.as_bytes())
            }),
            _ => (!OWN.iter().any(|own| own.as_bytes() == name)).then(|| value.into()),
        }
    }
}
