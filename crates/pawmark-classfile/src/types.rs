//! The types that the verifier sees between two instructions, for code that needs new frames.
//!
//! Paths meet only where the compiler has put a frame, so no class has to be looked up.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::class::{Class, Member, find};
use crate::code::{Code, Instruction};
use crate::frames::{self, FULL, OBJECT, ONE_ITEM_FAR, SAME_FAR, UNINITIALIZED};
use crate::opcodes::*;
use crate::pool::{self, Pool, parameters, slots};
use crate::reader::{Reader, Writer};
use crate::{Refusal, Result};

#[derive(Clone, PartialEq)]
enum Type<'file> {
    /// With its tag in a stack map.
    Plain(u8),
    Object(Cow<'file, [u8]>),
    /// With the offset of its `new`.
    New(usize),
}

const TOP: Type = Type::Plain(0);
const INT: Type = Type::Plain(1);
const FLOAT: Type = Type::Plain(2);
const DOUBLE: Type = Type::Plain(3);
const LONG: Type = Type::Plain(4);
const NULL: Type = Type::Plain(5);
const NEW_THIS: Type = Type::Plain(6);

/// In the order of typed instructions.
const NUMBERS: [Type; 4] = [INT, LONG, FLOAT, DOUBLE];

impl<'file> Type<'file> {
    fn of(descriptor: &'file [u8]) -> Self {
        match descriptor {
            b"J" => LONG,
            b"F" => FLOAT,
            b"D" => DOUBLE,
            [b'L', name @ .., b';'] => Self::Object(name.into()),
            [b'[', ..] => Self::Object(descriptor.into()),
            _ => INT,
        }
    }

    fn read(reader: &mut Reader, pool: &Pool<'file>) -> Result<Self> {
        match reader.u8()? {
            tag @ ..OBJECT => Ok(Self::Plain(tag)),
            OBJECT => Ok(Self::Object(pool.class(reader.u16()?)?.into())),
            UNINITIALIZED => Ok(Self::New(reader.u16()?.into())),
            _ => Err(Refusal::Malformed),
        }
    }

    fn is_wide(&self) -> bool {
        *self == LONG || *self == DOUBLE
    }

    fn slots(self) -> impl Iterator<Item = Self> {
        let second = self.is_wide().then_some(TOP);
        [self].into_iter().chain(second)
    }
}

/// Slot by slot.
#[derive(Clone)]
pub struct Frame<'file> {
    locals: Vec<Type<'file>>,
    stack: Vec<Type<'file>>,
}

/// By offset: the method's own frames, and one before and after each instruction that is `wanted`.
pub fn frames<'file>(
    class: &Class<'file>,
    method: &Member<'file>,
    code: &Code<'file>,
    wanted: &dyn Fn(usize) -> bool,
) -> Result<BTreeMap<usize, Frame<'file>>> {
    let first = arguments(class, method);
    let mut frame = Frame::of(&first, &[]);
    let mut all = declared(first, find(&code.attributes, b"StackMapTable"), &class.pool)?;
    let mut follows_wanted = false;
    for instruction in &code.instructions {
        let is_wanted = wanted(instruction.offset);
        if let Some(known) = all.get(&instruction.offset) {
            frame.clone_from(known);
        } else if is_wanted || follows_wanted {
            all.insert(instruction.offset, frame.clone());
        }
        frame.execute(instruction, class, code)?;
        follows_wanted = is_wanted;
    }
    Ok(all)
}

fn arguments<'file>(class: &Class<'file>, method: &Member<'file>) -> Vec<Type<'file>> {
    let this = if method.is_constructor() { NEW_THIS } else { Type::Object(class.name.into()) };
    let this = (!method.is_static()).then_some(this);
    this.into_iter().chain(parameters(method.descriptor).0.map(Type::of)).collect()
}

