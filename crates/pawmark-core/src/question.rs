//! How an adapter asks which tests to run. `docs/protocol.md` specifies it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Named values as an adapter sends them.
pub type Values = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub token: String,
    pub facts: Values,
    #[serde(default)]
    pub settings: Values,
    pub variables: Values,
    pub tests: Vec<String>,
    #[serde(default)]
    pub together: Vec<Vec<usize>>,
    /// Lists of positions that share set-up. Without this, the adapter cannot change the order.
    #[serde(default)]
    pub nests: Option<Vec<Vec<usize>>>,
    /// Why every test must run.
    #[serde(default)]
    pub all: Option<String>,
    /// For a JVM: the absolute paths of its folders and jars, in order.
    #[serde(default)]
    pub class_path: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// Whether the runner's tests are recorded one by one.
    pub recording: bool,
    /// Positions in the question's tests.
    pub skip: Vec<usize>,
    /// Those of `skip` that are due, and that the user has left out.
    #[serde(default)]
    pub left_out: Vec<usize>,
    /// The positions of the other tests, if they are not to run in the runner's own order.
    #[serde(default)]
    pub order: Vec<usize>,
    /// The files whose units the answer rests on. If one does not compile, no test may be skipped.
    #[serde(default)]
    pub sources: Vec<String>,
}
