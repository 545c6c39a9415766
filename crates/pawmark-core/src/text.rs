//! Names as text, and patterns over them.

use std::fmt::Write;

/// Decodes UTF-8, and writes any other byte as `\xNN`.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}

/// Matches a pattern in which `*` stands for any text and all else for itself. Test names are full
/// of brackets, so richer globs would surprise.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between
        .and_then(|between| {
            middle.split('*').try_fold(between, |text, piece| Some(text.split_once(piece)?.1))
        })
        .is_some()
}

pub fn matches_any(patterns: &[impl AsRef<str>], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern.as_ref(), text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_the_only_special_character() {
        assert!(matches("a.py::test[1]", "a.py::test[1]"));
        assert!(!matches("a.py::test[12]", "a.py::test1"));
        assert!(matches("tests/*::test_*_live*", "tests/db/a.py::test_x_live[2]"));
        assert!(matches("*", ""));
        assert!(!matches("ab*ba", "aba"));
        assert!(!matches("*a*b*", "ba"));
    }

    #[test]
    fn bytes_outside_utf8_stay_visible() {
        assert_eq!(from_bytes(b"caf\xc3\xa9\xff"), "café\\xff");
    }
}
