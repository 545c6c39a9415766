//! The file of pruning rules. It is meant to be reviewed and committed, so its comments are kept.

use std::fs;
use std::io::ErrorKind;

use pawmark_fleet::Rule;
use serde::Deserialize;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use crate::collector::Collector;
use crate::exchange::{Outcome, Refusal, bad};
use crate::lock;

const FILE_NAME: &str = "pawmark-pruning.toml";
const KEY: &str = "prune";
const MAX_BYTES: u64 = 4 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    #[serde(default)]
    prune: Vec<Rule>,
}

#[derive(Deserialize)]
pub struct Addition {
    /// A proposal has one more field.
    rules: Vec<serde_json::Map<String, serde_json::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    file: String,
    function: String,
}

impl Collector {
    fn rules_text(&self) -> Result<String, Refusal> {
        let path = self.workspace.root().join(FILE_NAME);
        if fs::metadata(&path).is_ok_and(|it| it.len() > MAX_BYTES) {
            return Err(bad(format!("{FILE_NAME} is larger than the limit of 4 MiB")));
        }
        match fs::read(path) {
            Ok(bytes) => String::from_utf8(pawmark_core::text::as_saved(&bytes))
                .map_err(|_| bad(format!("{FILE_NAME} is not UTF-8; save it as UTF-8"))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            Err(error) => Err(bad(format!("cannot read {FILE_NAME}: {error}"))),
        }
    }

    pub(crate) fn read_rules(&self) -> Result<Vec<Rule>, Refusal> {
        let text = self.rules_text()?;
        let mistake = |error: toml_edit::de::Error| {
            let line = 1 + text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            bad(format!("{FILE_NAME}:{line}: {}", error.message()))
        };
        Ok(toml_edit::de::from_str::<Rules>(&text).map_err(mistake)?.prune)
    }

    fn edit_rules(&self, edit: impl FnOnce(&mut ArrayOfTables) -> Result<(), Refusal>) -> Outcome {
        let editing = lock(&self.rules);
        self.read_rules()?;
        let mut document: DocumentMut =
            self.rules_text()?.parse().map_err(|it| bad(format!("{it}")))?;
        let mut tables =
            document.remove(KEY).and_then(|it| it.into_array_of_tables().ok()).unwrap_or_default();
        edit(&mut tables)?;
        document.insert(KEY, Item::ArrayOfTables(tables));
        let (draft, path) =
            (self.workspace.records().join(FILE_NAME), self.workspace.root().join(FILE_NAME));
        fs::write(&draft, document.to_string())
            .and_then(|()| fs::rename(&draft, &path).or_else(|_| fs::copy(&draft, &path).map(drop)))
            .map_err(|error| Refusal(500, format!("cannot write {}: {error}", path.display())))?;
        drop(editing);
        self.pruning()
    }

    pub(crate) fn add_rules(&self, addition: Addition) -> Outcome {
        self.edit_rules(|tables| {
            for mut fields in addition.rules {
                fields.remove("tests");
                let rule: Rule = serde_json::from_value(fields.into())
                    .map_err(|error| bad(format!("a rule is malformed: {error}")))?;
                let known = tables.iter().position(|it| is_for(it, &rule.file, &rule.function));
                let position = known.unwrap_or_else(|| {
                    tables.push(Table::new());
                    tables.len() - 1
                });
                tables.get_mut(position).into_iter().for_each(|table| fill(table, &rule));
            }
            Ok(())
        })
    }

    pub(crate) fn remove_rule(&self, Removal { file, function }: Removal) -> Outcome {
        self.edit_rules(|tables| {
            let count = tables.len();
            tables.retain(|table| !is_for(table, &file, &function));
            let missing = || Refusal(404, format!("no rule is for {function} in {file}"));
            (tables.len() < count).then_some(()).ok_or_else(missing)
        })
    }
}

fn is_for(table: &Table, file: &str, function: &str) -> bool {
    let text = |key| table.get(key).and_then(Item::as_str);
    text("file") == Some(file) && text("function") == Some(function)
}

fn fill(table: &mut Table, rule: &Rule) {
    table["file"] = value(&rule.file);
    table["function"] = value(&rule.function);
    table["about"] = value(rule.about.iter().collect::<Array>());
    table["setup"] = value(rule.setup);
    table["why"] = value(&rule.why);
}