fn declared<'file>(
    mut locals: Vec<Type<'file>>,
    table: Option<&[u8]>,
    pool: &Pool<'file>,
) -> Result<BTreeMap<usize, Frame<'file>>> {
    let (reader, mut next) = (&mut Reader::new(table.unwrap_or(&[0, 0])), 0);
    let mut all = BTreeMap::new();
    for _ in 0..reader.u16()? {
        let ((kind, distance), mut stack) = (frames::head(reader)?, Vec::new());
        match kind {
            ONE_ITEM_FAR => stack.push(Type::read(reader, pool)?),
            FULL => {
                locals = reader.list(|it| Type::read(it, pool))?;
                stack = reader.list(|it| Type::read(it, pool))?;
            }
            ..SAME_FAR => locals.truncate(locals.len().saturating_sub((SAME_FAR - kind).into())),
            _ => (SAME_FAR..kind)
                .try_for_each(|_| Type::read(reader, pool).map(|it| locals.push(it)))?,
        }
        all.insert(next + distance, Frame::of(&locals, &stack));
        next += distance + 1;
    }
    Ok(all)
}

impl<'file> Frame<'file> {
    pub fn at_entry(class: &Class<'file>, method: &Member<'file>) -> Self {
        Self::of(&arguments(class, method), &[])
    }

    fn of(locals: &[Type<'file>], stack: &[Type<'file>]) -> Self {
        let spread = |types: &[Type<'file>]| types.iter().cloned().flat_map(Type::slots).collect();
        Self { locals: spread(locals), stack: spread(stack) }
    }

    /// As a full frame has them.
    pub fn write(
        &self,
        class: &mut dyn FnMut(&[u8]) -> Result<[u8; 2]>,
        moved: &dyn Fn(usize) -> Result<usize>,
    ) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        for slots in [&self.locals, &self.stack] {
            let is_first = |at: &usize| *at == 0 || !slots[at - 1].is_wide();
            out.u16((0..slots.len()).filter(is_first).count())?;
            for at in (0..slots.len()).filter(is_first) {
                match &slots[at] {
                    Type::Plain(tag) => out.push(*tag),
                    Type::Object(name) => out.extend([OBJECT].into_iter().chain(class(name)?)),
                    Type::New(offset) => {
                        out.push(UNINITIALIZED);
                        out.u16(moved(*offset)?)?;
                    }
                }
            }
        }
        Ok(out)
    }

    fn pop(&mut self, count: usize) -> Result<Vec<Type<'file>>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or(Refusal::Malformed)?))
    }

    fn execute(&mut self, it: &Instruction, class: &Class<'file>, code: &Code) -> Result<()> {
        let (opcode, slot) = match (it.opcode, it.operands) {
            (WIDE, [opcode, high, low, ..]) => (*opcode, u16::from_be_bytes([*high, *low]).into()),
            (opcode @ ILOAD_0..=ALOAD_3, _) => short(ILOAD, opcode - ILOAD_0),
            (opcode @ ISTORE_0..=ASTORE_3, _) => short(ISTORE, opcode - ISTORE_0),
            (opcode, operands) => (opcode, operands.first().map_or(0, |slot| usize::from(*slot))),
        };
        let (pool, constant) = (&class.pool, it.constant().unwrap_or(0));
        let result = match opcode {
            GETSTATIC..=INVOKEDYNAMIC => {
                self.access(opcode, pool.reference(constant)?, class, code)?
            }
            LDC..=LDC2_W => Some(constant_type(pool, constant)?),
            ILOAD..=ALOAD => Some(self.locals.get(slot).ok_or(Refusal::Malformed)?.clone()),
            ISTORE..=ASTORE => {
                let value = self.pop(stack_effect(opcode).0)?;
                self.locals.resize(self.locals.len().max(slot + value.len()), TOP);
                if slot > 0 && self.locals[slot - 1].is_wide() {
                    self.locals[slot - 1] = TOP;
                }
                self.locals.splice(slot..slot + value.len(), value);
                None
            }
            DUP..=DUP2_X2 => {
                let kind = usize::from(opcode - DUP);
                let (top, under) = (self.pop(1 + kind / 3)?, self.pop(kind % 3)?);
                self.stack.extend([&top[..], &under, &top].concat());
                None
            }
            SWAP => {
                let both = self.pop(2)?;
                self.stack.extend(both.into_iter().rev());
                None
            }
            MULTIANEWARRAY => {
                self.pop(it.operands[2].into())?;
                Some(Type::Object(pool.class(constant)?.into()))
            }
            _ => {
                let (taken, given) = stack_effect(opcode);
                let taken = self.pop(taken)?;
                (given > 0).then(|| result(it, taken.first(), pool)).transpose()?
            }
        };
        self.stack.extend(result.into_iter().flat_map(Type::slots));
        Ok(())
    }

    fn access(
        &mut self,
        opcode: u8,
        member: pool::Reference<'file>,
        class: &Class<'file>,
        code: &Code,
    ) -> Result<Option<Type<'file>>> {
        let (taken, result) = match opcode {
            GETSTATIC | GETFIELD => (0, member.descriptor),
            PUTSTATIC | PUTFIELD => (pool::width(member.descriptor), &b"V"[..]),
            _ => (slots(member.descriptor).0, parameters(member.descriptor).1),
        };
        let is_static = matches!(opcode, GETSTATIC | PUTSTATIC | INVOKESTATIC | INVOKEDYNAMIC);
        let taken = self.pop(taken + usize::from(!is_static))?;
        if opcode == INVOKESPECIAL && member.name == b"<init>" {
            let name = match taken[0] {
                Type::New(offset) => {
                    let new = code.instructions.iter().find(|it| it.offset == offset);
                    class.pool.class(new.and_then(Instruction::constant).unwrap_or(0))?
                }
                _ => class.name,
            };
            let aliases =
                self.locals.iter_mut().chain(&mut self.stack).filter(|it| **it == taken[0]);
            aliases.for_each(|alias| *alias = Type::Object(name.into()));
        }
        Ok((result != b"V").then(|| Type::of(result)))
    }
}

