//! The launch and the environment of a test process, held as hashes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::injection::{self, GO_SETTING};
use crate::input::{Key, State};
use crate::text;

/// Variables that differ between terminals, shells and CI jobs. They count only for code that is
/// seen to read them. `docs/inputs.md` lists them.
#[rustfmt::skip]
const VOLATILE: &[&str] = &[
    // Shells and make
    "_", "PWD", "OLDPWD", "SHLVL", "PS1", "PS2", "PS4", "PROMPT_COMMAND", "HOSTNAME",
    "HISTFILE", "HISTFILESIZE", "HISTSIZE", "HISTCONTROL", "HISTIGNORE", "HISTTIMEFORMAT",
    "STARSHIP_*", "ATUIN_*", "DIRENV_*", "_P9K_*", "P9K_*", "__MISE_*", "SUDO_*",
    "MFLAGS", "MAKELEVEL", "MAKE_TERMOUT", "MAKE_TERMERR", "CARGO_MAKEFLAGS",
    // Terminals and desktops
    "TERM", "TERM_*", "COLORTERM", "COLUMNS", "LINES", "LS_COLORS", "GPG_TTY", "TMUX", "TMUX_*",
    "STY", "WINDOW", "WINDOWID", "ZELLIJ*", "KITTY_*", "ALACRITTY_*", "WEZTERM_*", "KONSOLE_*",
    "GNOME_TERMINAL_*", "VTE_VERSION", "ITERM_*", "WT_*", "WSL_INTEROP", "VSCODE_*", "SSH_*",
    "XDG_SESSION_*", "XDG_VTNR", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "SESSION_MANAGER",
    "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID", "MANAGERPID",
    // CI jobs
    "GITHUB_*", "RUNNER_*", "ACTIONS_*", "CI_*", "GITLAB_*", "BUILDKITE_*", "CIRCLE_*", "TRAVIS_*",
    "JENKINS_*", "HUDSON_*", "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL",
    "BUILD_DISPLAY_NAME", "EXECUTOR_NUMBER", "NODE_NAME", "RUN_*_URL",
    // Test tools
    "PYTEST_CURRENT_TEST", "PYTEST_XDIST_*", "HYPERFINE_*", "MAVEN_CMD_LINE_ARGS",
    "NEXTEST_RUN_ID", "NEXTEST_ATTEMPT", "NEXTEST_ATTEMPT_ID", "NEXTEST_TEST_*_SLOT",
    "NEXTEST_TEST_THREADS",
];

/// What follows `PAWMARK_` in its settings, and in what its processes tell each other. They say how
/// to record and where to share, so they differ between machines that share their records.
#[rustfmt::skip]
const OWN_SETTINGS: &[&str] = &[
    "REMOTE", "READ_ONLY", "AWS_*", "GOOGLE_*", "AZURE_*", "RING_KIB", "LIBBPF_LOG",
    "COLLECTOR", "TOKEN", "REVISION", "SOURCES", "BROWSER", "SERVICE", "EXPORT", "ONE_BY_ONE",
    "GRANULARITY", "REPORTS", "FOLDER", "PACKAGES",
    "BAGGAGE", "CTEST_TABLE", "INVIVO", "LEFT_OUT", "RELAY", "SKIP", "WORKER",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    /// Facts that every test of the process depends on.
    pub facts: BTreeMap<String, Digest>,
    /// Facts, such as filters, that count only for the tests that the adapter names.
    pub settings: BTreeMap<String, Digest>,
    pub variables: BTreeMap<String, Digest>,
}

fn is_volatile(variable: &str) -> bool {
    text::matches_any(VOLATILE, variable)
}

/// Such a variable is no input. Any other name with Pawmark's prefix is the user's.
pub fn is_own(variable: &str) -> bool {
    injection::OWN.contains(&variable)
        || variable.strip_prefix("PAWMARK_").is_some_and(|it| text::matches_any(OWN_SETTINGS, it))
}

