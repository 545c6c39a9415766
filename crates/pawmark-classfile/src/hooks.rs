//! Makes chosen methods of the JDK and of test frameworks call the agent's helpers.

use crate::Result;
use crate::class::Class;
use crate::code::Code;
use crate::opcodes::{ALOAD, ASTORE, CHECKCAST, INVOKESTATIC, LDC_W, RETURN};
use crate::pool::{Additions, METHOD};
use crate::splice::Splice;

pub struct Hook {
    pub class: &'static str,
    /// The start of a name with its descriptor, as in `run(` or `run()V`.
    pub method: &'static str,
    pub calls: &'static [Call],
}

/// Each names a static method, whose parameters are all `Object`, and the locals that it is given.
/// The local `CLASS` stands for the hooked class.
#[derive(Clone, Copy)]
pub enum Call {
    Before(&'static str, &'static [u8]),
    /// Also after an exception, but for a constructor. It is given nothing then.
    After(&'static str, &'static [u8]),
    /// If it returns true, the hooked method returns at once.
    Instead(&'static str, &'static [u8]),
    /// Its result, of the named class, replaces the last of the locals.
    Replace(&'static str, &'static [u8], &'static str),
    /// It is first given what the hooked method would return, and its result, of the named class,
    /// replaces that.
    Returns(&'static str, &'static [u8], &'static str),
}

impl Call {
    pub const CLASS: u8 = u8::MAX;
}

/// Returns the class, and for each hook whether it found a method.
pub fn hook(bytes: &[u8], helpers: &str, hooks: &[&Hook]) -> Result<(Vec<u8>, Vec<bool>)> {
    let class = Class::read(bytes)?;
    let (pool, mut found) = (&mut Additions::to(&class.pool), vec![false; hooks.len()]);
    let mut codes = Vec::new();
    for method in &class.methods {
        let signature = method.signature();
        let position = hooks.iter().position(|hook| signature.starts_with(hook.method));
        let Some((position, code)) = position.zip(method.code()) else {
            codes.push(None);
            continue;
        };
        let mut splice = Splice::default();
        for call in hooks[position].calls {
            let (name, locals, result) = match *call {
                Call::Before(name, locals) | Call::After(name, locals) => (name, locals, "V"),
                Call::Instead(name, locals) => (name, locals, "Z"),
                Call::Replace(name, locals, _) | Call::Returns(name, locals, _) => {
                    (name, locals, OBJECT)
                }
            };
            let mut code = Vec::new();
            for local in locals {
                match *local {
                    Call::CLASS => code.extend([LDC_W].into_iter().chain(class.this.to_be_bytes())),
                    slot => code.extend([ALOAD, slot]),
                }
            }
            let parameters = locals.len() + usize::from(matches!(call, Call::Returns(..)));
            let descriptor = format!("({}){result}", OBJECT.repeat(parameters));
            code.push(INVOKESTATIC);
            code.extend(pool.member(METHOD, helpers, name, &descriptor)?);
            if let Call::Replace(_, [.., slot], kind) = *call {
                code.extend(
                    [CHECKCAST].into_iter().chain(pool.class(kind)?).chain([ASTORE, *slot]),
                );
            }
            splice.stack = splice.stack.max(locals.len().max(1));
            match call {
                Call::After(..) => (splice.exit, splice.catches) = (code, !method.is_constructor()),
                Call::Returns(.., kind) => {
                    splice.exit = [&code[..], &[CHECKCAST], &pool.class(kind)?].concat();
                }
                Call::Instead(..) => {
                    splice.entry.extend(code);
                    splice.if_true = vec![RETURN];
                }
                Call::Before(..) | Call::Replace(..) => splice.entry.extend(code),
            }
        }
        codes.push(Some(splice.apply(&class, &Code::read(code, &class.pool)?, pool)?));
        found[position] = true;
    }
    Ok((class.write(pool, &codes)?, found))
}

const OBJECT: &str = "Ljava/lang/Object;";
