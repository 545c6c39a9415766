//! The constant pool, and additions to it.

use std::borrow::Cow;

use crate::reader::{Reader, Writer};
use crate::{Refusal, Result};

pub const UTF8: u8 = 1;
pub const INTEGER: u8 = 3;
pub const FLOAT: u8 = 4;
pub const LONG: u8 = 5;
pub const DOUBLE: u8 = 6;
pub const CLASS: u8 = 7;
pub const STRING: u8 = 8;
pub const FIELD: u8 = 9;
pub const METHOD: u8 = 10;
pub const INTERFACE_METHOD: u8 = 11;
pub const NAME_AND_TYPE: u8 = 12;
pub const HANDLE: u8 = 15;
pub const METHOD_TYPE: u8 = 16;
pub const DYNAMIC: u8 = 17;
pub const CALL_SITE: u8 = 18;
const MODULE: u8 = 19;
const PACKAGE: u8 = 20;

pub struct Pool<'file> {
    /// Each with its tag. Unusable positions have the tag zero.
    entries: Vec<(u8, &'file [u8])>,
    /// All of the entries, without their count.
    pub bytes: &'file [u8],
}

/// A field or a method, as code names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference<'file> {
    /// Empty for a dynamic constant or call site.
    pub owner: &'file [u8],
    pub name: &'file [u8],
    pub descriptor: &'file [u8],
}

impl<'file> Pool<'file> {
    pub fn read(reader: &mut Reader<'file>) -> Result<Self> {
        let count = usize::from(reader.u16()?);
        let (start, mut entries) = (*reader, Vec::with_capacity(count + 1));
        entries.push((0, &[][..]));
        while entries.len() < count {
            let tag = reader.u8()?;
            let length = match tag {
                UTF8 => reader.u16()?.into(),
                CLASS | STRING | METHOD_TYPE | MODULE | PACKAGE => 2,
                HANDLE => 3,
                INTEGER | FLOAT | FIELD..=NAME_AND_TYPE | DYNAMIC | CALL_SITE => 4,
                LONG | DOUBLE => 8,
                _ => return Err(Refusal::Malformed),
            };
            entries.push((tag, reader.take(length)?));
            if matches!(tag, LONG | DOUBLE) {
                entries.push((0, &[]));
            }
        }
        Ok(Self { entries, bytes: reader.since(start) })
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn entry(&self, index: u16) -> Result<(u8, Reader<'file>)> {
        let (tag, body) = self.entries.get(usize::from(index)).ok_or(Refusal::Malformed)?;
        Ok((*tag, Reader::new(body)))
    }

    fn expect(&self, wanted: u8, index: u16) -> Result<Reader<'file>> {
        let (tag, body) = self.entry(index)?;
        if tag == wanted { Ok(body) } else { Err(Refusal::Malformed) }
    }

    pub fn text(&self, index: u16) -> Result<&'file [u8]> {
        Ok(self.expect(UTF8, index)?.rest)
    }

    pub fn class(&self, index: u16) -> Result<&'file [u8]> {
        self.text(self.expect(CLASS, index)?.u16()?)
    }

    pub fn reference(&self, index: u16) -> Result<Reference<'file>> {
        let (tag, mut body) = self.entry(index)?;
        let owner = match (tag, body.u16()?) {
            (FIELD | METHOD | INTERFACE_METHOD, class) => self.class(class)?,
            (DYNAMIC | CALL_SITE, _) => &[],
            _ => return Err(Refusal::Malformed),
        };
        let mut typed = self.expect(NAME_AND_TYPE, body.u16()?)?;
        Ok(Reference {
            owner,
            name: self.text(typed.u16()?)?,
            descriptor: self.text(typed.u16()?)?,
        })
    }
}

/// Class files spell the characters beyond the first plane as two surrogates, each on its own.
pub fn decode(text: &[u8]) -> Cow<'_, str> {
    if let Ok(plain) = str::from_utf8(text) {
        return plain.into();
    }
    let mut units: Vec<u16> = Vec::new();
    for byte in text.iter().copied().map(u16::from) {
        match (byte, units.last_mut()) {
            (0x80..0xc0, Some(unit)) => *unit = *unit << 6 | byte & 0x3f,
            (0xc0..0xe0, _) => units.push(byte & 0x1f),
            (0xe0.., _) => units.push(byte & 0x0f),
            _ => units.push(byte),
        }
    }
    String::from_utf16_lossy(&units).into()
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let tail = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for unit in text.encode_utf16() {
        match unit {
            1..0x80 => bytes.push(unit as u8),
            ..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(unit)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
        }
    }
    bytes
}

