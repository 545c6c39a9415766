//! Which fields a method reads and changes, and whether it may keep what it computes.
//!
//! One pass follows each value back to the field that it came from.

use std::mem;

use rustc_hash::FxHashMap;

use crate::class::{Class, Member};
use crate::code::{Code, Instruction};
use crate::opcodes::*;
use crate::pool::{Reference, decode};
use crate::{Refusal, Result};

/// The starts of the names of methods that change their receiver.
#[rustfmt::skip]
const CHANGING: &[&str] = &[
    "add", "append", "clear", "compareAndSet", "compute", "getAnd", "increment", "insert", "load",
    "merge", "offer", "push", "put", "register", "remove", "replace", "set", "update",
];
/// Methods that look a value up, and make it if it is missing.
const FILLING: &[&str] =
    &["computeIfAbsent", "getOrCompute", "getOrCreate", "getOrPut", "putIfAbsent", "updateAndGet"];
/// Parts of the names of types that hand out what they made earlier.
const HOLDERS: &[&str] = &["Cache", "ClassValue", "Lazy", "Memo", "ThreadLocal"];
/// These may, if they are held in a field.
const SOURCES: &[&str] = &["Future", "Provider", "Singleton", "Supplier"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field<'file> {
    pub reference: Reference<'file>,
    pub is_static: bool,
}

#[derive(Default)]
pub struct Effects<'file> {
    pub reads: Vec<Field<'file>>,
    pub writes: Vec<Field<'file>>,
    /// What runs beneath it may serve later calls.
    pub keeps: bool,
}

/// The position among the reads of the field that a value came from.
type Origin = Option<u16>;

#[derive(Default)]
struct Walk<'file> {
    effects: Effects<'file>,
    stack: Vec<Origin>,
    locals: FxHashMap<u8, Origin>,
    /// By the offset of a jump's target.
    arrivals: FxHashMap<usize, Vec<Origin>>,
    /// The fields that decide a branch.
    tested: Vec<u16>,
    calls: bool,
}

impl<'file> Effects<'file> {
    pub fn of(class: &Class<'file>, method: &Member, code: &Code) -> Result<Self> {
        let mut walk = Walk::default();
        let mut is_cut_off = false;
        for instruction in &code.instructions {
            if mem::replace(&mut is_cut_off, instruction.ends_block()) {
                walk.stack = walk.arrivals.remove(&instruction.offset).unwrap_or_default();
            }
            walk.step(class, instruction)?;
            for jump in instruction.jumps().filter(|_| !walk.stack.is_empty()) {
                let top = &walk.stack[walk.stack.len().saturating_sub(DEEPEST)..];
                walk.arrivals.insert(jump.target, top.to_vec());
            }
        }
        let Walk { mut effects, tested, calls, .. } = walk;
        let is_lazy = tested.into_iter().map(|at| effects.reads[usize::from(at)]).any(|field| {
            let is_number = !matches!(field.reference.descriptor, [b'L' | b'[' | b'Z', ..]);
            (field.is_static || !is_number) && effects.writes.contains(&field)
        });
        effects.keeps |= is_lazy || method.is_initialiser();
        effects.keeps &= calls && !method.is_constructor();
        Ok(effects)
    }
}

/// Real stacks are far lower. The limit keeps a crafted method from taking long.
const DEEPEST: usize = 64;

impl<'file> Walk<'file> {
    /// Returns the origin of the lowest slot, which is the receiver of a call.
    fn pop(&mut self, slots: usize) -> Origin {
        let rest = self.stack.len().checked_sub(slots);
        let lowest = rest.and_then(|rest| *self.stack.get(rest)?);
        self.stack.truncate(rest.unwrap_or(0));
        lowest
    }

    fn push(&mut self, slots: usize, origin: Origin) {
        self.stack.extend(std::iter::repeat_n(origin, slots));
    }

    fn change(&mut self, origin: Origin) {
        if let Some(at) = origin {
            remember(&mut self.effects.writes, self.effects.reads[usize::from(at)]);
        }
    }

