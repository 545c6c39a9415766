//! Numbers the sites of an app, and spells them as `Sites.java` reads them. No I/O.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use pawmark_classfile::Survey;
use pawmark_report::{Kind, Site};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use crate::Summary;
use crate::input::Entry;

const PROBES: &str = "pawmark/android/Probes";
const TABLE: &str = "pawmark/android/Table";

#[derive(Default)]
pub struct Table {
    classes: Vec<Class>,
    /// By a hash of a class's name: the numbers of all that have it.
    numbers: FxHashMap<u64, Vec<u32>>,
    size: u32,
}

/// Its functions have the numbers after its own.
struct Class {
    name: String,
    number: u32,
    site: Site,
    functions: Vec<Site>,
    /// Hashes of the names that it holds.
    mentions: Vec<u64>,
}

fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Table {
    /// Puts probes into a class, and returns its name. An error goes after the name of its file.
    pub fn add(&mut self, bytes: &mut Vec<u8>) -> Result<String, String> {
        let survey = Survey::of(bytes).ok();
        // The name becomes a path.
        let is_sound =
            |it: &Survey| it.name().split('/').all(|it| !it.is_empty() && !it.contains('.'));
        let survey = survey.filter(is_sound).ok_or("is no class file that Pawmark understands")?;
        if survey.mentions().any(|name| name == PROBES || name == TABLE) {
            return Err("has probes already; give what the compiler made".into());
        }
        let (name, number) = (survey.name().into_owned(), self.size);
        let probed = survey.probe(PROBES, number + 1).ok();
        let (kind, functions) = match probed {
            Some(_) => (Kind::Load, survey.functions()),
            None => (Kind::Whole, Vec::new()),
        };
        let site = Site::of(kind, survey.file());
        let mentions = survey.mentions().map(|name| hash(&name)).collect();
        self.size += 1 + functions.len() as u32;
        self.numbers.entry(hash(&name)).or_default().push(number);
        self.classes.push(Class { name: name.clone(), number, site, functions, mentions });
        if let Some(probed) = probed {
            *bytes = probed;
        }
        Ok(name)
    }

    /// The class that holds the table.
    pub fn finish(self, client: &str) -> Result<(Entry, Summary), String> {
        if self.classes.is_empty() {
            return Err("the inputs hold no class; compile the app first".into());
        }
        let mut text = String::new();
        for class in &self.classes {
            let named = class.mentions.iter().filter_map(|name| self.numbers.get(name)).flatten();
            text += &row(named.copied().collect::<BTreeSet<_>>(), &class.site);
            text.extend(class.functions.iter().map(|function| row([class.number], function)));
        }
        let whole = || self.classes.iter().filter(|class| class.site.kind == Kind::Whole);
        text += &row(whole().map(|class| class.number), &client);
        let bytes = pawmark_classfile::table(TABLE, self.size, &text)
            .or(Err("the inputs have too many methods; give only the app's own classes"))?;
        let summary = Summary {
            classes: self.classes.len() - whole().count(),
            methods: self.size as usize - self.classes.len(),
            whole: whole().map(|class| class.name.replace('/', ".")).collect(),
            ..Summary::default()
        };
        Ok((Entry { name: format!("{TABLE}.class").into(), bytes }, summary))
    }
}

fn row(numbers: impl IntoIterator<Item = u32>, value: &impl Serialize) -> String {
    let numbers: Vec<String> = numbers.into_iter().map(|number| number.to_string()).collect();
    format!("{}\t{}\n", numbers.join(" "), serde_json::json!(value))
}
