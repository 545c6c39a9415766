//! The few of the kernel's types that the probes read, in the kernel's format BTF.
//!
//! libbpf searches all the kernel's types once for each of ours, which is much of what loading
//! costs. An excerpt takes one pass.

use rustc_hash::{FxHashMap, FxHashSet};

const MAGIC: u16 = 0xeb9f;
const VERSION: u8 = 1;
const HEADER_BYTES: u32 = 24;

const INT: u32 = 1;
const POINTER: u32 = 2;
const ARRAY: u32 = 3;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const ENUM: u32 = 6;
const FORWARD: u32 = 7;
const TYPEDEF: u32 = 8;
const VOLATILE: u32 = 9;
const CONST: u32 = 10;
const RESTRICT: u32 = 11;
const FUNCTION: u32 = 12;
const PROTOTYPE: u32 = 13;
const VARIABLE: u32 = 14;
const SECTION: u32 = 15;
const FLOAT: u32 = 16;
const DECLARATION_TAG: u32 = 17;
const TYPE_TAG: u32 = 18;
const WIDE_ENUM: u32 = 19;

type Word = [u8; 4];

/// A name, a kind with a count, a size or a type, and then what the kind adds.
#[derive(Clone, Copy)]
struct Type<'btf>(&'btf [Word]);

impl Type<'_> {
    fn word(self, at: usize) -> u32 {
        u32::from_ne_bytes(self.0[at])
    }

    fn kind(self) -> u32 {
        self.word(1) >> 24 & 0x7f
    }

    /// In words. `None` for a kind that is newer than this code.
    fn length(self) -> Option<usize> {
        let count = self.word(1) as usize & 0xff_ffff;
        Some(match self.kind() {
            POINTER | FORWARD | TYPEDEF | VOLATILE | CONST | RESTRICT | FUNCTION | FLOAT
            | TYPE_TAG => 3,
            INT | VARIABLE | DECLARATION_TAG => 4,
            ARRAY => 6,
            ENUM | PROTOTYPE => 3 + 2 * count,
            STRUCT | UNION | SECTION | WIDE_ENUM => 3 + 3 * count,
            _ => return None,
        })
    }

    fn is_name(self, at: usize) -> bool {
        match self.kind() {
            STRUCT | UNION | WIDE_ENUM => at.is_multiple_of(3),
            ENUM => at == 0 || at >= 3 && at % 2 == 1,
            _ => at == 0,
        }
    }

    fn is_reference(self, at: usize) -> bool {
        match self.kind() {
            STRUCT | UNION => at > 3 && at % 3 == 1,
            ARRAY => at == 3 || at == 4,
            TYPEDEF | VOLATILE | CONST | RESTRICT | TYPE_TAG => at == 2,
            _ => false,
        }
    }
}

struct Types<'btf> {
    words: &'btf [Word],
    /// Where each begins among the words, and last their end. Numbers start at 1, since 0 is `void`.
    starts: Vec<u32>,
    names: &'btf [u8],
}

impl<'btf> Types<'btf> {
    fn parse(bytes: &'btf [u8]) -> Option<Self> {
        let header = bytes.strip_prefix(&start()[..3]).and(bytes.as_chunks::<4>().0.get(..6))?;
        let field = |at: usize| u32::from_ne_bytes(header[at]) as usize;
        let section = |at| bytes.get(field(1) + field(at)..)?.get(..field(at + 1));
        let words = section(2)?.as_chunks().0;
        let (mut starts, mut at) = (Vec::with_capacity(words.len() / 3 + 1), 0);
        while at != words.len() {
            starts.push(at as u32);
            at += Type(words.get(at..at + 3)?).length()?;
        }
        starts.push(at as u32);
        Some(Self { words, starts, names: section(4)? })
    }

    fn get(&self, number: u32) -> Option<Type<'btf>> {
        let (start, end) =
            (self.starts.get(number as usize - 1)?, self.starts.get(number as usize)?);
        Some(Type(&self.words[*start as usize..*end as usize]))
    }

    fn name(&self, offset: u32) -> Option<&'btf [u8]> {
        self.names.get(offset as usize..)?.split(|byte| *byte == 0).next()
    }

    /// Those that a relocation can start from, with their numbers.
    fn roots(&self) -> impl Iterator<Item = (u32, &'btf [u8])> {
        let is_root = |it: &Type| matches!(it.kind(), STRUCT | UNION | ENUM | WIDE_ENUM | TYPEDEF);
        let all = (1..).map_while(|number| Some((number, self.get(number)?)));
        let roots = all.filter(move |(_, it)| is_root(it) && it.word(0) != 0);
        roots.filter_map(|(number, it)| Some((number, self.name(it.word(0))?)))
    }
}

