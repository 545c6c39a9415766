//! The places in a program that work can reach.

use serde::{Deserialize, Serialize};

use crate::Time;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A function or a method ran.
    #[default]
    Function,
    /// A file or a class with probes was loaded.
    Load,
    /// Code without probes was loaded.
    Whole,
    /// A file or a resource was read as data.
    Read,
    /// A file was opened for writing.
    Write,
    /// The process called out to another.
    Call,
}

impl Kind {
    /// Whether a change of its file can matter.
    pub fn is_input(self) -> bool {
        !matches!(self, Self::Write | Self::Call)
    }

    pub fn has_probes(self) -> bool {
        matches!(self, Self::Function | Self::Load)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    pub kind: Kind,
    /// An absolute path, or else the end of one, as in `com/shop/Cart.kt`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// A function's own name as its runtime has it, if any.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Lines, from one, on which the function's own body has code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<u32>,
    /// The [`digest`] of the file as it was met.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The variables of its file in which this keeper stores.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keeps: Vec<String>,
    /// Those of its file's kept variables that it reads.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
}

impl Site {
    pub fn of(kind: Kind, file: impl Into<String>) -> Self {
        Self { kind, file: file.into(), ..Self::default() }
    }

    /// A large or a missing file, and a link, has a description in place of a [`digest`].
    pub fn content_digest(&self) -> Option<&str> {
        self.digest.as_deref().filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }
}

/// The sites that were reached within a short time, for one test and beneath one keeper.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "Id: Deserialize<'de> + Default"))]
pub struct Hits<Id> {
    /// The id in the baggage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// The innermost keeper that was under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keeper: Option<Id>,
    /// Any later test may get what this work made.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lasting: bool,
    /// When the first of them was reached.
    pub from: Time,
    pub to: Time,
    /// Empty for a request that no probe saw.
    pub sites: Vec<Id>,
}

/// Of a file's bytes, without a byte order mark, and for text with the line ends that git stores.
pub fn digest(bytes: &[u8]) -> String {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let (mut hasher, is_text) = (blake3::Hasher::new(), !bytes.contains(&0));
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n").filter(|_| is_text) {
            Some(start) => hasher.update(start).update(b"\n"),
            None => hasher.update(line),
        };
    }
    hasher.finalize().to_hex()[..32].into()
}

#[cfg(test)]
mod tests {
    use super::digest;

    #[test]
    fn only_what_a_checkout_adds_to_text_is_left_out() {
        assert_eq!(digest(b"\xef\xbb\xbfa\r\nb\r\n"), digest(b"a\nb\n"));
        assert_ne!(digest(b"a\rb"), digest(b"ab"));
        assert_ne!(digest(b"\0\r\n"), digest(b"\0\n"));
    }
}
