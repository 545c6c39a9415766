//! The tests as CTest lists them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

/// These change neither how a test runs nor whether it passes.
const IDLE_PROPERTIES: [&str; 2] = ["COST", "LABELS"];

#[derive(Deserialize)]
pub struct Test {
    pub name: String,
    /// Empty if its program does not exist.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

/// The output of `-N`, which also has the tests that the configuration lacks.
pub struct Names {
    pub build_folder: PathBuf,
    /// In CTest's order, each with whether it is disabled.
    tests: Vec<(String, bool)>,
}

/// Reads the output of `--show-only=json-v1`.
pub fn parse_tests(output: &str) -> Option<Vec<Test>> {
    #[derive(Deserialize)]
    struct Listing {
        tests: Vec<Test>,
    }
    // The project's own scripts may print first.
    let start = if output.starts_with('{') { 0 } else { output.find("\n{\n")? };
    let mut values = serde_json::Deserializer::from_str(&output[start..]).into_iter::<Listing>();
    Some(values.next()?.ok()?.tests)
}

impl Test {
    fn property(&self, name: &str) -> Option<&Value> {
        self.properties.iter().find(|it| it.name == name).map(|it| &it.value)
    }

    pub fn list(&self, property: &str) -> impl Iterator<Item = &str> {
        let values = self.property(property).and_then(Value::as_array);
        values.into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn folder(&self) -> Option<&str> {
        self.property("WORKING_DIRECTORY")?.as_str()
    }

    pub fn is_disabled(&self) -> bool {
        self.property("DISABLED") == Some(&Value::Bool(true))
    }

    /// Entries that its environment is sure to have.
    pub fn variables(&self) -> Vec<&str> {
        fn name_in(entry: &str) -> &str {
            entry.split('=').next().unwrap_or(entry)
        }
        let mut last: BTreeMap<&str, &str> =
            self.list("ENVIRONMENT").map(|entry| (name_in(entry), entry)).collect();
        self.list("ENVIRONMENT_MODIFICATION").for_each(|entry| _ = last.remove(name_in(entry)));
        last.into_values().filter(|entry| entry.contains('=')).collect()
    }

    /// The name of the setting that holds its definition.
    pub fn setting(&self) -> String {
        format!("the definition of {}", self.name)
    }

    pub fn definition(&self) -> String {
        let telling = self.properties.iter().filter(|it| !IDLE_PROPERTIES.contains(&&*it.name));
        let properties: BTreeMap<_, _> = telling.map(|it| (&it.name, &it.value)).collect();
        json!([self.command, properties]).to_string()
    }
}

impl Names {
    pub fn parse(output: &str) -> Option<Self> {
        let test = |line: &str| {
            let rest = line.strip_prefix("  Test ")?.trim_start().strip_prefix('#')?;
            let name = rest.split_once(": ")?.1;
            let enabled = name.strip_suffix(" (Disabled)");
            Some((enabled.unwrap_or(name).to_string(), enabled.is_some()))
        };
        let lines = || output.split('\n');
        let after = |start| lines().find_map(|line| line.strip_prefix(start));
        let tests: Vec<_> = lines().filter_map(test).collect();
        let is_whole = after("Total Tests: ")?.parse() == Ok(tests.len());
        is_whole.then_some(Self { build_folder: after("Test project ")?.into(), tests })
    }

    /// Each with its number for `-I`.
    pub fn enabled(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(&self.tests).filter(|(_, it)| !it.1).map(|(number, it)| (number, it.0.as_str()))
    }
}
