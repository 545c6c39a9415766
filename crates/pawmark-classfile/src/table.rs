//! Makes a class that holds a text. Unlike a resource, that reaches every dex file and app.

use crate::opcodes::{AASTORE, ANEWARRAY, ARETURN, DUP, IRETURN, LDC_W, SIPUSH};
use crate::pool::Additions;
use crate::reader::Writer;
use crate::{Refusal, Result};

/// The magic number, and the version of Java 7.
const START: &[u8] = b"\xca\xfe\xba\xbe\0\0\0\x33";
const FINAL_CLASS: usize = 0x30;
const STATIC: usize = 0x8;

/// A constant holds 65,535 bytes, and a character takes up to one and a half times its own.
const PART_BYTES: usize = 40_000;
/// Each takes eight bytes of one method's code.
const MAX_PARTS: usize = 8000;

/// The class has the static methods `int size()`, and `String[] parts()` for the text in pieces.
pub fn table(name: &str, size: u32, mut text: &str) -> Result<Vec<u8>> {
    let pool = &mut Additions::alone();
    let (mut fill, mut count) = (Vec::new(), 0);
    while !text.is_empty() {
        let part;
        (part, text) = text.split_at(text.floor_char_boundary(PART_BYTES));
        fill.extend([DUP, SIPUSH]);
        fill.u16(count)?;
        fill.extend([&[LDC_W], &pool.string(part)?[..], &[AASTORE]].concat());
        count = Some(count + 1).filter(|it| *it <= MAX_PARTS).ok_or(Refusal::TooLarge)?;
    }
    let (length, string) = ((count as u16).to_be_bytes(), pool.class("java/lang/String")?);
    let parts = [&[SIPUSH], &length[..], &[ANEWARRAY], &string, &fill, &[ARETURN]].concat();
    let size = [&[LDC_W], &pool.integer(size)?[..], &[IRETURN]].concat();

    let mut body = Vec::new();
    body.u16(FINAL_CLASS)?;
    body.extend([pool.class(name)?, pool.class("java/lang/Object")?].concat());
    // No interfaces, no fields, and two methods.
    [0, 0, 2].into_iter().try_for_each(|count| body.u16(count))?;
    for (name, descriptor, code) in
        [("size", "()I", size), ("parts", "()[Ljava/lang/String;", parts)]
    {
        body.u16(STATIC)?;
        body.extend(
            [pool.text(name)?, pool.text(descriptor)?, [0, 1], pool.text("Code")?].concat(),
        );
        // Four slots of stack and no locals; after the code, no handlers and no attributes.
        let mut attribute = vec![0, 4, 0, 0];
        attribute.block(&code);
        attribute.extend([0; 4]);
        body.block(&attribute);
    }
    body.u16(0)?;
    let mut out = START.to_vec();
    pool.write_after(&[], &mut out)?;
    out.extend(body);
    Ok(out)
}
