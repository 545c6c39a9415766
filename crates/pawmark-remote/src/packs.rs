//! Pushes and merges records. Each pack is named by its content, so writers need no lock.

use object_store::PutMode;
use pawmark_store::Store;
use pawmark_store::pack::Pack;

use crate::bucket::MAX_OBJECT_BYTES;
use crate::name::{FOLDER, Kind, Name};
use crate::pulling::{self, Pulled};
use crate::{Bucket, Error};

/// A fresh machine reads every pack, so they are merged once there are more than this.
const LOOSE_PACKS: usize = 32;

pub struct Exchange<'run> {
    pub bucket: Bucket,
    pub store: &'run mut Store,
}

#[derive(Debug, Default)]
pub struct Pushed {
    pub records: usize,
    pub bytes: usize,
}

pub fn count_packs(bucket: &Bucket) -> Result<usize, Error> {
    Ok(bucket.list(FOLDER)?.iter().filter_map(|it| Name::parse(&it.name)).count())
}

impl Exchange<'_> {
    pub fn pull(&mut self) -> Result<Pulled, Error> {
        pulling::pull(&self.bucket, self.store)
    }

    /// Notices if the remote has lost what was pushed, as a pull does.
    pub fn look(&mut self) -> Result<(), Error> {
        pulling::list(&self.bucket, self.store).map(drop)
    }

    /// Sends what was recorded here and has not been sent.
    pub fn push(&mut self) -> Result<Pushed, Error> {
        let (pack, mark) = self.store.pack_own(self.store.mark(self.bucket.id)?)?;
        let mut pushed = Pushed { records: pack.tests.len() + pack.commands.len(), bytes: 0 };
        if pushed.records > 0 {
            let kind = if pack.has_only_passes() { Kind::Passes } else { Kind::Failures };
            let (name, bytes) = self.send(&pack, kind)?;
            self.store.remember_pack(self.bucket.id, &name.to_string())?;
            pushed.bytes = bytes;
        }
        self.store.set_mark(self.bucket.id, mark)?;
        Ok(pushed)
    }

    /// Also returns its size.
    fn send(&mut self, pack: &Pack, kind: Kind) -> Result<(Name, usize), Error> {
        let bytes = pack.encode()?;
        let (name, size) = (Name::new(pack.time().unwrap_or_default(), kind, &bytes), bytes.len());
        self.bucket.renew();
        self.bucket.write(&name.key(), bytes, PutMode::Overwrite)?;
        Ok((name, size))
    }

    /// Replaces the packs by one, if many have come since that was last done. Returns how many went.
    pub fn merge_if_due(&mut self) -> Result<usize, Error> {
        let is_due = |names: &[Name]| {
            names.iter().take_while(|name| name.kind != Kind::Merged).count() > LOOSE_PACKS
        };
        let known = self.store.known_packs(self.bucket.id)?;
        let mut known: Vec<Name> = known.iter().filter_map(|name| Name::parse(name)).collect();
        known.sort_by(|a, b| b.cmp(a));
        self.bucket.renew();
        if is_due(&known) && is_due(&pulling::list(&self.bucket, self.store)?) {
            self.merge()
        } else {
            Ok(0)
        }
    }

    /// The new pack is there before the old ones go, and those that came meanwhile stay. Corrupt ones
    /// go too, with the passes that they may have overruled.
    pub fn merge(&mut self) -> Result<usize, Error> {
        // The project's own store may have been trimmed, or hold what other remotes gave.
        let mut whole = Store::temporary()?;
        let Pulled { unread, listed, .. } = pulling::pull(&self.bucket, &mut whole)?;
        if let Some((_, error)) = unread.into_iter().find(|it| !matches!(it.1, Error::Corrupt)) {
            return Err(error);
        }
        if listed.is_empty() {
            return Ok(0);
        }
        if whole.bytes()? > MAX_OBJECT_BYTES {
            whole.trim_to(MAX_OBJECT_BYTES)?;
        }
        // Even an empty one tells others that the remote was not lost, so they do not push again.
        let (merged, _) = self.send(&whole.pack_all()?.0, Kind::Merged)?;
        let others: Vec<String> =
            listed.iter().filter(|it| **it != merged).map(Name::key).collect();
        self.bucket.delete(&others)?;
        Ok(others.len())
    }
}
