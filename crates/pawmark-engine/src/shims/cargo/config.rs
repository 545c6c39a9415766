//! Cargo's configuration, as far as it tells of aliases and runners.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

use crate::invocation::{Environment, as_text};

/// Files may include each other, even in a circle.
const MAX_FILES: usize = 64;

pub struct Config {
    environment: Environment,
    /// The nearest first. What does not parse is left for Cargo to report.
    tables: Vec<Table>,
}

impl Config {
    pub fn find(environment: &Environment) -> Self {
        let named = |name| environment.get(name).map(PathBuf::from);
        let home = named("CARGO_HOME").or_else(|| Some(named("HOME")?.join(".cargo")));
        let here = env::current_dir().unwrap_or_default();
        let mut config = Self { environment: environment.clone(), tables: Vec::new() };
        for folder in here.ancestors().map(|it| it.join(".cargo")).chain(home) {
            config.add_file(&folder.join("config"));
            config.add_file(&folder.join("config.toml"));
        }
        config
    }

    /// Adds each `--config`, which is a file or a line of TOML.
    pub fn add_options(&mut self, words: &[String]) {
        let joined = words.iter().filter_map(|word| word.strip_prefix("--config="));
        let apart = words.windows(2).filter(|pair| pair[0] == "--config").map(|pair| &*pair[1]);
        for value in joined.chain(apart) {
            match value.parse() {
                Ok(table) => self.add(table, Path::new("")),
                Err(_) => self.add_file(value.as_ref()),
            }
        }
    }

    fn add_file(&mut self, path: &Path) {
        if let Some(table) = fs::read_to_string(path).ok().and_then(|text| text.parse().ok()) {
            self.add(table, path.parent().unwrap_or(path));
        }
    }

    fn add(&mut self, table: Table, folder: &Path) {
        let included = table.get("include").and_then(Value::as_array).cloned().unwrap_or_default();
        self.tables.push(table);
        for path in included.iter().filter_map(|it| it.get("path").unwrap_or(it).as_str()) {
            if self.tables.len() < MAX_FILES {
                self.add_file(&folder.join(path));
            }
        }
    }

    pub fn alias(&self, name: &str) -> Option<Vec<String>> {
        let split = |line: &str| line.split_whitespace().map(String::from).collect();
        if let Some(line) = self.environment.get(&format!("CARGO_ALIAS_{}", in_variable(name))) {
            return Some(split(&as_text(line)));
        }
        match self.tables.iter().find_map(|table| table.get("alias")?.get(name))? {
            Value::Array(words) => words.iter().map(|it| it.as_str().map(String::from)).collect(),
            other => other.as_str().map(split),
        }
    }

    /// Any `cfg(...)` is taken to match.
    pub fn may_have_runner(&self, target: &str) -> bool {
        let targets = self.tables.iter().filter_map(|table| table.get("target")?.as_table());
        let mut with_runner = targets.flatten().filter(|(_, it)| it.get("runner").is_some());
        self.environment.get(&runner_variable(target)).is_some()
            || with_runner.any(|(key, _)| key == target || key.starts_with("cfg("))
    }
}

pub fn runner_variable(target: &str) -> String {
    format!("CARGO_TARGET_{}_RUNNER", in_variable(target))
}

fn in_variable(key: &str) -> String {
    key.to_uppercase().replace(['-', '.'], "_")
}
