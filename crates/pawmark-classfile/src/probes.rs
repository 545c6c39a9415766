//! Gives each method of a class a probe. No member is added, so reflection sees no difference.

use crate::Result;
use crate::class::{Class, Member};
use crate::code::Code;
use crate::effects::Effects;
use crate::opcodes::{BASTORE, GETSTATIC, ICONST_1, INVOKESTATIC, LDC_W, SIPUSH};
use crate::pool::{Additions, FIELD, METHOD};
use crate::splice::Splice;

/// Has the array `hits`, and the methods `enter` and `exit` for keepers.
pub const PROBES: &str = "java/pawmark/Probes";

pub struct Plan<'file> {
    class: Class<'file>,
}

impl<'file> Plan<'file> {
    pub fn of(bytes: &'file [u8]) -> Result<Self> {
        Class::read(bytes).map(|class| Self { class })
    }

    /// The methods that get probes, as in `gross(I)I`, in the order of their numbers.
    pub fn methods(&self) -> Vec<String> {
        self.class.methods.iter().filter(|it| is_probed(it)).map(Member::signature).collect()
    }

    /// Numbers the probes from `first`. `keeps` takes the name of a method that may be no keeper by its code.
    pub fn apply(&self, first: u32, keeps: &dyn Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        let (class, mut number) = (&self.class, first);
        let pool = &mut Additions::to(&class.pool);
        let hits = pool.member(FIELD, PROBES, "hits", "[B")?;
        let mut codes = Vec::with_capacity(class.methods.len());
        for method in &class.methods {
            let Some(code) = method.code().filter(|_| is_probed(method)) else {
                codes.push(None);
                continue;
            };
            let (code, push) = (Code::read(code, &class.pool)?, push(number, pool)?);
            let splice = if keeps(method.name) || Effects::of(class, method, &code)?.keeps {
                let mut call = |name| {
                    let callee = pool.member(METHOD, PROBES, name, "(I)V")?;
                    Ok([&push[..], &[INVOKESTATIC], &callee].concat())
                };
                let (entry, exit) = (call("enter")?, call("exit")?);
                // A keeper that is not left only takes more than ran beneath it.
                Splice {
                    entry,
                    exit,
                    catches: !method.is_constructor(),
                    stack: 1,
                    ..Splice::default()
                }
            } else {
                let entry = [&[GETSTATIC], &hits[..], &push, &[ICONST_1, BASTORE]].concat();
                Splice { entry, stack: 3, ..Splice::default() }
            };
            codes.push(Some(splice.apply(class, &code, pool)?));
            number += 1;
        }
        class.write(pool, &codes)
    }
}

/// JaCoCo's agent comes first, and adds a method that every other calls.
pub(crate) fn is_probed(method: &Member) -> bool {
    method.code().is_some() && method.name != b"$jacocoInit"
}

pub(crate) fn push(number: u32, pool: &mut Additions) -> Result<[u8; 3]> {
    let (opcode, [high, low]) = match i16::try_from(number) {
        Ok(short) => (SIPUSH, short.to_be_bytes()),
        Err(_) => (LDC_W, pool.integer(number)?),
    };
    Ok([opcode, high, low])
}
