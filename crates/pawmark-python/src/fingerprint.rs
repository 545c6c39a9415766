//! Hashes of syntax, blind to comments, layout and position.

use std::hash::{Hash, Hasher};

use pawmark_core::code::Outline;
use pawmark_core::digest::Digest;
use ruff_python_ast::Stmt;
use ruff_python_ast::comparable::ComparableStmt;

/// Gathers the many small writes of a derived `Hash`.
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes are hashed as a whole")
    }
}

pub fn of(value: impl Hash) -> Digest {
    let mut bytes = Bytes(Vec::with_capacity(1024));
    value.hash(&mut bytes);
    Digest::of(&bytes.0)
}

pub fn of_statements<'tree>(statements: impl IntoIterator<Item = &'tree Stmt>) -> Digest {
    of(statements.into_iter().map(ComparableStmt::from).collect::<Vec<_>>())
}

/// Makes any edit change every function, for a file that looks at line numbers.
pub fn tie_to_text(outline: &mut Outline, text: &str) {
    let text = Digest::of(text.as_bytes());
    let functions = outline.functions.iter_mut().map(|function| &mut function.piece);
    for piece in functions.chain(outline.bindings.values_mut().map(|it| &mut it.piece)) {
        piece.digest = text;
    }
}
