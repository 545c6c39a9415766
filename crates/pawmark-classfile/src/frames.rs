//! Moves the frames of a stack map along with their code.

use crate::reader::{Reader, Writer};
use crate::{Refusal, Result};

pub const ONE_ITEM: u8 = 64;
pub const ONE_ITEM_FAR: u8 = 247;
pub const SAME_FAR: u8 = 251;
pub const FULL: u8 = 255;

pub const OBJECT: u8 = 7;
pub const UNINITIALIZED: u8 = 8;

/// Reads how a frame starts: a kind that is followed by a distance, and that distance.
pub fn head(reader: &mut Reader) -> Result<(u8, usize)> {
    match reader.u8()? {
        kind @ ..ONE_ITEM => Ok((SAME_FAR, kind.into())),
        kind @ ONE_ITEM..128 => Ok((ONE_ITEM_FAR, (kind - ONE_ITEM).into())),
        kind @ ONE_ITEM_FAR.. => Ok((kind, reader.u16()?.into())),
        _ => Err(Refusal::Malformed),
    }
}

/// Frames in the order of their offsets.
#[derive(Default)]
pub struct Frames {
    count: usize,
    bytes: Vec<u8>,
    /// The lowest offset that another frame can have.
    next: usize,
}

impl Frames {
    /// `kind` is one that is followed by a distance.
    fn begin(&mut self, kind: u8, offset: usize) -> Result<()> {
        self.bytes.push(kind);
        self.bytes.u16(offset.checked_sub(self.next).ok_or(Refusal::Malformed)?)?;
        (self.count, self.next) = (self.count + 1, offset + 1);
        Ok(())
    }

    /// A frame with the locals of the one before it, and an empty stack.
    pub fn add_same(&mut self, offset: usize) -> Result<()> {
        self.begin(SAME_FAR, offset)
    }

    /// A frame that needs no locals, and has an object of this class on the stack.
    pub fn add_handler(&mut self, offset: usize, class: [u8; 2]) -> Result<()> {
        self.add_full(offset, &[0, 0, 0, 1, OBJECT, class[0], class[1]])
    }

    /// `types` holds the locals and the stack, each after their count.
    pub fn add_full(&mut self, offset: usize, types: &[u8]) -> Result<()> {
        self.begin(FULL, offset)?;
        self.bytes.extend(types);
        Ok(())
    }

    pub fn add_moved(
        &mut self,
        table: &[u8],
        moved: &dyn Fn(usize) -> Result<usize>,
    ) -> Result<()> {
        let (reader, mut next) = (&mut Reader::new(table), 0);
        for _ in 0..reader.u16()? {
            let (kind, distance) = head(reader)?;
            self.begin(kind, moved(next + distance)?)?;
            next += distance + 1;
            match kind {
                ONE_ITEM_FAR => self.copy_types(1, reader, moved)?,
                FULL => {
                    for _locals_and_stack in 0..2 {
                        let count = reader.u16()?.into();
                        self.bytes.u16(count)?;
                        self.copy_types(count, reader, moved)?;
                    }
                }
                _ => self.copy_types(kind.saturating_sub(SAME_FAR).into(), reader, moved)?,
            }
        }
        Ok(())
    }

    fn copy_types(
        &mut self,
        count: usize,
        reader: &mut Reader,
        moved: &dyn Fn(usize) -> Result<usize>,
    ) -> Result<()> {
        for _ in 0..count {
            let tag = reader.u8()?;
            self.bytes.push(tag);
            match tag {
                ..OBJECT => {}
                OBJECT => self.bytes.extend(reader.take(2)?),
                // It is known by the offset of its `new`.
                UNINITIALIZED => self.bytes.u16(moved(reader.u16()?.into())?)?,
                _ => return Err(Refusal::Malformed),
            }
        }
        Ok(())
    }

    /// The body of the attribute, unless there are no frames.
    pub fn finish(self) -> Result<Option<Vec<u8>>> {
        let mut table = Vec::with_capacity(2 + self.bytes.len());
        table.u16(self.count)?;
        table.extend(self.bytes);
        Ok((self.count > 0).then_some(table))
    }
}
