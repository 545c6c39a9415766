//! The types of the annotations on a class or a method.

use crate::class::Attribute;
use crate::pool::Pool;
use crate::reader::Reader;
use crate::{Refusal, Result};

const MAX_NESTING: usize = 64;

/// As descriptors. A weaver also acts on those that reflection cannot see.
pub fn types<'file>(attributes: &[Attribute], pool: &Pool<'file>) -> Result<Vec<&'file [u8]>> {
    let mut types = Vec::new();
    for attribute in attributes {
        if matches!(attribute.name, b"RuntimeVisibleAnnotations" | b"RuntimeInvisibleAnnotations") {
            types.extend(Reader::new(attribute.body).list(|it| pool.text(annotation(it, 0)?))?);
        }
    }
    Ok(types)
}

/// Returns its type's place in the pool.
fn annotation(body: &mut Reader, depth: usize) -> Result<u16> {
    let kind = body.u16()?;
    body.list(|it| it.u16().and_then(|_name| skip_value(it, depth + 1)))?;
    Ok(kind)
}

fn skip_value(body: &mut Reader, depth: usize) -> Result<()> {
    match body.u8()? {
        _ if depth > MAX_NESTING => Err(Refusal::Malformed),
        b'e' => body.take(4).map(drop),
        b'@' => annotation(body, depth + 1).map(drop),
        b'[' => body.list(|it| skip_value(it, depth + 1)).map(drop),
        _ => body.take(2).map(drop),
    }
}
