//! The languages and the other files that tests touch, as in Table 2 of the ProST paper.

use std::collections::{BTreeMap, BTreeSet};

use pawmark_core::prost::passes_filter;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::kinds::{self, Kind};
use crate::suite::Suite;

#[derive(Debug, Serialize)]
pub struct Census {
    pub tests: usize,
    pub gpls: usize,
    /// This and the next count extensions, as the paper does.
    pub dsls: usize,
    pub non_code: usize,
    pub extensions: Vec<Extension>,
    /// The commonest first.
    pub pairs: Vec<Pair>,
}

#[derive(Debug, Serialize)]
pub struct Extension {
    /// Empty for the files that have none.
    pub extension: String,
    pub kind: Kind,
    pub language: Option<&'static str>,
    pub files: usize,
    pub tests: usize,
}

/// A general-purpose language and another language, with how many tests touch both.
#[derive(Debug, Serialize)]
pub struct Pair {
    pub languages: [&'static str; 2],
    pub tests: usize,
}

pub fn census(suite: &Suite) -> Census {
    let (mut extensions, mut positions) = (Vec::<Extension>::new(), BTreeMap::new());
    let mut position = |extension: String| {
        *positions.entry(extension.clone()).or_insert_with(|| {
            let (kind, language) = kinds::language(&extension);
            extensions.push(Extension { extension, kind, language, files: 0, tests: 0 });
            extensions.len() - 1
        })
    };
    let of_item: Vec<usize> =
        suite.items.iter().map(|it| position(kinds::extension(&it.file.to_string()))).collect();
    let wanted: Vec<bool> = suite.items.iter().map(|item| passes_filter(&item.file)).collect();
    let (mut is_touched, mut pairs) = (vec![false; wanted.len()], BTreeMap::<_, usize>::new());
    for items in suite.touched(&wanted) {
        let mut has = vec![false; extensions.len()];
        for item in items.into_iter().map(|item| item as usize) {
            (is_touched[item], has[of_item[item]]) = (true, true);
        }
        let mut languages = BTreeSet::new();
        for (extension, _) in extensions.iter_mut().zip(has).filter(|(_, has)| *has) {
            extension.tests += 1;
            languages.extend(extension.language.map(|name| (extension.kind, name)));
        }
        for first in languages.iter().filter(|(kind, _)| *kind == Kind::Gpl) {
            for second in languages.range(first..).skip(1) {
                *pairs.entry([first.1, second.1]).or_default() += 1;
            }
        }
    }
    let mut files = FxHashSet::default();
    for (at, item) in suite.items.iter().enumerate().filter(|(at, _)| is_touched[*at]) {
        extensions[of_item[at]].files += usize::from(files.insert(&item.file));
    }
    extensions.retain(|it| it.tests > 0);
    extensions.sort_by_key(|it| (it.kind, !it.tests, it.extension.clone()));
    let mut pairs: Vec<Pair> =
        pairs.into_iter().map(|(languages, tests)| Pair { languages, tests }).collect();
    pairs.sort_by_key(|pair| !pair.tests);
    let of = |kind| extensions.iter().filter(move |it| it.kind == kind && !it.extension.is_empty());
    Census {
        tests: suite.tests.len(),
        gpls: of(Kind::Gpl).map(|it| it.language).collect::<BTreeSet<_>>().len(),
        dsls: of(Kind::Dsl).count(),
        non_code: of(Kind::NonCode).count(),
        extensions,
        pairs,
    }
}
