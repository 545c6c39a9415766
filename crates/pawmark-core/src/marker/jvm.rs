//! The messages that only a JVM's agent sends.

use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProbedClass {
    /// The number of its first probe.
    pub first: u32,
    pub name: String,
    /// The folder or the jar that it was loaded from.
    pub location: Vec<u8>,
    pub methods: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JvmMarker {
    Started,
    Launched,
    Class(ProbedClass),
    Unzips(Vec<u8>),
    Entry { name: String, is_read: bool },
    Hits { keeper: Option<u32>, probes: Vec<u32> },
    Contended(Vec<u32>),
    Property(String),
}

/// Far above what any JVM uses, and far enough below the end of the type to count on from.
const MAX_PROBE: u32 = 1 << 30;

impl JvmMarker {
    pub(super) fn parse(verb: &[u8], fields: &mut dyn Iterator<Item = Vec<u8>>) -> Option<Self> {
        let string = |field: Vec<u8>| text::from_bytes(&field);
        let number =
            |field: Vec<u8>| str::from_utf8(&field).ok()?.parse().ok().filter(|it| *it < MAX_PROBE);
        Some(match verb {
            b"jvm" => Self::Started,
            b"launched" => Self::Launched,
            b"class" => Self::Class(ProbedClass {
                first: number(fields.next()?)?,
                name: string(fields.next()?),
                location: fields.next()?,
                methods: fields.map(string).collect(),
            }),
            b"unzips" => Self::Unzips(fields.next()?),
            b"sought" | b"inflated" => {
                Self::Entry { name: string(fields.next()?), is_read: verb == b"inflated" }
            }
            b"hits" | b"kept" => Self::Hits {
                keeper: if verb == b"kept" { Some(number(fields.next()?)?) } else { None },
                probes: fields.map(number).collect::<Option<_>>()?,
            },
            b"contended" => Self::Contended(fields.map(number).collect::<Option<_>>()?),
            b"property" => Self::Property(string(fields.next()?)),
            _ => return None,
        })
    }
}
