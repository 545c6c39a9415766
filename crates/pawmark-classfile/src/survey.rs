//! The sites of a class in a service or a client, and the probes that report them.

use std::borrow::Cow;

use pawmark_report::{Kind, Site};

use crate::class::{Class, Member, find};
use crate::code::Code;
use crate::effects::{Effects, Field};
use crate::opcodes::INVOKESTATIC;
use crate::pool::{Additions, METHOD, decode};
use crate::probes::{is_probed, push};
use crate::reader::Reader;
use crate::splice::Splice;
use crate::{Result, annotations};

const CACHES: &[&str] = &["Cache", "Caching", "Memoi"];
/// A method with one of these runs on every call.
const NO_CACHES: &[&str] = &["Control", "Evict", "Invalidate", "Remove"];
/// On a class, JPA's annotation of the same name is about rows.
const CACHE_OF_CLASS: &[u8] = b"Lorg/springframework/cache/annotation/Cacheable;";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Plain,
    Keeper,
    /// Later tests gain from it without calling it.
    Lasting,
}

struct Probed<'file> {
    /// Among the class's methods.
    position: usize,
    code: Code<'file>,
    effects: Effects<'file>,
    role: Role,
}

pub struct Survey<'file> {
    class: Class<'file>,
    methods: Vec<Probed<'file>>,
}

impl<'file> Survey<'file> {
    pub fn of(bytes: &'file [u8]) -> Result<Self> {
        let (class, mut methods) = (Class::read(bytes)?, Vec::new());
        let caches_all =
            annotations::types(&class.attributes, &class.pool)?.contains(&CACHE_OF_CLASS);
        for (position, method) in class.methods.iter().enumerate() {
            let Some(code) = method.code().filter(|_| is_probed(method)) else { continue };
            let code = Code::read(code, &class.pool)?;
            let effects = Effects::of(&class, method, &code)?;
            let is_cached = caches_all || is_cached(&class, method)?;
            let role = match () {
                _ if method.is_initialiser() => Role::Lasting,
                _ if is_cached && !method.is_constructor() => Role::Lasting,
                _ if effects.keeps => Role::Keeper,
                _ => Role::Plain,
            };
            methods.push(Probed { position, code, effects, role });
        }
        Ok(Self { class, methods })
    }

