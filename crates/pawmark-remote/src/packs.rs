//! Pulls and pushes records. Each pack is named by its content, so writers need no lock.

use object_store::PutMode;
use pawmark_store::pack::Pack;
use pawmark_store::{Mark, Store};

use crate::name::{Kind, Name};
use crate::{Bucket, Error};

const FOLDER: &str = "packs";

/// A fresh machine reads every pack, so they are merged once there are more than this.
const LOOSE_PACKS: usize = 32;

/// So many packs are in memory at once.
const BATCH: usize = 64;

pub struct Exchange<'run> {
    pub bucket: Bucket,
    pub store: &'run mut Store,
}

#[derive(Debug, Default)]
pub struct Pulled {
    pub packs: usize,
    pub records: usize,
    /// By name, the newest first.
    pub unread: Vec<(String, Error)>,
    listed: Vec<Name>,
}

#[derive(Debug, Default)]
pub struct Pushed {
    pub records: usize,
    pub bytes: usize,
}

fn key(name: impl std::fmt::Display) -> String {
    format!("{FOLDER}/{name}")
}

pub fn count_packs(bucket: &Bucket) -> Result<usize, Error> {
    Ok(bucket.list(FOLDER)?.iter().filter_map(|it| Name::parse(&it.name)).count())
}

impl Exchange<'_> {
    pub fn pull(&mut self) -> Result<Pulled, Error> {
        let first = self.pull_listed()?;
        if !first.unread.iter().any(|(_, error)| matches!(error, Error::Missing)) {
            return Ok(first);
        }
        // Someone has merged packs since they were listed.
        let again = self.pull_listed()?;
        Ok(Pulled {
            packs: first.packs + again.packs,
            records: first.records + again.records,
            ..again
        })
    }

    /// The newest first.
    fn list(&mut self) -> Result<Vec<Name>, Error> {
        let (store, remote) = (&self.store, self.bucket.id);
        let known = store.known_packs(remote)?;
        let mut listed: Vec<Name> =
            self.bucket.list(FOLDER)?.iter().filter_map(|it| Name::parse(&it.name)).collect();
        listed.sort_by(|a, b| b.cmp(a));
        let gone = &known - &listed.iter().map(Name::to_string).collect();
        // It may have been emptied, and then lacks what was pushed before.
        if !gone.is_empty() && listed.iter().all(|name| name.kind != Kind::Merged) {
            store.set_mark(remote, Mark::default())?;
        }
        gone.iter().try_for_each(|name| store.forget_pack(remote, name))?;
        Ok(listed)
    }

    fn pull_listed(&mut self) -> Result<Pulled, Error> {
        let (listed, remote) = (self.list()?, self.bucket.id);
        let known = self.store.known_packs(remote)?;
        let new: Vec<&Name> = listed.iter().filter(|it| !known.contains(&it.to_string())).collect();
        let (mut pulled, mut horizon) = (Pulled::default(), None);
        for names in new.chunks(BATCH) {
            let reads = self.bucket.read(&names.iter().map(key).collect::<Vec<_>>());
            let checked = names.iter().zip(reads).map(|(name, read)| {
                (
                    *name,
                    read.and_then(|it| if name.fits(&it) { Ok(it) } else { Err(Error::Corrupt) }),
                )
            });
            // A merged pack holds passes that are older than the packs after it.
            let mut checked: Vec<_> = checked.collect();
            checked.sort_by_key(|(_, read)| read.is_ok());
            for (name, read) in checked {
                match read.and_then(|bytes| Ok(Pack::decode(&bytes)?)) {
                    Ok(pack) => {
                        let merged = self.store.merge(&pack, horizon)?;
                        if merged.withheld == 0 {
                            self.store.remember_pack(remote, &name.to_string())?;
                        }
                        pulled.packs += 1;
                        pulled.records += merged.added;
                    }
                    Err(error) => {
                        horizon = horizon.max((name.kind != Kind::Passes).then_some(name.time));
                        pulled.unread.push((name.to_string(), error));
                    }
                }
            }
        }
        Ok(Pulled { listed, ..pulled })
    }

    /// Notices if the remote has lost what was pushed, as a pull does.
    pub fn look(&mut self) -> Result<(), Error> {
        self.list().map(drop)
    }

    /// Sends what was recorded here and has not been sent.
    pub fn push(&mut self) -> Result<Pushed, Error> {
        let (pack, mark) = self.store.pack_own(self.store.mark(self.bucket.id)?)?;
        let kind = if pack.has_only_passes() { Kind::Passes } else { Kind::Failures };
        let (_, pushed) = self.send(&pack, kind)?;
        self.store.set_mark(self.bucket.id, mark)?;
        Ok(pushed)
    }

    fn send(&mut self, pack: &Pack, kind: Kind) -> Result<(Option<Name>, Pushed), Error> {
        let Some(time) = pack.time() else { return Ok(Default::default()) };
        let bytes = pack.encode()?;
        let name = Name::new(time, kind, &bytes);
        let pushed = Pushed { records: pack.tests.len() + pack.commands.len(), bytes: bytes.len() };
        self.bucket.renew();
        self.bucket.write(&key(&name), bytes, PutMode::Overwrite)?;
        self.store.remember_pack(self.bucket.id, &name.to_string())?;
        Ok((Some(name), pushed))
    }

    /// Replaces the packs by one, if many have come since that was last done. Returns how many went.
    pub fn merge_if_due(&mut self) -> Result<usize, Error> {
        let is_due = |names: &[Name]| {
            names.iter().take_while(|name| name.kind != Kind::Merged).count() > LOOSE_PACKS
        };
        let known = self.store.known_packs(self.bucket.id)?;
        let mut known: Vec<Name> = known.iter().filter_map(|name| Name::parse(name)).collect();
        known.sort_by(|a, b| b.cmp(a));
        if !is_due(&known) {
            return Ok(0);
        }
        self.bucket.renew();
        let pulled = self.pull()?;
        if is_due(&pulled.listed) { self.replace(pulled) } else { Ok(0) }
    }

    pub fn merge(&mut self) -> Result<usize, Error> {
        let pulled = self.pull()?;
        self.replace(pulled)
    }

    /// The new pack is there before the old ones go, and those that came meanwhile stay. Corrupt ones
    /// go too, with the passes that they may have overruled.
    fn replace(&mut self, pulled: Pulled) -> Result<usize, Error> {
        if let Some((_, error)) =
            pulled.unread.into_iter().find(|it| !matches!(it.1, Error::Corrupt))
        {
            return Err(error);
        }
        let (pack, mark) = self.store.pack_all()?;
        let (own, _) = self.send(&pack, Kind::Merged)?;
        self.store.set_mark(self.bucket.id, mark)?;
        let others = pulled.listed.iter().filter(|name| Some(*name) != own.as_ref());
        let others: Vec<String> = others.map(key).collect();
        self.bucket.delete(&others)?;
        Ok(others.len())
    }
}
