//! Makes a syntax tree of a text.

use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use crate::languages::Language;

const MAX_BYTES: usize = 2 << 20;

/// `None` if the text is too long or has an error. It must end with a line feed, or else the
/// scanner for Kotlin may never return.
pub fn parse(language: Language, text: &str) -> Option<Tree> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let disguised = (language == Language::Kotlin).then(|| disguise_kotlin(text));
    let bytes = disguised.as_deref().unwrap_or(text.as_bytes());
    let mut parser = Parser::new();
    parser.set_language(&language.grammar()).ok()?;
    // Recovery from errors can take very long, and its result is of no use.
    let mut stop_at_error = |state: &ParseState| match state.has_error() {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let options = ParseOptions::new().progress_callback(&mut stop_at_error);
    let mut read = |offset: usize, _| bytes.get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options))?;
    (!tree.root_node().has_error()).then_some(tree)
}

/// Steers the grammar round its faults. Offsets and lines stay, and tokens come from the real text.
fn disguise_kotlin(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    // It wants a line break after a class's last member.
    for (offset, _) in text.match_indices(" }") {
        bytes[offset] = b'\r';
    }
    // It takes calls of these for keywords, as with `get("/cart")` after a variable.
    for word in ["get", "dynamic", "suspend"] {
        for (offset, _) in text.match_indices(word) {
            let rest = text[offset + word.len()..].trim_start_matches(' ');
            let arguments = rest.strip_prefix('(').map(str::trim_start);
            let is_call = match word {
                "get" => rest.starts_with('<') || arguments.is_some_and(|it| !it.starts_with(')')),
                "dynamic" => arguments.is_some(),
                _ => false,
            };
            if is_call || rest.starts_with('{') {
                bytes[offset] = b'_';
            }
        }
    }
    bytes
}
