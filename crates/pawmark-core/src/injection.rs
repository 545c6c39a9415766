//! The variables that bring adapters into a command, and how to take them out again.

pub const SOCKET_VARIABLE: &str = "PAWMARK_SOCKET";
/// Tells `pawmark test` which standard input is the run's own.
pub const STDIN_VARIABLE: &str = "PAWMARK_STDIN";
/// The folder that was put first in `PYTHONPATH`.
pub const PYTHON_VARIABLE: &str = "PAWMARK_PYTHON";
/// The folder of the JVM's agent.
pub const JVM_VARIABLE: &str = "PAWMARK_JVM";
pub const ROOT_VARIABLE: &str = "PAWMARK_ROOT";
/// The folder whose code gets probes. Empty when tests are selected by whole files.
pub const PROBES_VARIABLE: &str = "PAWMARK_PROBES";
/// Not empty when each test is to run in a process of its own.
pub const ISOLATE_VARIABLE: &str = "PAWMARK_ISOLATE";

const OWN: [&str; 7] = [
    SOCKET_VARIABLE,
    STDIN_VARIABLE,
    PYTHON_VARIABLE,
    JVM_VARIABLE,
    ROOT_VARIABLE,
    PROBES_VARIABLE,
    ISOLATE_VARIABLE,
];

/// Each option that Pawmark adds for Maven or Gradle names this file.
pub const AGENT_FILE: &str = "libpawmark.so";

/// What a variable would hold without Pawmark. `python` is the value of [`PYTHON_VARIABLE`].
pub fn original(name: &[u8], value: &[u8], python: &[u8]) -> Option<Vec<u8>> {
    let separator = match name {
        b"PYTHONPATH" if !python.is_empty() => b':',
        b"MAVEN_OPTS" | b"GRADLE_OPTS" => b' ',
        _ => return (!OWN.iter().any(|own| own.as_bytes() == name)).then(|| value.into()),
    };
    let is_ours = |part: &[u8]| match separator {
        b':' => part == python,
        _ => part.windows(AGENT_FILE.len()).any(|it| it == AGENT_FILE.as_bytes()),
    };
    let rest: Vec<&[u8]> =
        value.split(|byte| *byte == separator).filter(|it| !is_ours(it)).collect();
    (!rest.is_empty()).then(|| rest.join(&separator))
}
