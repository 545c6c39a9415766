//! What CTest's arguments mean for selection.

use std::ffi::OsString;

use crate::invocation::as_text;

/// With these, CTest runs no tests, or leaves some out without a word. Each is the start of a word.
const OTHER_MODES: [&str; 16] = [
    "--build-and-test",
    "--collect-instrumentation",
    "--dashboard",
    "--help",
    "--launch",
    "--list-presets",
    "--print-labels",
    "--script",
    "--show-only",
    "--stop-time",
    "--test-action",
    "--test-model",
    "--version",
    "-D",
    "-S",
    "-T",
];
const OTHER_FLAGS: [&str; 9] = ["-F", "-H", "-M", "-N", "-h", "-help", "-usage", "-version", "/V"];

/// These would hide a listing, or bury it.
const VOLUMES: [&str; 7] =
    ["--debug", "--extra-verbose", "--quiet", "--verbose", "-Q", "-V", "-VV"];

/// These change what is shown or which tests are listed, but not whether one passes.
const IDLE_FLAGS: [&str; 7] = [
    "--force-new-ctest-process",
    "--no-compress-output",
    "--no-label-summary",
    "--no-subproject-summary",
    "--output-on-failure",
    "--progress",
    "--stop-on-failure",
];

/// The same, with a value.
const IDLE_OPTIONS: [&str; 23] = [
    "--exclude-from-file",
    "--exclude-regex",
    "--label-exclude",
    "--label-regex",
    "--max-width",
    "--no-tests",
    "--output-junit",
    "--output-log",
    "--test-dir",
    "--test-load",
    "--test-output-size-failed",
    "--test-output-size-passed",
    "--test-output-truncation",
    "--tests-from-file",
    "--tests-information",
    "--tests-regex",
    "-E",
    "-I",
    "-L",
    "-LE",
    "-O",
    "-R",
    "-W",
];

#[derive(Default)]
pub struct Options {
    /// The arguments that can change an outcome. Those that are not known are among them.
    pub telling: Vec<String>,
    /// Why every test must run.
    pub all: Option<String>,
    pub has_preset: bool,
    /// Where Pawmark's own arguments go. Those after `--` are for the tests.
    end: usize,
    /// The positions of the `VOLUMES`.
    volumes: Vec<usize>,
    arguments: Vec<OsString>,
}

impl Options {
    /// `None` unless CTest is to run tests in the usual way.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        let words: Vec<String> = arguments.iter().map(|word| as_text(word)).collect();
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        let mut options = Self { end, arguments: arguments.into(), ..Self::default() };
        let mut rest = words[..end].iter().map(String::as_str).enumerate().peekable();
        let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        while let Some((at, word)) = rest.next() {
            let name = word.split('=').next().unwrap_or(word);
            if OTHER_FLAGS.contains(&word) || OTHER_MODES.iter().any(|it| word.starts_with(it)) {
                return None;
            } else if VOLUMES.contains(&word) {
                options.volumes.push(at);
            } else if IDLE_OPTIONS.contains(&name) {
                rest.next_if(|_| name == word);
            } else if name == "--parallel" || word.strip_prefix("-j").is_some_and(is_number) {
                rest.next_if(|(_, value)| is_number(value));
            } else if word == "--rerun-failed" {
                options.all = Some("--rerun-failed was given".into());
            } else if !IDLE_FLAGS.contains(&word) {
                options.has_preset |= name == "--preset";
                if word.contains("until-fail") {
                    options.all = Some("tests are repeated until they fail".into());
                }
                options.telling.push(word.into());
            }
        }
        options.telling.extend_from_slice(&words[end..]);
        Some(options)
    }

    /// The user's arguments, overruled by these.
    pub fn with(&self, more: &[&str]) -> Vec<OsString> {
        let (own, passed_on) = self.arguments.split_at(self.end);
        own.iter().cloned().chain(more.iter().map(Into::into)).chain(passed_on.to_vec()).collect()
    }

    pub fn for_listing(&self, more: &[&str]) -> Vec<OsString> {
        let words = self.with(more).into_iter().enumerate();
        words.filter(|(at, _)| !self.volumes.contains(at)).map(|(_, word)| word).collect()
    }
}
