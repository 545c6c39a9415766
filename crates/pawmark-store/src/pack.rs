//! Records in a form that holds outside their store. `docs/sharing.md` describes the format.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use pawmark_core::footprint::{CommandRecord, Conduct, Discovery, Footprint, Outcome, Scope};
use pawmark_core::input::Input;
use serde::{Deserialize, Serialize};

pub const MAX_UNPACKED_BYTES: u64 = 512 << 20;

/// Leaves the store's clock room to count on.
const LATEST_TIME: i64 = i64::MAX - (1 << 48);

/// Ids are positions in its own lists. This type is stored: change nothing in it.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pack {
    pub inputs: Vec<Input>,
    /// Each comes after those that it rests on.
    pub scopes: Vec<Scope>,
    pub discoveries: Vec<Discovery>,
    /// The oldest first.
    pub tests: Vec<TestRun>,
    pub commands: Vec<(i64, CommandRecord)>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    pub name: String,
    pub time: i64,
    pub footprint: Footprint,
    pub conduct: Conduct,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it unpacks to more than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)]
    TooLarge,
    #[error("it is in a form that this Pawmark does not know")]
    Unknown,
}

impl Pack {
    fn runs(&self) -> impl Iterator<Item = (i64, &Footprint)> {
        let commands = self.commands.iter().map(|(time, record)| (*time, &record.footprint));
        self.tests.iter().map(|run| (run.time, &run.footprint)).chain(commands)
    }

    /// The time of its newest record. `None` if it has none.
    pub fn time(&self) -> Option<i64> {
        self.runs().map(|(time, _)| time).max()
    }

    pub fn has_only_passes(&self) -> bool {
        self.runs().all(|(_, footprint)| footprint.outcome == Outcome::Passed)
    }

    pub fn encode(&self) -> Result<Vec<u8>, Refusal> {
        let plain = postcard::to_stdvec(self).expect("stored types have a known size");
        if plain.len() as u64 > MAX_UNPACKED_BYTES {
            return Err(Refusal::TooLarge);
        }
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
        Ok(encoder.write_all(&plain).and_then(|()| encoder.finish()).expect("memory takes all"))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Refusal> {
        let mut plain = Vec::new();
        match ZlibDecoder::new(bytes).take(MAX_UNPACKED_BYTES + 1).read_to_end(&mut plain) {
            Ok(size) if size as u64 > MAX_UNPACKED_BYTES => Err(Refusal::TooLarge),
            Ok(_) => Self::parse(&plain),
            Err(_) => Err(Refusal::Unknown),
        }
    }

    /// Reads what is left after unpacking.
    pub fn parse(plain: &[u8]) -> Result<Self, Refusal> {
        match postcard::take_from_bytes::<Self>(plain) {
            Ok((pack, [])) if pack.is_sound() => Ok(pack),
            _ => Err(Refusal::Unknown),
        }
    }

    fn is_sound(&self) -> bool {
        let holds = |count: usize, id: u64| id < count as u64;
        let mut discoveries = self.commands.iter().flat_map(|(_, record)| &record.discoveries);
        self.scopes.iter().enumerate().all(|(position, scope)| {
            scope.inputs.iter().all(|id| holds(self.inputs.len(), id.0))
                && scope.rests_on.iter().all(|id| holds(position, id.0))
        }) && self.runs().all(|(time, footprint)| {
            (0..LATEST_TIME).contains(&time) && holds(self.scopes.len(), footprint.scope.0)
        }) && discoveries.all(|id| holds(self.discoveries.len(), id.0))
    }
}
