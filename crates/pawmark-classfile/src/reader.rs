//! Big-endian numbers, in and out.

use crate::{Refusal, Result};

#[derive(Clone, Copy)]
pub struct Reader<'file> {
    pub rest: &'file [u8],
}

impl<'file> Reader<'file> {
    pub fn new(bytes: &'file [u8]) -> Self {
        Self { rest: bytes }
    }

    pub fn take(&mut self, count: usize) -> Result<&'file [u8]> {
        self.rest.split_off(..count).ok_or(Refusal::Malformed)
    }

    fn array<const COUNT: usize>(&mut self) -> Result<[u8; COUNT]> {
        self.take(COUNT)?.try_into().or(Err(Refusal::Malformed))
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// Bytes that follow their count, which takes four.
    pub fn block(&mut self) -> Result<&'file [u8]> {
        let count = self.array().map(u32::from_be_bytes)?;
        self.take(count as usize)
    }

    /// Items that follow their count, which takes two bytes.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.u16()?).map(|_| item(self)).collect()
    }

    /// What was read since this reader was a copy of `earlier`.
    pub fn since(&self, earlier: Self) -> &'file [u8] {
        &earlier.rest[..earlier.rest.len() - self.rest.len()]
    }
}

pub trait Writer {
    fn u16(&mut self, number: usize) -> Result<()>;
    fn block(&mut self, bytes: &[u8]);
}

impl Writer for Vec<u8> {
    fn u16(&mut self, number: usize) -> Result<()> {
        self.extend(u16::try_from(number).or(Err(Refusal::TooLarge))?.to_be_bytes());
        Ok(())
    }

    fn block(&mut self, bytes: &[u8]) {
        self.extend((bytes.len() as u32).to_be_bytes());
        self.extend(bytes);
    }
}