/// The long form of a load or a store, and its slot.
fn short(first: u8, position: u8) -> (u8, usize) {
    (first + position / 4, (position % 4).into())
}

fn constant_type<'file>(pool: &Pool<'file>, index: u16) -> Result<Type<'file>> {
    Ok(Type::of(match pool.entry(index)?.0 {
        pool::INTEGER => b"I",
        pool::FLOAT => b"F",
        pool::LONG => b"J",
        pool::DOUBLE => b"D",
        pool::STRING => b"Ljava/lang/String;",
        pool::CLASS => b"Ljava/lang/Class;",
        pool::HANDLE => b"Ljava/lang/invoke/MethodHandle;",
        pool::METHOD_TYPE => b"Ljava/lang/invoke/MethodType;",
        _ => pool.reference(index)?.descriptor,
    }))
}

/// Of an instruction that `stack_effect` describes. `first` is the deepest slot that it took.
fn result<'file>(
    it: &Instruction,
    first: Option<&Type>,
    pool: &Pool<'file>,
) -> Result<Type<'file>> {
    let named = || pool.class(it.constant().unwrap_or(0));
    let owned = |parts: &[&[u8]]| Type::Object(parts.concat().into());
    Ok(match (it.opcode, first) {
        (ACONST_NULL, _) => NULL,
        (AALOAD, Some(Type::Object(array))) => match &array[..] {
            [b'[', b'L', name @ .., b';'] | [b'[', name @ ..] => owned(&[name]),
            _ => return Err(Refusal::Malformed),
        },
        (AALOAD, _) => NULL,
        (opcode @ IALOAD..AALOAD, _) => NUMBERS[usize::from(opcode - IALOAD)].clone(),
        // The arithmetic, and then the shifts and the bitwise operations
        (opcode @ 96..=119, _) => NUMBERS[usize::from(opcode % 4)].clone(),
        (opcode @ 120..=131, _) => NUMBERS[usize::from(opcode % 2)].clone(),
        // Constants and conversions
        (9 | 10 | 133 | 140 | 143, _) => LONG,
        (11..=13 | 134 | 137 | 144, _) => FLOAT,
        (14 | 15 | 135 | 138 | 141, _) => DOUBLE,
        (NEW, _) => Type::New(it.offset),
        (NEWARRAY, _) => {
            let kind = usize::from(it.operands[0]);
            owned(&[b"[", b"????ZCFDBSIJ".get(kind..=kind).ok_or(Refusal::Malformed)?])
        }
        (ANEWARRAY, _) if named()?.starts_with(b"[") => owned(&[b"[", named()?]),
        (ANEWARRAY, _) => owned(&[b"[L", named()?, b";"]),
        (CHECKCAST, _) => Type::Object(named()?.into()),
        _ => INT,
    })
}
