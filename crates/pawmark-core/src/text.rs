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

/// Undoes what editors do to a file: a byte order mark, UTF-16, and other line ends than `\n`.
pub fn as_saved(bytes: &[u8]) -> Vec<u8> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units).into_bytes()
    };
    let mut bytes = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest.to_vec(),
    };
    let mut follows_return = false;
    bytes.retain_mut(|byte| {
        let is_kept = !(follows_return && *byte == b'\n');
        follows_return = *byte == b'\r';
        if follows_return {
            *byte = b'\n';
        }
        is_kept
    });
    bytes
}

/// Escapes control characters, so that a name cannot steer a terminal or start a line.
pub fn printable(text: &str) -> String {
    let shown =
        |it: char| if it.is_control() { it.escape_default().collect() } else { it.to_string() };
    text.chars().map(shown).collect()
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
