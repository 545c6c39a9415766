//! The collector's records. They have a file of their own, since unlike footprints they hold what
//! people typed and what took them hours, and so are never set aside.

use std::path::Path;

use pawmark_core::digest::Digest;
use rusqlite::{Connection, params};

use crate::{Error, PATIENCE, schema};

/// Step N leads from format N to format N + 1. A released step never changes.
const MIGRATIONS: &[&str] = &["
    -- A body is JSON, and its hash shows damage.
    CREATE TABLE documents (
        kind TEXT NOT NULL, id TEXT NOT NULL, hash BLOB NOT NULL, body BLOB NOT NULL,
        PRIMARY KEY (kind, id));
"];

pub struct Documents(Connection);

impl Documents {
    pub const FILE_NAME: &str = "services.db";

    pub fn open(folder: &Path) -> Result<Self, Error> {
        let mut connection = Connection::open(folder.join(Self::FILE_NAME))?;
        connection.busy_timeout(PATIENCE)?;
        schema::migrate(&mut connection, MIGRATIONS)?;
        connection.pragma_update(None, "synchronous", "NORMAL")?;
        Ok(Self(connection))
    }

    /// Each with its id.
    pub fn all(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, Error> {
        self.select(kind, None)
    }

    pub fn one(&self, kind: &str, id: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.select(kind, Some(id))?.pop().map(|(_, body)| body))
    }

    pub fn delete_all(&self, kind: &str) -> Result<(), Error> {
        Ok(self.0.execute("DELETE FROM documents WHERE kind = ?", [kind]).map(drop)?)
    }

    fn select(&self, kind: &str, id: Option<&str>) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let mut query = self.0.prepare(
            "SELECT id, hash, body FROM documents WHERE kind = ?1 AND id = coalesce(?2, id)",
        )?;
        let rows = query
            .query_map(params![kind, id], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let checked = |row: rusqlite::Result<(String, [u8; 16], Vec<u8>)>| {
            let (id, hash, body) = row?;
            if Digest::of(&body).0 == hash { Ok((id, body)) } else { Err(Error::Damaged) }
        };
        rows.map(checked).collect()
    }

    /// All or none. Each has a kind, an id, and a body unless it is to be deleted.
    pub fn save(&mut self, documents: &[(&str, String, Option<Vec<u8>>)]) -> Result<(), Error> {
        let db = self.0.transaction()?;
        for (kind, id, body) in documents {
            match body {
                Some(body) => db.execute(
                    "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)",
                    params![kind, id, Digest::of(body).0, body],
                )?,
                None => db.execute(
                    "DELETE FROM documents WHERE kind = ? AND id = ?",
                    params![kind, id],
                )?,
            };
        }
        Ok(db.commit()?)
    }
}
