//! The fingerprint of some code, and the names that it mentions.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashSet;

use crate::piece::Piece;
use crate::text::{is_word_letter, words};

/// What white space between tokens means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spacing {
    #[default]
    Free,
    /// In a string.
    Exact,
    /// In JSX, where only indentation is free.
    Markup,
}

#[derive(Default)]
pub struct Tokens {
    hasher: DefaultHasher,
    mentions: FxHashSet<Box<str>>,
}

impl Tokens {
    pub fn fingerprint(&self) -> u64 {
        self.hasher.finish()
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.mentions.contains(name)
    }

    pub fn add(&mut self, part: impl Hash) {
        part.hash(&mut self.hasher);
    }

    /// Grammars hide some tokens, so the text between a node's children counts too.
    pub fn add_gap(&mut self, text: &str, spacing: Spacing) {
        match spacing {
            Spacing::Free => {
                let hidden = text.split(|it: char| it.is_whitespace() || it == '\\' || it == ';');
                hidden.filter(|it| !it.is_empty()).for_each(|it| self.add(it));
            }
            Spacing::Exact => self.add(text),
            Spacing::Markup => self.add(unindented(text)),
        }
    }

    pub fn add_leaf(&mut self, leaf: Piece, spacing: Spacing) {
        let text = leaf.text();
        if spacing == Spacing::Markup {
            return self.add_gap(text, spacing);
        }
        self.add(text);
        if leaf.kind().ends_with("identifier") {
            self.mention(text.trim_matches('`'));
        } else if spacing == Spacing::Exact {
            // Kotlin's grammar takes `$name` for plain text.
            let before = leaf.file.text.get(..leaf.bytes().start).unwrap_or_default();
            let templates = text.split('$').skip(usize::from(!before.ends_with('$')));
            templates.filter_map(|it| words(it).next()).for_each(|it| self.mention(it));
            // As in `getattr(shop, "total")` or `"shop.cart:total"`.
            if text.chars().all(|it| is_word_letter(it) || ".:".contains(it)) {
                words(text).next_back().into_iter().for_each(|it| self.mention(it));
            }
        }
    }

    fn mention(&mut self, name: &str) {
        if !self.mentions(name) {
            self.mentions.insert(name.into());
        }
    }
}

fn unindented(text: &str) -> Vec<&str> {
    const BLANKS: [char; 3] = [' ', '\t', '\n'];
    let Some((first, rest)) = text.split_once('\n') else { return vec![text] };
    let (middle, last) = rest.rsplit_once('\n').unwrap_or(("", rest));
    let middle = middle.lines().map(|it| it.trim_matches(BLANKS)).filter(|it| !it.is_empty());
    let first = [first.trim_end_matches(BLANKS)].into_iter();
    first.chain(middle).chain([last.trim_start_matches(BLANKS)]).collect()
}