    /// As in `shop/Cart`.
    pub fn name(&self) -> Cow<'file, str> {
        decode(self.class.name)
    }

    /// As in `shop/Cart.kt`.
    pub fn file(&self) -> String {
        file_of(&self.class)
    }

    /// Every class that it names, in code or in a type, among other texts.
    pub fn mentions(&self) -> impl Iterator<Item = Cow<'file, str>> {
        let pool = &self.class.pool;
        let texts = (0..pool.count()).filter_map(|index| pool.text(index as u16).ok());
        let in_types = |text: &'file [u8]| {
            let parts = text.split(|byte| matches!(byte, b';' | b'<'));
            parts.filter_map(|part| part.splitn(2, |byte| *byte == b'L').nth(1))
        };
        texts.flat_map(move |text| in_types(text).chain([text])).map(decode)
    }

    /// One for each probe, in their order.
    pub fn functions(&self) -> Vec<Site> {
        let (file, own) = (self.file(), self.class.name);
        let keepers = self.methods.iter().filter(|it| it.role == Role::Keeper);
        let kept: Vec<&[u8]> =
            keepers.flat_map(|it| &it.effects.writes).map(|it| it.reference.name).collect();
        let is_of_file = |field: &&Field| outermost(field.reference.owner) == outermost(own);
        // What the other classes of its file keep is not known here.
        let may_be_kept =
            |field: &&Field| field.reference.owner != own || kept.contains(&field.reference.name);
        let name = |field: &Field| decode(field.reference.name).into_owned();
        let site = |Probed { position, code, effects, role }: &Probed<'file>| Site {
            name: decode(self.class.methods[*position].name).into(),
            lines: code.lines(),
            keeps: match role {
                Role::Keeper => effects.writes.iter().filter(is_of_file).map(name).collect(),
                _ => Vec::new(),
            },
            uses: effects.reads.iter().filter(is_of_file).filter(may_be_kept).map(name).collect(),
            ..Site::of(Kind::Function, &file)
        };
        self.methods.iter().map(site).collect()
    }

    /// Numbers the probes from `first`. They pass their number to the static methods `hit`,
    /// `enter`, `enterLasting` and `exit` of the class `runtime`.
    pub fn probe(&self, runtime: &str, first: u32) -> Result<Vec<u8>> {
        let (class, mut codes) = (&self.class, vec![None; self.class.methods.len()]);
        let pool = &mut Additions::to(&class.pool);
        let mut callee = |name| pool.member(METHOD, runtime, name, "(I)V");
        let (hit, enter) = (callee("hit")?, callee("enter")?);
        let (enter_lasting, exit) = (callee("enterLasting")?, callee("exit")?);
        for (Probed { position, code, role, .. }, number) in self.methods.iter().zip(first..) {
            let push = push(number, pool)?;
            let call = |callee: [u8; 2]| [&push[..], &[INVOKESTATIC], &callee].concat();
            let mut splice = Splice { entry: call(hit), stack: 1, ..Splice::default() };
            if *role != Role::Plain {
                splice.entry = call(if *role == Role::Keeper { enter } else { enter_lasting });
                splice.exit = call(exit);
                splice.catches = !class.methods[*position].is_constructor();
            }
            codes[*position] = Some(splice.apply(class, code, pool)?);
        }
        class.write(pool, &codes)
    }
}

fn is_cached(class: &Class, method: &Member) -> Result<bool> {
    let is_cache = |kind: &&[u8]| {
        let name = decode(kind.rsplit(|byte| *byte == b'/').next().unwrap_or_default());
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        has(CACHES) && !has(NO_CACHES)
    };
    Ok(annotations::types(&method.attributes, &class.pool)?.iter().any(is_cache))
}

fn outermost(class: &[u8]) -> &[u8] {
    class.split(|byte| *byte == b'$').next().unwrap_or(class)
}

/// The file of a class that may be damaged.
pub fn source_file(name: &str, bytes: &[u8]) -> String {
    Class::read(bytes).map_or_else(|_| file_for(name, None), |class| file_of(&class))
}

fn file_of(class: &Class) -> String {
    let index = find(&class.attributes, b"SourceFile").and_then(|it| Reader::new(it).u16().ok());
    let given = index.and_then(|index| class.pool.text(index).ok()).map(decode);
    file_for(&decode(class.name), given.as_deref())
}

fn file_for(class: &str, given: Option<&str>) -> String {
    let (package, name) = class.split_at(class.rfind('/').map_or(0, |at| at + 1));
    let outermost = name.split('$').find(|part| !part.is_empty()).unwrap_or(name);
    match (given.and_then(|it| it.rsplit(['/', '\\']).next()), outermost.strip_suffix("Kt")) {
        (Some(file), _) if file.contains('.') => format!("{package}{file}"),
        (_, Some(stem)) => format!("{package}{stem}.kt"),
        _ => format!("{package}{outermost}.java"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_source_file_is_guessed_from_the_outermost_class() {
        for (class, given, file) in [
            ("shop/Cart$Line", Some("Carts.kt"), "shop/Carts.kt"),
            ("shop/Cart$Line$1", None, "shop/Cart.java"),
            ("shop/$Cart$Definition", Some("SourceFile"), "shop/Cart.java"),
            ("shop/TaxKt", None, "shop/Tax.kt"),
            ("Main", Some("src/Main.java"), "Main.java"),
        ] {
            assert_eq!(super::file_for(class, given), file);
        }
    }
}
