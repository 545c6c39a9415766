//! What the store has exchanged with each remote. Losing it only costs traffic.

use pawmark_core::digest::Digest;
use rusqlite::{OptionalExtension, params};
use rustc_hash::FxHashSet;

use crate::{Error, Store};

/// The last rows that were pushed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    pub(crate) footprint: i64,
    pub(crate) command: i64,
}

impl Store {
    /// The packs of a remote whose records are here.
    pub fn known_packs(&self, remote: Digest) -> Result<FxHashSet<String>, Error> {
        let mut query = self.connection.prepare("SELECT name FROM packs WHERE remote = ?")?;
        Ok(query.query_map([remote.0], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn remember_pack(&self, remote: Digest, name: &str) -> Result<(), Error> {
        let query = "INSERT OR IGNORE INTO packs VALUES (?, ?)";
        Ok(self.connection.execute(query, params![remote.0, name]).map(drop)?)
    }

    pub fn forget_pack(&self, remote: Digest, name: &str) -> Result<(), Error> {
        let query = "DELETE FROM packs WHERE remote = ? AND name = ?";
        Ok(self.connection.execute(query, params![remote.0, name]).map(drop)?)
    }

    pub fn mark(&self, remote: Digest) -> Result<Mark, Error> {
        let query = "SELECT footprint, command FROM marks WHERE remote = ?";
        let mark = |row: &rusqlite::Row| Ok(Mark { footprint: row.get(0)?, command: row.get(1)? });
        Ok(self.connection.query_row(query, [remote.0], mark).optional()?.unwrap_or_default())
    }

    pub fn set_mark(&self, remote: Digest, Mark { footprint, command }: Mark) -> Result<(), Error> {
        let query = "INSERT OR REPLACE INTO marks VALUES (?, ?, ?)";
        Ok(self.connection.execute(query, params![remote.0, footprint, command]).map(drop)?)
    }
}