fn start() -> Word {
    let [first, second] = MAGIC.to_ne_bytes();
    [first, second, VERSION, 0]
}

/// The kernel's namesakes of the probes' types, with all that they hold. Pointers lead to `void`,
/// since no relocation follows one.
pub fn excerpt(kernel: &[u8], probes: &[u8]) -> Option<Vec<u8>> {
    let (kernel, probes) = (Types::parse(kernel)?, Types::parse(probes)?);
    let wanted: FxHashSet<&[u8]> = probes.roots().map(|(_, name)| name).collect();
    let roots = kernel.roots().filter(|(_, name)| wanted.contains(name));
    let mut kept: Vec<u32> = roots.map(|(number, _)| number).collect();
    let mut numbers: FxHashMap<u32, u32> = kept.iter().copied().zip(1..).chain([(0, 0)]).collect();
    let (mut words, mut names, mut done) = (Vec::new(), vec![0], 0);
    while let Some(number) = kept.get(done) {
        let original = kernel.get(*number)?;
        done += 1;
        for at in 0..original.0.len() {
            words.push(match original.word(at) {
                _ if original.kind() == POINTER && at == 2 => 0,
                offset if original.is_name(at) && offset != 0 => {
                    let place = names.len() as u32;
                    names.extend(kernel.name(offset)?.iter().chain(&[0]));
                    place
                }
                held if original.is_reference(at) => *numbers.entry(held).or_insert_with(|| {
                    kept.push(held);
                    kept.len() as u32
                }),
                other => other,
            });
        }
    }
    let size = 4 * words.len() as u32;
    let header = [HEADER_BYTES, 0, size, size, names.len() as u32];
    let words = header.into_iter().chain(words).flat_map(u32::to_ne_bytes);
    Some(start().into_iter().chain(words).chain(names).collect())
}

#[cfg(test)]
mod tests {
    use libbpf_rs::btf::types::{Composite, Struct};
    use libbpf_rs::btf::{Btf, BtfType, HasSize};

    use super::super::{KERNEL_TYPES, probes};
    use super::*;

    /// As libbpf reads it, down to each field's place.
    fn layout(btf: &Btf, of: BtfType) -> String {
        let of = of.skip_mods_and_typedefs();
        let Ok(composite) = Composite::try_from(of) else {
            return format!("{:?} {:?}", of.kind(), of.name());
        };
        let members = composite.iter().map(|member| {
            let inner = layout(btf, btf.type_by_id(member.ty).unwrap());
            format!("{:?} {:?} {inner}", member.name, member.attr)
        });
        format!("{} [{}]", composite.size(), members.collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn it_lays_out_the_types_of_the_probes_as_this_kernel_does() {
        let Ok(kernel) = std::fs::read(KERNEL_TYPES) else {
            assert!(std::env::var_os("CI").is_none(), "this kernel has no {KERNEL_TYPES}");
            return eprintln!("NOT RUN: this kernel has no {KERNEL_TYPES}");
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, excerpt(&kernel, &probes::own_types().unwrap()).unwrap()).unwrap();
        let [whole, small] =
            [KERNEL_TYPES.as_ref(), file.path()].map(|it| Btf::from_path(it).unwrap());
        assert!(small.len() * 20 < whole.len());
        for name in ["task_struct", "file", "dentry", "mount", "sock_common", "pt_regs"] {
            let [expected, found] = [&whole, &small].map(|btf| {
                let mut structs = btf.type_by_kind::<Struct>();
                layout(btf, *structs.find(|it| it.name().is_some_and(|it| it == name)).unwrap())
            });
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn there_is_none_of_types_that_are_cut_short_or_of_an_unknown_kind() {
        let own = probes::own_types().unwrap();
        assert!(excerpt(&own, &own).is_some());
        assert!((0..own.len()).step_by(97).all(|length| excerpt(&own[..length], &own).is_none()));
        let (mut newer, header) = (own.clone(), u32::from_ne_bytes(own.as_chunks().0[1]) as usize);
        newer[header + 4..][..4].copy_from_slice(&((WIDE_ENUM + 1) << 24).to_ne_bytes());
        assert_eq!(excerpt(&newer, &own), None);
    }
}
