//! A node of a syntax tree, with its text.

use std::cell::RefCell;
use std::iter::successors;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;
use tree_sitter::Node;

pub struct File<'tree> {
    pub text: &'tree str,
    searches: RefCell<FxHashMap<&'static str, bool>>,
}

impl<'tree> File<'tree> {
    pub fn new(text: &'tree str) -> Self {
        Self { text, searches: RefCell::default() }
    }

    /// A leading line feed also stands for the start of the file.
    pub fn holds(&self, part: &'static str) -> bool {
        let search = || self.text.starts_with(part.trim_start()) || self.text.contains(part);
        *self.searches.borrow_mut().entry(part).or_insert_with(search)
    }
}

#[derive(Clone, Copy)]
pub struct Piece<'tree> {
    pub node: Node<'tree>,
    pub file: &'tree File<'tree>,
}

impl<'tree> Piece<'tree> {
    pub fn id(self) -> usize {
        self.node.id()
    }

    pub fn kind(self) -> &'tree str {
        self.node.kind()
    }

    /// A keyword is never of the kind that it spells.
    pub fn is(self, kinds: &[&str]) -> bool {
        self.node.is_named() && kinds.contains(&self.kind())
    }

    pub fn bytes(self) -> Range<usize> {
        self.node.byte_range()
    }

    pub fn lines(self) -> RangeInclusive<u32> {
        self.node.start_position().row as u32 + 1..=self.node.end_position().row as u32 + 1
    }

    pub fn text(self) -> &'tree str {
        self.file.text.get(self.bytes()).unwrap_or_default()
    }

    /// Its tokens, without comments, spaces and Kotlin's backticks.
    pub fn spelling(self) -> String {
        let leaves = self.descendants(|_| true).filter(|it| it.node.child_count() == 0);
        leaves.map(|leaf| leaf.text().trim_matches('`')).collect()
    }

    pub fn parent(self) -> Option<Self> {
        self.node.parent().map(|node| Self { node, ..self })
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |it| it.parent())
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.node.child_by_field_name(name).map(|node| Self { node, ..self })
    }

    pub fn name(self) -> Option<String> {
        self.field("name").map(Self::spelling)
    }

    /// With comments.
    pub fn children(self) -> Vec<Self> {
        self.node.children(&mut self.node.walk()).map(|node| Self { node, ..self }).collect()
    }

    /// Its children, without comments, keywords and signs.
    pub fn parts(self) -> impl DoubleEndedIterator<Item = Self> {
        self.children().into_iter().filter(|it| it.node.is_named() && !it.node.is_extra())
    }

    pub fn part(self, kinds: &[&str]) -> Option<Self> {
        self.parts().find(|it| it.is(kinds))
    }

    pub fn token(self, text: &str) -> Option<Self> {
        self.children().into_iter().find(|it| !it.node.is_named() && it.text() == text)
    }

    /// For Java and Kotlin.
    pub fn has_modifier(self, word: &str) -> bool {
        self.part(&["modifiers"])
            .is_some_and(|all| all.children().iter().any(|it| it.text() == word))
    }

    /// Itself and all inside that `enters` admits, in the order of the text and without comments.
    pub fn descendants(self, enters: fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let next = stack.pop()?;
            let children = next.children().into_iter().rev();
            stack.extend(children.filter(|it| !it.node.is_extra() && enters(*it)));
            Some(next)
        })
    }
}
