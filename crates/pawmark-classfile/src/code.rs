//! A method's code, divided into instructions.

use crate::class::{Attribute, find};
use crate::opcodes::*;
use crate::pool::Pool;
use crate::reader::Reader;
use crate::{Refusal, Result};

const MAX_BYTES: usize = u16::MAX as usize;

pub struct Code<'file> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: &'file [u8],
    pub instructions: Vec<Instruction<'file>>,
    /// Each as a start, an end, the handler's offset and the caught class.
    pub handlers: Vec<[u16; 4]>,
    pub attributes: Vec<Attribute<'file>>,
}

#[derive(Clone, Copy)]
pub struct Instruction<'file> {
    pub offset: usize,
    pub opcode: u8,
    /// Without a switch's padding.
    pub operands: &'file [u8],
}

impl<'file> Code<'file> {
    pub fn read(attribute: &'file [u8], pool: &Pool<'file>) -> Result<Self> {
        let reader = &mut Reader::new(attribute);
        let (max_stack, max_locals, bytes) = (reader.u16()?, reader.u16()?, reader.block()?);
        if bytes.len() > MAX_BYTES {
            return Err(Refusal::Malformed);
        }
        let handlers = reader.list(|it| Ok([it.u16()?, it.u16()?, it.u16()?, it.u16()?]))?;
        let attributes = Attribute::list(reader, pool)?;
        let (mut code, mut instructions) =
            (Reader::new(bytes), Vec::with_capacity(bytes.len() / 2));
        while !code.rest.is_empty() {
            instructions.push(Instruction::read(bytes.len() - code.rest.len(), &mut code)?);
        }
        Ok(Self { max_stack, max_locals, bytes, instructions, handlers, attributes })
    }

    /// Whether a jump leads from after an instruction back to it or before it.
    pub fn is_in_loop(&self, offset: usize) -> bool {
        let later =
            &self.instructions[self.instructions.partition_point(|it| it.offset < offset)..];
        later.iter().flat_map(Instruction::jumps).any(|jump| jump.target <= offset)
    }

    pub fn first_line(&self) -> Option<u16> {
        let mut table = Reader::new(find(&self.attributes, b"LineNumberTable")?);
        table.take(4).and_then(|_| table.u16()).ok()
    }

    /// Sorted, and each once.
    pub fn lines(&self) -> Vec<u32> {
        let tables = self.attributes.iter().filter(|it| it.name == b"LineNumberTable");
        // After the count, each row is an offset and a line.
        let rows = tables.flat_map(|it| it.body.get(2..).unwrap_or_default().chunks_exact(4));
        let mut lines: Vec<u32> =
            rows.map(|it| u16::from_be_bytes([it[2], it[3]]).into()).collect();
        lines.retain(|line| *line > 0);
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

impl<'file> Instruction<'file> {
    fn read(offset: usize, code: &mut Reader<'file>) -> Result<Self> {
        let opcode = code.u8()?;
        if matches!(opcode, TABLESWITCH | LOOKUPSWITCH) {
            code.take(3 - offset % 4)?;
        }
        let mut ahead = *code;
        let length = match opcode {
            TABLESWITCH => {
                let (_, low, high) = (ahead.i32()?, ahead.i32()?, ahead.i32()?);
                usize::try_from(i64::from(high) - i64::from(low) + 1).ok().map(|it| 12 + 4 * it)
            }
            LOOKUPSWITCH => {
                let (_, count) = (ahead.i32()?, ahead.i32()?);
                usize::try_from(count).ok().map(|count| 8 + 8 * count)
            }
            WIDE => Some(if ahead.u8()? == IINC { 5 } else { 3 }),
            _ => length(opcode),
        };
        Ok(Self { offset, opcode, operands: code.take(length.ok_or(Refusal::Malformed)?)? })
    }

    pub fn is_return(&self) -> bool {
        matches!(self.opcode, IRETURN..=RETURN)
    }

    /// Whether the next instruction is reached only by a jump.
    pub fn ends_block(&self) -> bool {
        matches!(self.opcode, GOTO | GOTO_W | RET..=RETURN | ATHROW)
    }

    /// The entry of the pool that it names.
    pub fn constant(&self) -> Option<u16> {
        match self.opcode {
            LDC => Some(self.operands[0].into()),
            LDC_W
            | LDC2_W
            | GETSTATIC..=NEW
            | ANEWARRAY
            | CHECKCAST
            | INSTANCEOF
            | MULTIANEWARRAY => Reader::new(self.operands).u16().ok(),
            _ => None,
        }
    }

    pub fn jumps(&self) -> impl Iterator<Item = Jump> {
        let all = self.operands.len();
        let (first, width, (further, step)) = match self.opcode {
            IFEQ..=JSR | IFNULL | IFNONNULL => (Some(0), 2, (all, 1)),
            GOTO_W | JSR_W => (Some(0), 4, (all, 1)),
            TABLESWITCH => (Some(0), 4, (12, 4)),
            LOOKUPSWITCH => (Some(0), 4, (12, 8)),
            _ => (None, 0, (all, 1)),
        };
        first.into_iter().chain((further..all).step_by(step)).map(move |at| {
            let bytes = &self.operands[at..at + width];
            let sign = i64::from(bytes[0] as i8);
            let distance = bytes[1..].iter().fold(sign, |sum, byte| sum << 8 | i64::from(*byte));
            let target = usize::try_from(self.offset as i64 + distance).unwrap_or(usize::MAX);
            Jump { at, width, target }
        })
    }
}

/// An operand that holds the distance to another instruction.
pub struct Jump {
    /// Its place among the operands.
    pub at: usize,
    pub width: usize,
    pub target: usize,
}
