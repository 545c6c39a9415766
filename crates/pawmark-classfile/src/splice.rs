//! Puts code at the start of a method and at its ends.
//!
//! All that is put in has a multiple of four bytes, so the padding of switches stays as it is.

use crate::class::{Class, find};
use crate::code::Code;
use crate::frames::Frames;
use crate::opcodes::{ATHROW, IFEQ, NOP, RETURN};
use crate::pool::Additions;
use crate::reader::{Reader, Writer};
use crate::{Refusal, Result};

#[derive(Default)]
pub struct Splice {
    pub entry: Vec<u8>,
    /// `entry` leaves a boolean, and the method, which is void, returns at once if it is true.
    pub may_bail: bool,
    pub exit: Vec<u8>,
    /// `exit` runs also when an exception ends the method. Not for constructors.
    pub catches: bool,
    /// The slots that either needs.
    pub stack: usize,
}

struct Layout {
    entry: usize,
    exit: usize,
    /// The old offsets of the returns that get the exit code.
    returns: Vec<usize>,
    end: usize,
}

impl Layout {
    /// A jump to a return arrives at the exit code before it.
    fn moved(&self, offset: usize) -> Result<usize> {
        let shift = self.entry + self.exit * self.returns.partition_point(|at| *at < offset);
        if offset <= self.end { Ok(offset + shift) } else { Err(Refusal::Malformed) }
    }

    /// The entry code gets the first line, and has the parameters in scope.
    fn moved_start(&self, offset: usize) -> Result<usize> {
        if offset == 0 { Ok(0) } else { self.moved(offset) }
    }
}

impl Splice {
    /// Returns the body of the new `Code` attribute.
    pub fn apply(mut self, class: &Class, code: &Code, pool: &mut Additions) -> Result<Vec<u8>> {
        let mut frames = Frames::default();
        if self.may_bail {
            self.entry.extend([IFEQ, 0, 4, RETURN, NOP]);
            frames.add_same(self.entry.len() - 1)?;
        }
        for part in [&mut self.entry, &mut self.exit] {
            part.resize(part.len().next_multiple_of(4), NOP);
        }
        let returns = code.instructions.iter().filter(|it| it.is_return() && !self.exit.is_empty());
        let layout = Layout {
            entry: self.entry.len(),
            exit: self.exit.len(),
            returns: returns.map(|it| it.offset).collect(),
            end: code.bytes.len(),
        };
        let mut bytes = self.instructions(code, &layout)?;
        let mut handlers = Vec::new();
        for [start, end, handler, caught] in code.handlers.iter().map(|it| it.map(usize::from)) {
            handlers.push([
                layout.moved(start)?,
                layout.moved(end)?,
                layout.moved(handler)?,
                caught,
            ]);
        }
        if let Some(table) = find(&code.attributes, b"StackMapTable") {
            frames.add_moved(table, &|offset| layout.moved(offset))?;
        }
        if self.catches {
            handlers.push([layout.entry, bytes.len(), bytes.len(), 0]);
            frames.add_handler(bytes.len(), pool.class("java/lang/Throwable")?)?;
            bytes.extend(&self.exit);
            bytes.push(ATHROW);
        }
        u16::try_from(bytes.len()).or(Err(Refusal::TooLarge))?;

        let mut attributes = debug_tables(code, &layout)?;
        if let Some(table) = frames.finish()?.filter(|_| class.has_frames()) {
            attributes.push((pool.text("StackMapTable")?, table));
        }
        let (mut out, stack) = (Vec::with_capacity(2 * bytes.len()), usize::from(code.max_stack));
        out.u16(if self.exit.is_empty() {
            stack.max(self.stack)
        } else {
            stack.max(1) + self.stack
        })?;
        out.u16(code.max_locals.into())?;
        out.block(&bytes);
        out.u16(handlers.len())?;
        handlers.into_iter().flatten().try_for_each(|number| out.u16(number))?;
        out.u16(attributes.len())?;
        for (name, body) in attributes {
            out.extend(name);
            out.block(&body);
        }
        Ok(out)
    }

    fn instructions(&self, code: &Code, layout: &Layout) -> Result<Vec<u8>> {
        if layout.returns.is_empty() {
            return Ok([&self.entry, code.bytes].concat());
        }
        let mut out = self.entry.clone();
        let ends = code.instructions.iter().skip(1).map(|next| next.offset).chain([layout.end]);
        for (instruction, end) in code.instructions.iter().zip(ends) {
            if instruction.is_return() {
                out.extend(&self.exit);
            }
            let offset = out.len();
            out.extend(&code.bytes[instruction.offset..end]);
            let operands = out.len() - instruction.operands.len();
            for jump in instruction.jumps() {
                let distance = layout.moved(jump.target)? as i32 - offset as i32;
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
