//! Edits the other tests' projects at random places, which a scanner of its own finds.

use std::ops::Range;

use pawmark_report::{Kind, Site};
use pawmark_source::Granularity;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::project::{Files, impact, sources};
use crate::{java, kotlin, python, script};

fn samples() -> Vec<(&'static str, &'static str)> {
    let others = [java::PROJECT, kotlin::PROJECT, python::PROJECT].map(|it| it.files[0]);
    others.iter().chain(&script::PROJECT.files[..2]).copied().collect()
}

/// The words, numbers and operators, also in strings, on the lines that must count.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let (mut tokens, mut offset) = (Vec::<Range<usize>>::new(), 0);
    let is_word = |at: usize| text.as_bytes()[at].is_ascii_alphanumeric();
    for line in text.split_inclusive('\n') {
        let is_quiet = ["About the module", "About the total", "import type"]
            .iter()
            .any(|it| line.contains(it));
        for at in (offset..offset + line.len()).filter(|_| !is_quiet) {
            match tokens.last_mut() {
                Some(last) if is_word(at) && last.end == at && is_word(at - 1) => last.end += 1,
                _ if is_word(at) || b"+*/<=".contains(&text.as_bytes()[at]) => {
                    tokens.push(at..at + 1)
                }
                _ => {}
            }
        }
        offset += line.len();
    }
    tokens
}

fn reaches(path: &str, text: &str, edited: &str, lines: impl Iterator<Item = usize>) -> bool {
    let [before, after] = [text, edited].map(|it| Files::from([(path.into(), it.into())]));
    let old = sources(&before);
    assert!(old.functions(path, &Site { lines: vec![1], ..Site::default() }).is_some());
    let impact = impact(&old, &before, &after);
    lines
        .map(|line| Site { lines: vec![line as u32], ..Site::of(Kind::Function, path) })
        .any(|site| !impact.reaching(&old, path, &site, Granularity::Function).is_empty())
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_edit_of_any_token_reaches_a_site_on_its_line(file: Index, token: Index) {
        let (path, text) = *file.get(&samples());
        let token = token.get(&tokens(text)).clone();
        let other = match &text[token.clone()] {
            word if word.starts_with(char::is_alphanumeric) => format!("{word}1"),
            _ => "-".into(),
        };
        let edited = format!("{}{other}{}", &text[..token.start], &text[token.end..]);
        let line = text[..token.start].matches('\n').count() + 1;
        // An import or a type has no site, and reaches those that mention it.
        let start = text.lines().nth(line - 1).unwrap();
        let is_quiet = ["import ", "interface ", "type "].iter().any(|it| start.starts_with(it));
        let lines = if is_quiet { 1..=text.lines().count() } else { line..=line };
        prop_assert!(reaches(path, text, &edited, lines), "{edited}");
    }

    #[test]
    fn comments_and_layout_reach_nothing(file: Index, places: [(Index, u8); 6]) {
        let (path, text) = *file.get(&samples());
        let mut lines: Vec<String> = text.lines().map(String::from).collect();
        let mark = if path.ends_with(".py") { "#" } else { "//" };
        for (line, kind) in places {
            let line = line.get_mut(&mut lines);
            // Markup and templates hold text.
            if line.contains('`') || path.ends_with("x") && line.contains('<') || line.contains(mark) {
                continue;
            }
            *line = match kind % 5 {
                0 => format!("{line} {mark} RATE"),
                1 => format!("{line}\n\n{mark} total()"),
                2 => format!("{line}  \r"),
                3 if mark == "//" => line.replacen("(", "( /* a\n b */ ", 1),
                _ => line.replace(" = ", "  =\t").replace(", ", ","),
            };
        }
        let edited = lines.join("\n");
        prop_assert!(!reaches(path, text, &edited, 1..=lines.len()), "{edited}");
    }
}
