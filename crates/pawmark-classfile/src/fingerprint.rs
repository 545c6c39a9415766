//! Hashes of code that are blind to debug information and to the order of the pool.

use std::collections::BTreeSet;

use pawmark_core::digest::Digest;
use rustc_hash::FxHashMap;

use crate::class::{Class, find};
use crate::code::Code;
use crate::opcodes::{LDC, LDC_W};
use crate::pool::*;
use crate::reader::{Reader, Writer};
use crate::{Refusal, Result};

/// Dynamic constants can nest, and a damaged pool can lead in a circle.
const MAX_DEPTH: usize = 32;
/// A pool can name the same constant so often that it would take ages to spell it all.
const MAX_BYTES: usize = 16 << 20;

/// Spells a part of a class with each constant in place of its index.
pub struct Speller<'class, 'file> {
    pub class: &'class Class<'file>,
    /// Each as its handle and its arguments.
    bootstraps: Vec<Vec<u16>>,
    /// By name and descriptor: the position among the methods.
    lambdas: FxHashMap<(&'file [u8], &'file [u8]), usize>,
    pub bytes: Vec<u8>,
    /// What the part names, as descriptors or as the bare names of classes.
    names: Vec<&'file [u8]>,
    made: Vec<usize>,
}

pub struct Spelled {
    pub digest: Digest,
    /// The classes that it may name, as in `shop/Cart`.
    pub mentions: Vec<String>,
    /// The positions of the lambdas that it makes, in order.
    pub lambdas: Vec<usize>,
}

impl<'class, 'file> Speller<'class, 'file> {
    pub fn new(class: &'class Class<'file>) -> Result<Self> {
        let bootstrap = |it: &mut Reader| Ok([vec![it.u16()?], it.list(Reader::u16)?].concat());
        let table = find(&class.attributes, b"BootstrapMethods").unwrap_or(&[0, 0]);
        let lambdas = class.methods.iter().enumerate().filter(|(_, method)| method.is_lambda());
        Ok(Self {
            class,
            bootstraps: Reader::new(table).list(bootstrap)?,
            lambdas: lambdas.map(|(at, it)| ((it.name, it.descriptor), at)).collect(),
            bytes: Vec::new(),
            names: Vec::new(),
            made: Vec::new(),
        })
    }

    /// Ends a part, and begins the next.
    pub fn finish(&mut self) -> Spelled {
        let digest = Digest::of(&self.bytes);
        self.bytes.clear();
        let mut mentions = BTreeSet::new();
        self.names.sort();
        self.names.dedup();
        self.names.drain(..).for_each(|name| add_classes(&decode(name), &mut mentions));
        let lambdas = std::mem::take(&mut self.made);
        Spelled { digest, mentions: mentions.into_iter().collect(), lambdas }
    }

    /// Text that may name classes.
    pub fn text(&mut self, text: &'file [u8]) {
        self.bytes.block(text);
        self.names.push(text);
    }

    pub fn constant(&mut self, index: u16) -> Result<()> {
        self.nested(index, 0)
    }

    fn nested(&mut self, index: u16, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH || self.bytes.len() > MAX_BYTES {
            return Err(Refusal::Malformed);
        }
        let pool = &self.class.pool;
        let (tag, mut body) = pool.entry(index)?;
        self.bytes.push(tag);
        match tag {
            UTF8 => self.text(body.rest),
            CLASS | STRING | METHOD_TYPE => self.text(pool.text(body.u16()?)?),
            NAME_AND_TYPE => self.member(pool.text(body.u16()?)?, pool.text(body.u16()?)?),
            FIELD | METHOD | INTERFACE_METHOD => self.reference(pool.reference(index)?),
            HANDLE => {
                self.bytes.push(body.u8()?);
                self.nested(body.u16()?, depth + 1)?;
            }
            DYNAMIC | CALL_SITE => {
                let bootstrap = self.bootstraps.get(usize::from(body.u16()?)).cloned();
                self.reference(pool.reference(index)?);
                for part in bootstrap.ok_or(Refusal::Malformed)? {
                    self.nested(part, depth + 1)?;
                }
            }
            _ => self.bytes.block(body.rest),
        }
        Ok(())
    }

    pub fn member(&mut self, name: &[u8], descriptor: &'file [u8]) {
        self.bytes.block(name);
        self.text(descriptor);
    }

    /// Compilers number lambdas through the whole class. Here each method numbers its own.
    fn reference(&mut self, Reference { owner, name, descriptor }: Reference<'file>) {
        self.text(owner);
        match self.lambdas.get(&(name, descriptor)).filter(|_| owner == self.class.name) {
            Some(lambda) => {
                let number =
                    self.made.iter().position(|it| it == lambda).unwrap_or(self.made.len());
                self.made.extend((number == self.made.len()).then_some(*lambda));
                self.member(&number.to_be_bytes(), descriptor);
            }
            None => self.member(name, descriptor),
        }
    }

    /// A larger pool makes some instructions longer, so jumps count in instructions.
    pub fn code(&mut self, code: &Code) -> Result<()> {
        let place = |offset| code.instructions.partition_point(|it| it.offset < offset) as u32;
        for instruction in &code.instructions {
            let (opcode, operands) = (instruction.opcode, instruction.operands);
            self.bytes.push(if opcode == LDC_W { LDC } else { opcode });
            if let Some(index) = instruction.constant() {
                self.constant(index)?;
                self.bytes.extend(operands.get(2..).unwrap_or_default());
                continue;
            }
            let start = self.bytes.len();
            self.bytes.extend(operands);
            for jump in instruction.jumps() {
                self.bytes[start + jump.at..][..jump.width]
                    .copy_from_slice(&place(jump.target).to_be_bytes()[4 - jump.width..]);
            }
        }
        for [start, end, handler, caught] in &code.handlers {
            let places = [start, end, handler].map(|offset| place((*offset).into()));
            self.bytes.extend(places.into_iter().flat_map(u32::to_be_bytes));
            self.constant(*caught)?;
        }
        Ok(())
    }
}

/// Takes a descriptor, a generic signature, or any text that could be the name of a class.
fn add_classes(text: &str, classes: &mut BTreeSet<String>) {
    let is_name = |it: &str| it.chars().all(|it| it.is_alphanumeric() || "/._$-".contains(it));
    if is_name(text) {
        return classes.extend((!text.is_empty()).then(|| text.replace('.', "/")));
    }
    let parts = text.split_inclusive([';', '<', ':']).filter_map(|it| it.strip_suffix([';', '<']));
    let names = parts.filter_map(|part| Some(part.split_once('L')?.1)).filter(|name| is_name(name));
    classes.extend(names.map(String::from));
}