/// Entries that go after those of a pool, so that no index moves.
pub struct Additions {
    first: usize,
    entries: Vec<Vec<u8>>,
}

impl Additions {
    pub fn to(pool: &Pool) -> Self {
        Self { first: pool.count(), entries: Vec::new() }
    }

    /// For a new class.
    pub fn alone() -> Self {
        Self { first: 1, entries: Vec::new() }
    }

    fn add(&mut self, tag: u8, parts: &[&[u8]]) -> Result<[u8; 2]> {
        let entry = [&[tag], &*parts.concat()].concat();
        let position = self.entries.iter().take(SEARCHED).position(|known| *known == entry);
        let position = position.unwrap_or_else(|| {
            self.entries.push(entry);
            self.entries.len() - 1
        });
        u16::try_from(self.first + position).map(u16::to_be_bytes).or(Err(Refusal::TooLarge))
    }

    pub fn text(&mut self, text: &str) -> Result<[u8; 2]> {
        let bytes = encode(text);
        let length = u16::try_from(bytes.len()).or(Err(Refusal::TooLarge))?;
        self.add(UTF8, &[&length.to_be_bytes(), &bytes])
    }

    pub fn string(&mut self, text: &str) -> Result<[u8; 2]> {
        let text = self.text(text)?;
        self.add(STRING, &[&text])
    }

    pub fn integer(&mut self, value: u32) -> Result<[u8; 2]> {
        self.add(INTEGER, &[&value.to_be_bytes()])
    }

    pub fn class(&mut self, name: &str) -> Result<[u8; 2]> {
        let name = self.text(name)?;
        self.add(CLASS, &[&name])
    }

    /// `tag` is `FIELD` or `METHOD`.
    pub fn member(
        &mut self,
        tag: u8,
        owner: &str,
        name: &str,
        descriptor: &str,
    ) -> Result<[u8; 2]> {
        let (owner, name) = (self.class(owner)?, self.text(name)?);
        let descriptor = self.text(descriptor)?;
        let typed = self.add(NAME_AND_TYPE, &[&name, &descriptor])?;
        self.add(tag, &[&owner, &typed])
    }

    /// `known` holds the entries that were added to.
    pub fn write_after(&self, known: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.u16(self.first + self.entries.len())?;
        out.extend(known);
        self.entries.iter().for_each(|entry| out.extend(entry));
        Ok(())
    }
}

/// Names repeat, and come first. The many numbers after them do not.
const SEARCHED: usize = 64;

/// The slots that a value of this type takes.
pub fn width(descriptor: &[u8]) -> usize {
    match descriptor.first() {
        Some(b'V') => 0,
        Some(b'J' | b'D') => 2,
        _ => 1,
    }
}

/// The descriptors of a method's parameters, and of its result.
pub fn parameters(descriptor: &[u8]) -> (impl Iterator<Item = &[u8]>, &[u8]) {
    let inner = descriptor.get(1..).unwrap_or_default();
    let end = inner.iter().rposition(|byte| *byte == b')').unwrap_or(inner.len());
    let mut rest = &inner[..end];
    let next = move || {
        let element = rest.iter().position(|byte| *byte != b'[')?;
        let is_class = rest[element] == b'L';
        let end = rest.iter().position(|byte| is_class && *byte == b';').unwrap_or(element);
        rest.split_off(..=end)
    };
    (std::iter::from_fn(next), inner.get(end + 1..).unwrap_or_default())
}

/// Of a method's arguments, and of its result.
pub fn slots(descriptor: &[u8]) -> (usize, usize) {
    let (parameters, result) = parameters(descriptor);
    (parameters.map(width).sum(), width(result))
}

#[cfg(test)]
mod tests {
    #[test]
    fn surrogates_and_the_long_zero_are_decoded_and_encoded() {
        let bytes = b"\xc3\xa9\xed\xa0\xbd\xed\xb0\xbe\xc0\x80";
        assert_eq!(super::decode(bytes), "é🐾\0");
        assert_eq!(super::encode("é🐾\0"), bytes);
    }
}
