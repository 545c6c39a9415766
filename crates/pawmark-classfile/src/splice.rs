//! Puts code at the start of a method, at its ends, or in front of any instruction.
//!
//! All that is put in has a multiple of four bytes, so the padding of switches stays as it is.

use crate::class::{Class, find};
use crate::code::Code;
use crate::frames::Frames;
use crate::opcodes::{ATHROW, IFEQ, NOP};
use crate::pool::Additions;
use crate::reader::{Reader, Writer};
use crate::{Refusal, Result};

#[derive(Default)]
pub struct Splice {
    pub entry: Vec<u8>,
    /// Unless this is empty, `entry` leaves a boolean that tells whether it runs.
    pub if_true: Vec<u8>,
    pub exit: Vec<u8>,
    /// `exit` runs also when an exception ends the method. Not for constructors.
    pub catches: bool,
    /// The slots that either needs.
    pub stack: usize,
}

/// Where the instructions of a method go.
pub struct Layout<'new> {
    /// Where `entry` goes: after another copy of the method, or at zero.
    start: usize,
    entry: &'new [u8],
    /// Each with the old offset of the instruction that it precedes, in their order.
    insertions: Vec<(usize, &'new [u8])>,
    /// The bytes that are put in before each insertion, and in all.
    shifts: Vec<usize>,
    end: usize,
}

impl<'new> Layout<'new> {
    pub fn new(code: &Code, entry: &'new [u8], insertions: Vec<(usize, &'new [u8])>) -> Self {
        let mut shifts = vec![entry.len()];
        insertions.iter().for_each(|(_, it)| shifts.push(shifts[shifts.len() - 1] + it.len()));
        Self { start: 0, entry, insertions, shifts, end: code.bytes.len() }
    }

    /// With the entry code, `start` must come to a multiple of four.
    pub fn starting_at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// A jump to an instruction arrives at the code that is put before it.
    pub fn moved(&self, offset: usize) -> Result<usize> {
        let shift = self.shifts[self.insertions.partition_point(|(at, _)| *at < offset)];
        if offset <= self.end { Ok(self.start + offset + shift) } else { Err(Refusal::Malformed) }
    }

    /// The entry code gets the first line, and has the parameters in scope.
    fn moved_start(&self, offset: usize) -> Result<usize> {
        if offset == 0 { Ok(self.start) } else { self.moved(offset) }
    }

    pub fn apply(&self, code: &Code) -> Result<Body> {
        let mut handlers = Vec::new();
        for [start, end, handler, caught] in code.handlers.iter().map(|it| it.map(usize::from)) {
            handlers.push([self.moved(start)?, self.moved(end)?, self.moved(handler)?, caught]);
        }
        Ok(Body {
            stack: code.max_stack.into(),
            locals: code.max_locals.into(),
            bytes: self.instructions(code)?,
            handlers,
            attributes: debug_tables(code, self)?,
        })
    }

    fn instructions(&self, code: &Code) -> Result<Vec<u8>> {
        if self.insertions.is_empty() {
            return Ok([self.entry, code.bytes].concat());
        }
        let (mut out, mut insertions) = (self.entry.to_vec(), self.insertions.iter().peekable());
        let ends = code.instructions.iter().skip(1).map(|next| next.offset).chain([self.end]);
        for (instruction, end) in code.instructions.iter().zip(ends) {
            if let Some((_, insertion)) = insertions.next_if(|(at, _)| *at == instruction.offset) {
                out.extend(*insertion);
            }
            let offset = out.len();
            out.extend(&code.bytes[instruction.offset..end]);
            let operands = out.len() - instruction.operands.len();
            for jump in instruction.jumps() {
                let distance = self.moved(jump.target)? as i32 - (self.start + offset) as i32;
                if jump.width == 2 && i16::try_from(distance).is_err() {
                    return Err(Refusal::TooLarge);
                }
                out[operands + jump.at..][..jump.width]
                    .copy_from_slice(&distance.to_be_bytes()[4 - jump.width..]);
            }
        }
        Ok(out)
    }
}

