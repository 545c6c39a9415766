//! A file's bytes as text.

#[derive(Debug, PartialEq, Eq)]
pub struct Text {
    /// Without a byte order mark. Each line ends with a line feed alone.
    pub content: String,
    /// A compiler may read the same letters in another encoding differently.
    pub encoding: &'static str,
}

impl Text {
    pub fn decode(bytes: Vec<u8>) -> Self {
        let wide = |unit: fn([u8; 2]) -> u16| {
            let (pairs, rest) = bytes.as_chunks();
            let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
            String::from_utf16(&units).ok().filter(|_| rest.is_empty()).map(|it| (it, "UTF-16"))
        };
        let unicode = match bytes[..] {
            [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
            [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
            _ => str::from_utf8(&bytes).ok().map(|it| (it.into(), "UTF-8")),
        };
        // Latin-1 keeps all bytes apart, whatever they were meant to be.
        let latin = || (bytes.iter().copied().map(char::from).collect(), "Latin-1");
        let (content, encoding) = unicode.unwrap_or_else(latin);
        let content = content.strip_prefix('\u{feff}').unwrap_or(&content);
        let mut content = content.replace("\r\n", "\n").replace('\r', "\n");
        if !content.ends_with('\n') {
            content.push('\n');
        }
        Self { content, encoding }
    }
}

pub fn is_word_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter| !is_word_letter(letter)).filter(|word| !word.is_empty())
}

/// A file's name, without its folders and extensions.
pub fn stem(path: &str) -> &str {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    name.split('.').next().unwrap_or_default()
}
