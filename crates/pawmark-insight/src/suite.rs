//! All tests with the files and functions that they touch, whatever ran them.

use pawmark_core::path::{Root, StoredPath};

use crate::kinds;

/// A file, or a function in one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub file: StoredPath,
    pub function: Option<String>,
}

impl Item {
    /// It belongs to the project, and not to a library that is installed there.
    pub fn is_own(&self) -> bool {
        self.file.root == Root::Project && !kinds::is_installed(&self.file.to_string())
    }
}

/// A scope. Its bases come before it.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub items: Vec<u32>,
    pub bases: Vec<u32>,
    /// Its dependants did not touch it, but may be served by what others kept of it.
    pub is_inherited: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub name: String,
    pub seconds: f64,
    pub node: u32,
    pub has_failed: bool,
    /// Those that it passes files to, or takes them from.
    pub companions: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Suite {
    pub items: Vec<Item>,
    pub nodes: Vec<Node>,
    pub tests: Vec<Test>,
}

impl Suite {
    /// For each test: those of the `wanted` items that it touched itself, or its set-up did. Sorted.
    pub fn touched(&self, wanted: &[bool]) -> impl Iterator<Item = Vec<u32>> {
        // Most nodes hold nothing that is wanted, and are dropped once for all tests.
        let mut nodes: Vec<(Vec<u32>, Vec<u32>)> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let counts = |base: &u32| {
                let (items, bases) = &nodes[*base as usize];
                !(self.nodes[*base as usize].is_inherited || items.is_empty() && bases.is_empty())
            };
            let items = node.items.iter().copied().filter(|item| wanted[*item as usize]);
            nodes.push((items.collect(), node.bases.iter().copied().filter(counts).collect()));
        }
        let (mut visitors, mut takers) = (vec![0; nodes.len()], vec![0; self.items.len()]);
        self.tests.iter().zip(1u32..).map(move |(test, number)| {
            let is_first = |marks: &mut Vec<u32>, at: u32| {
                std::mem::replace(&mut marks[at as usize], number) != number
            };
            let (mut found, mut pending) = (Vec::new(), vec![test.node]);
            while let Some(node) = pending.pop() {
                let (items, bases) = &nodes[node as usize];
                found.extend(items.iter().filter(|item| is_first(&mut takers, **item)));
                pending.extend(bases.iter().filter(|base| is_first(&mut visitors, **base)));
            }
            found.sort_unstable();
            found
        })
    }
}

#[cfg(test)]
impl Suite {
    /// Each test has its seconds and its files.
    pub fn of(tests: &[(f64, Vec<String>)]) -> Self {
        let mut suite = Self::default();
        for ((seconds, files), node) in tests.iter().zip(0..) {
            let mut number = |name: &String| {
                let file = StoredPath { root: Root::Project, rest: name.clone().into() };
                let item = Item { file, function: None };
                let known = suite.items.iter().position(|it| *it == item);
                known.unwrap_or_else(|| {
                    suite.items.push(item);
                    suite.items.len() - 1
                }) as u32
            };
            let items = files.iter().map(&mut number).collect();
            suite.nodes.push(Node { items, ..Node::default() });
            let name = format!("test{node}");
            suite.tests.push(Test { name, seconds: *seconds, node, ..Test::default() });
        }
        suite
    }
}
