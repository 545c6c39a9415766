//! Finds, without a parser, the names in a file that compilers may copy into others.

use crate::text::{stem, words};
use crate::{Family, languages};

const DECLARERS: &[&str] =
    &["const", "enum", "let", "namespace", "type", "typealias", "val", "var"];

pub fn inlined_names(path: &str, text: &str) -> Vec<String> {
    let lines = text.lines().map(str::trim_start).filter(|it| !it.starts_with(['/', '*']));
    let (names, own): (Vec<&str>, _) = match Family::of(path) {
        Some(Family::Jvm) => (lines.filter_map(in_jvm).collect(), vec![stem(path).into()]),
        Some(Family::Script) => {
            let declared = lines.filter_map(|it| declared(it.strip_prefix("export ")?));
            let lists = text.split("export {").skip(1).filter_map(|it| it.split('}').next());
            let listed = lists.flat_map(words).filter(|it| !["as", "default", "type"].contains(it));
            (declared.chain(listed).collect(), languages::default_exports(path))
        }
        _ => return Vec::new(),
    };
    names.into_iter().map(String::from).chain(own).collect()
}

fn head(line: &str) -> &str {
    line.split(['=', '(', '{']).next().unwrap_or_default()
}

fn declared(line: &str) -> Option<&str> {
    let mut rest = words(head(line)).skip_while(|it| !DECLARERS.contains(it));
    rest.find(|it| !DECLARERS.contains(it) && *it != "class")
}

fn in_jvm(line: &str) -> Option<&str> {
    let has = |word| words(head(line)).any(|it| it == word);
    let last = words(head(line)).next_back();
    // The constants of an interface have no modifiers.
    let is_capital = last.is_some_and(|it| !it.contains(char::is_lowercase));
    if has("private") {
        None
    } else if has("const") || has("enum") || has("typealias") {
        declared(line)
    } else if has("inline") && has("fun") {
        last
    } else if has("inline") {
        words(head(line).split(':').next()?).rfind(|it| *it != "get")
    } else {
        last.filter(|_| line.contains('=') && (has("static") && has("final") || is_capital))
    }
}