/// The parts of a new `Code` attribute.
pub struct Body {
    pub stack: usize,
    locals: usize,
    pub bytes: Vec<u8>,
    handlers: Vec<[usize; 4]>,
    attributes: Vec<([u8; 2], Vec<u8>)>,
}

impl Body {
    /// `copy` is laid out to start where this ends.
    pub fn append(&mut self, copy: Self) {
        self.bytes.extend(copy.bytes);
        self.handlers.extend(copy.handlers);
        self.attributes.extend(copy.attributes);
    }

    pub fn write(mut self, frames: Option<Vec<u8>>, pool: &mut Additions) -> Result<Vec<u8>> {
        u16::try_from(self.bytes.len()).or(Err(Refusal::TooLarge))?;
        if let Some(table) = frames {
            self.attributes.push((pool.text("StackMapTable")?, table));
        }
        let mut out = Vec::with_capacity(2 * self.bytes.len());
        out.u16(self.stack)?;
        out.u16(self.locals)?;
        out.block(&self.bytes);
        out.u16(self.handlers.len())?;
        self.handlers.into_iter().flatten().try_for_each(|number| out.u16(number))?;
        out.u16(self.attributes.len())?;
        for (name, body) in self.attributes {
            out.extend(name);
            out.block(&body);
        }
        Ok(out)
    }
}

impl Splice {
    /// Returns the body of the new `Code` attribute.
    pub fn apply(mut self, class: &Class, code: &Code, pool: &mut Additions) -> Result<Vec<u8>> {
        let mut frames = Frames::default();
        if !self.if_true.is_empty() {
            self.entry.push(IFEQ);
            self.entry.u16(3 + self.if_true.len())?;
            self.entry.extend(&self.if_true);
            // The method's first instruction may have a frame of its own.
            frames.add_same(self.entry.len())?;
            self.entry.push(NOP);
        }
        for part in [&mut self.entry, &mut self.exit] {
            part.resize(part.len().next_multiple_of(4), NOP);
        }
        let returns = code.instructions.iter().filter(|it| it.is_return() && !self.exit.is_empty());
        let exits = returns.map(|it| (it.offset, &self.exit[..])).collect();
        let layout = Layout::new(code, &self.entry, exits);
        let mut body = layout.apply(code)?;
        if let Some(table) = find(&code.attributes, b"StackMapTable") {
            frames.add_moved(table, &|offset| layout.moved(offset))?;
        }
        if self.catches {
            let end = body.bytes.len();
            body.handlers.push([self.entry.len(), end, end, 0]);
            frames.add_handler(end, pool.class("java/lang/Throwable")?)?;
            body.bytes.extend(&self.exit);
            body.bytes.push(ATHROW);
        }
        body.stack = match self.exit.is_empty() {
            true => body.stack.max(self.stack),
            false => body.stack.max(1) + self.stack,
        };
        body.write(frames.finish()?.filter(|_| class.has_frames()), pool)
    }
}

/// The JVM keeps no other attribute of code, such as type annotations, so those are left out.
fn debug_tables(code: &Code, layout: &Layout) -> Result<Vec<([u8; 2], Vec<u8>)>> {
    let mut tables = Vec::new();
    for attribute in &code.attributes {
        let has_ranges = match attribute.name {
            b"LineNumberTable" => false,
            b"LocalVariableTable" | b"LocalVariableTypeTable" => true,
            _ => continue,
        };
        let (mut reader, mut table) = (Reader::new(attribute.body), Vec::new());
        let count = reader.u16()?.into();
        table.u16(count)?;
        for _ in 0..count {
            let start = reader.u16()?.into();
            table.u16(layout.moved_start(start)?)?;
            if has_ranges {
                let end = layout.moved(start + usize::from(reader.u16()?))?;
                table.u16(end - layout.moved_start(start)?)?;
            }
            table.extend(reader.take(if has_ranges { 6 } else { 2 })?);
        }
        tables.push((attribute.name_index.to_be_bytes(), table));
    }
    Ok(tables)
}