    fn step(&mut self, class: &Class<'file>, instruction: &Instruction) -> Result<()> {
        let (opcode, operands) = (instruction.opcode, instruction.operands);
        let reference = || class.pool.reference(instruction.constant().ok_or(Refusal::Malformed)?);
        match opcode {
            GETSTATIC..=PUTFIELD => self.field(opcode, reference()?),
            INVOKEVIRTUAL..=INVOKEDYNAMIC => self.call(opcode, reference()?),
            DUP..=DUP2_X2 => {
                let (copied, below) = (usize::from(opcode - DUP) / 3 + 1, (opcode - DUP) % 3);
                let top = self.stack.len().saturating_sub(copied);
                let (place, copy) = (top.saturating_sub(below.into()), self.stack[top..].to_vec());
                self.stack.splice(place..place, copy);
            }
            SWAP => {
                let top = self.stack.len().saturating_sub(2);
                self.stack[top..].reverse();
            }
            MULTIANEWARRAY => {
                self.pop(operands[2].into());
                self.push(1, None);
            }
            _ => {
                let (taken, left) = stack_effect(if opcode == WIDE { operands[0] } else { opcode });
                let origin = self.pop(taken);
                let result = self.follow(opcode, operands, origin);
                self.push(left, result);
            }
        }
        Ok(())
    }

    fn follow(&mut self, opcode: u8, operands: &[u8], origin: Origin) -> Origin {
        let slot = |first: u8| operands.first().copied().unwrap_or(opcode.wrapping_sub(first) % 4);
        match opcode {
            ILOAD..=ALOAD_3 => return self.locals.get(&slot(ILOAD_0)).copied().flatten(),
            IALOAD..=SALOAD | CHECKCAST | INSTANCEOF => return origin,
            ISTORE..=ASTORE_3 => _ = self.locals.insert(slot(ISTORE_0), origin),
            IASTORE..=SASTORE => self.change(origin),
            IFEQ | IFNE | IF_ACMPEQ | IF_ACMPNE | IFNULL | IFNONNULL => self.tested.extend(origin),
            _ => {}
        }
        None
    }

    fn field(&mut self, opcode: u8, reference: Reference<'file>) {
        let field = Field { reference, is_static: opcode <= PUTSTATIC };
        let (receiver, width) = (usize::from(!field.is_static), width(reference.descriptor));
        if matches!(opcode, GETSTATIC | GETFIELD) {
            self.pop(receiver);
            let position = remember(&mut self.effects.reads, field);
            self.push(width, Some(position as u16));
        } else {
            self.pop(receiver + width);
            remember(&mut self.effects.writes, field);
        }
    }

    fn call(&mut self, opcode: u8, callee: Reference) {
        let (arguments, result) = slots(callee.descriptor);
        self.pop(arguments);
        let has_receiver = !matches!(opcode, INVOKESTATIC | INVOKEDYNAMIC);
        let receiver = if has_receiver { self.pop(1) } else { None };
        let owner = callee.owner.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        let starts = |words: &[&str]| words.iter().any(|it| callee.name.starts_with(it.as_bytes()));
        let is_of = |words: &[&str]| {
            let owner = decode(owner);
            words.iter().any(|word| owner.contains(word))
        };
        if receiver.is_some() && starts(CHANGING) {
            self.change(receiver);
        }
        let is_held = || is_of(HOLDERS) || receiver.is_some() && is_of(SOURCES);
        self.effects.keeps |= starts(FILLING) || starts(&["get", "compute", "join"]) && is_held();
        self.calls = true;
        // What a container hands out is part of it.
        self.push(result, receiver);
    }
}

fn remember<'file>(fields: &mut Vec<Field<'file>>, field: Field<'file>) -> usize {
    fields.iter().rposition(|known| *known == field).unwrap_or_else(|| {
        fields.push(field);
        fields.len() - 1
    })
}

fn width(descriptor: &[u8]) -> usize {
    match descriptor.first() {
        Some(b'V') => 0,
        Some(b'J' | b'D') => 2,
        _ => 1,
    }
}

/// Of a method's arguments, and of its result.
fn slots(descriptor: &[u8]) -> (usize, usize) {
    let (mut rest, mut arguments) = (descriptor.get(1..).unwrap_or_default(), 0);
    while rest.first().is_some_and(|first| *first != b')') {
        arguments += width(rest);
        let element = rest.iter().position(|byte| *byte != b'[').unwrap_or(0);
        let is_class = rest[element] == b'L';
        let end = rest.iter().position(|byte| is_class && *byte == b';').unwrap_or(element);
        rest = &rest[end + 1..];
    }
    (arguments, width(rest.get(1..).unwrap_or_default()))
}
