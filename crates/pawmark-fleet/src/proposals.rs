//! Finds the functions that many tests only pass through.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_report::Kind;
use serde::Serialize;

use crate::footprint::Standing;
use crate::kinds;
use crate::pruning::Rule;
use crate::reasons::Judge;
use crate::run::Run;

/// A path is shared if half of all tests cross it, and at least this many.
const LEAST_CROSSINGS: usize = 4;

/// These say nothing of what a function is for.
#[rustfmt::skip]
const VAGUE_WORDS: &[&str] = &[
    "controller", "handle", "handler", "index", "lambda", "main", "page", "render", "server",
    "service", "show", "test", "view", "with",
];

#[derive(Debug, Serialize)]
pub struct Proposal {
    #[serde(flatten)]
    pub rule: Rule,
    /// How many cross it.
    pub tests: usize,
}

impl Judge<'_> {
    /// The most crossed first, without those that a rule covers.
    pub fn proposals(&self, rules: &[Rule]) -> Vec<Proposal> {
        let mut latest = self.ledger.latest();
        latest.retain(|name, run| run.ended.is_some() && self.ledger.test(name).is_some());
        let mut crossings = BTreeMap::<(String, String), BTreeMap<&str, Standing>>::new();
        for (test, run) in &latest {
            for part in self.ledger.footprint(run).parts {
                let ran = part.entries.iter().filter(|it| it.standing != Standing::Inherited);
                for entry in ran.filter(|it| it.site.kind == Kind::Function) {
                    for (file, functions) in self.locate(part.origin, entry.site) {
                        for function in functions {
                            let tests = crossings.entry((file.clone(), function)).or_default();
                            let standing = tests.entry(test).or_insert(entry.standing);
                            *standing = entry.standing.min(*standing);
                        }
                    }
                }
            }
        }
        crossings.retain(|(file, function), _| !rules.iter().any(|it| it.covers(file, function)));
        let proposal = |((file, function), tests)| propose(file, function, &tests, &latest);
        let mut proposals: Vec<Proposal> = crossings.into_iter().filter_map(proposal).collect();
        proposals.sort_by_key(|proposal| std::cmp::Reverse(proposal.tests));
        proposals
    }
}

fn propose(
    file: String,
    function: String,
    tests: &BTreeMap<&str, Standing>,
    latest: &BTreeMap<&str, &Run>,
) -> Option<Proposal> {
    let (count, total) = (tests.len(), latest.len());
    let in_setup = tests.values().filter(|standing| **standing == Standing::Setup).count();
    let setup = in_setup >= 2 && 2 * in_setup >= count;
    if !setup && (count < LEAST_CROSSINGS || 2 * count < total) {
        return None;
    }
    let stem = kinds::name(&file).split('.').next().unwrap_or_default();
    let subject: BTreeSet<String> = words(&function).chain(words(stem)).collect();
    // A test that marks its set-up has said what it only passes through.
    let is_about = |(test, standing): &(&&str, &Standing)| {
        if setup || latest[**test].steps.iter().any(|step| step.setup) {
            **standing == Standing::Own
        } else {
            words(test).any(|word| subject.contains(&word))
        }
    };
    let about: Vec<String> = tests.iter().filter(is_about).map(|it| it.0.to_string()).collect();
    let why = match setup {
        true => format!("{in_setup} of the {count} tests that cross it do so only in set-up"),
        false => format!("{count} of {total} tests cross it"),
    };
    let rule = Rule { file, function, about, setup, why };
    (rule.about.len() < count).then_some(Proposal { rule, tests: count })
}

/// In lower case and the singular, as in `offer` for `showOffers`.
fn words(name: &str) -> impl Iterator<Item = String> {
    let mut spaced = String::new();
    let mut follows_small = false;
    for letter in name.chars() {
        if letter.is_uppercase() && follows_small {
            spaced.push(' ');
        }
        follows_small = letter.is_lowercase();
        spaced.extend(letter.to_lowercase().map(|it| if it.is_alphabetic() { it } else { ' ' }));
    }
    let words = spaced.split(' ').map(|word| word.strip_suffix('s').unwrap_or(word));
    let telling = words.filter(|word| word.chars().count() >= 4 && !VAGUE_WORDS.contains(word));
    telling.map(String::from).collect::<Vec<_>>().into_iter()
}
