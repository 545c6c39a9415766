//! What passes between an agent and `pawmark invivo`, a line of JSON at a time.

use std::fmt;
use std::path::PathBuf;

use pawmark_core::digest::Digest;
use serde::{Deserialize, Serialize};

use crate::settings::{Member, Settings};
use crate::state::{Saved, is_jdks};

const FRAMES_OF_A_CAUSE: usize = 3;
const ASSERTIONS: [&str; 6] =
    ["org.junit.", "junit.", "org.opentest4j.", "org.assertj.", "org.hamcrest.", "org.testng."];

/// The first line that an agent reads. Each later one is a boolean, for the switch.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub settings: Settings,
    pub is_on: bool,
    pub lab_states: PathBuf,
    pub replay: Option<Saved>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Binding {
    pub method: Member,
    pub test: Member,
}

impl fmt::Display for Binding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} at {}", self.test, self.method)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Bound(Binding),
    Skipped(Binding, Skip),
    Verdict(Box<Verdict>, Option<Box<Saved>>),
    /// Why that test, or else any, runs no more.
    Disabled(Option<Binding>, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Seen,
    Policy,
    Torn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    #[serde(flatten)]
    pub binding: Binding,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub objects: usize,
    pub pause_micros: u64,
    pub test_micros: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed(Failure),
    Inconclusive { reason: String },
}

impl Outcome {
    pub fn cause(&self) -> Option<&str> {
        if let Self::Failed(failure) = self { Some(&failure.cause) } else { None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The same for failures with the same cause.
    pub cause: String,
    pub message: String,
    pub stack: String,
}

impl Failure {
    /// `root` and `frames` are the class and the stack of the deepest cause. Messages hold values,
    /// and so are no part of the cause.
    pub fn new(binding: &Binding, root: &str, frames: &str, message: String, stack: &str) -> Self {
        let is_own =
            |frame: &&str| !is_jdks(frame) && !ASSERTIONS.iter().any(|it| frame.starts_with(it));
        let (binding, frames) = (binding.to_string(), frames.lines().filter(is_own));
        let parts = [&binding, root].into_iter().chain(frames.take(FRAMES_OF_A_CAUSE));
        let mut cause = Digest::of(parts.collect::<Vec<_>>().join("\n").as_bytes()).to_string();
        cause.truncate(12);
        let is_scaffolding = |line: &str| {
            ["java.pawmark.", "jdk.internal.reflect.", "reflect.Method.invoke"]
                .iter()
                .any(|it| line.contains(it))
        };
        let stack =
            stack.lines().filter(|line| !is_scaffolding(line)).collect::<Vec<_>>().join("\n");
        Self { cause, message, stack }
    }
}