/// The part of a variable that counts. Make's flags hold its jobserver's address, but also `-n`.
pub fn essence<'text>(name: &str, value: &'text str) -> Option<Cow<'text, str>> {
    // Pawmark's own setting is new in each run, and other people's adapters do not hide it.
    if name == "GODEBUG" {
        let others: Vec<&str> = value.split(',').filter(|it| !it.starts_with(GO_SETTING)).collect();
        return (!others.is_empty()).then(|| others.join(",").into());
    }
    if name != "MAKEFLAGS" {
        return Some(value.into());
    }
    const IDLE: [&str; 6] =
        ["-j", "-l", "-O", "--jobserver", "--no-print-directory", "--output-sync"];
    let (flags, assignments) = value.split_once("-- ").unwrap_or((value, ""));
    let flags = flags.split(' ').filter(|flag| !IDLE.iter().any(|idle| flag.starts_with(idle)));
    let is_letters = |flag: &str| flag.bytes().all(|byte| byte.is_ascii_alphabetic());
    let flags =
        flags.map(|it| if is_letters(it) { it.replace(['s', 'w', 'k'], "") } else { it.into() });
    let words: Vec<String> =
        flags.chain([assignments.into()]).filter(|it| !it.is_empty()).collect();
    (!words.is_empty()).then(|| words.join(" ").into())
}

impl Context {
    /// A footprint is compared with the world only under the launch that made it.
    pub fn launch(&self) -> Digest {
        Digest::of_parts(self.facts.iter().flat_map(|(name, value)| [name.as_bytes(), &value.0]))
    }

    /// The variables that count for a process whose reads cannot be seen.
    pub fn steady_variables(&self) -> impl Iterator<Item = &String> {
        self.variables.keys().filter(|name| !is_volatile(name))
    }

    /// `None` for keys that are not about the launch or the environment.
    pub fn state(&self, key: &Key) -> Option<State> {
        let value = match key {
            Key::Variable(name) => self.variables.get(name).copied(),
            Key::VariableNames => Some(Digest::of_parts(self.steady_variables())),
            Key::Launch(name) => self.facts.get(name).or(self.settings.get(name)).copied(),
            _ => return None,
        };
        Some(value.map_or(State::Absent, State::Value))
    }

    /// What a runner would have if its command started from `now` rather than from `then`: variables
    /// that the command set or removed stay so, and the others pass through.
    pub fn rebased(&self, then: &Context, now: &Context) -> Context {
        let mut rebased = self.clone();
        for name in then.variables.keys().chain(now.variables.keys()) {
            if self.variables.get(name) == then.variables.get(name) {
                match now.variables.get(name) {
                    Some(value) => rebased.variables.insert(name.clone(), *value),
                    None => rebased.variables.remove(name),
                };
            }
        }
        rebased
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Context {
        let hashed =
            |(name, value): &(&str, &str)| (name.to_string(), Digest::of(value.as_bytes()));
        Context { variables: variables.iter().map(hashed).collect(), ..Context::default() }
    }

    #[test]
    fn rebasing_keeps_what_the_command_itself_did() {
        let then = with(&[("PASSED", "1"), ("REPLACED", "1"), ("SCRUBBED", "1"), ("GONE", "1")]);
        let runner = with(&[("PASSED", "1"), ("REPLACED", "x"), ("GONE", "1")]);
        let now = with(&[("PASSED", "2"), ("REPLACED", "2"), ("SCRUBBED", "2"), ("NEW", "2")]);
        assert_eq!(
            runner.rebased(&then, &now),
            with(&[("PASSED", "2"), ("REPLACED", "x"), ("NEW", "2")])
        );
    }

    #[test]
    fn only_the_flags_that_change_what_make_does_count() {
        let counted = |flags| essence("MAKEFLAGS", flags);
        assert_eq!(counted("sw -j2 --jobserver-auth=3,4"), None);
        assert_eq!(counted("nw -j2 -- MODE=s").as_deref(), Some("n MODE=s"));
        assert_eq!(counted("MODE=s").as_deref(), Some("MODE=s"));
    }

    #[test]
    fn volatile_variables_are_not_among_the_names() {
        let names = |context: Context| context.state(&Key::VariableNames);
        assert_eq!(names(with(&[("A", "1"), ("TMUX_PANE", "%1")])), names(with(&[("A", "1")])));
        assert_ne!(names(with(&[("A", "1"), ("CI", "true")])), names(with(&[("A", "1")])));
    }
}
