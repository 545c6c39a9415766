//! Reads rows on demand, and checks each against its hash.

use pawmark_core::digest::Digest;
use pawmark_core::footprint::{
    Archive, CommandRecord, Discovery, DiscoveryId, Footprint, InputId, Scope, ScopeId,
};
use pawmark_core::input::Input;
use rusqlite::{Connection, Params, Row};
use serde::de::DeserializeOwned;

use crate::{Error, Origin, Store};

/// Runs a query whose columns are a hash and a body.
pub fn bodies<T: DeserializeOwned>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
) -> Result<Vec<T>, Error> {
    let mut statement = connection.prepare_cached(query)?;
    let mut rows = statement.query(parameters)?;
    let mut found = Vec::new();
    while let Some(row) = rows.next()? {
        found.push(body(row)?);
    }
    Ok(found)
}

pub fn body<T: DeserializeOwned>(row: &Row) -> Result<T, Error> {
    let body = row.get_ref(1)?.as_blob().map_err(|_| Error::Damaged)?;
    if Digest::of(body) != Digest(row.get(0)?) {
        return Err(Error::Damaged);
    }
    postcard::from_bytes(body).map_err(|_| Error::Damaged)
}

/// Reads a row whose columns are a footprint's hash, body and conduct.
pub fn with_conduct(row: &Row) -> Result<Footprint, Error> {
    let conduct = row.get_ref(2)?.as_blob().ok().and_then(|it| postcard::from_bytes(it).ok());
    Ok(Footprint { conduct: conduct.unwrap_or_default(), ..body(row)? })
}

impl Store {
    fn read<T: DeserializeOwned>(&self, query: &str, parameters: impl Params) -> Option<Vec<T>> {
        let result = bodies(&self.connection, query, parameters);
        if matches!(result, Err(Error::Damaged)) {
            self.is_damaged.set(true);
        }
        result.ok()
    }

    /// Runs reads against one state of the store, which is also much faster. It blocks no writer.
    pub fn consistently<T>(&self, reads: impl FnOnce() -> T) -> T {
        let _transaction = self.connection.unchecked_transaction();
        reads()
    }

    /// A test's footprints with their conduct, newest first.
    pub fn history(&self, test: &str) -> Option<Vec<Footprint>> {
        let query =
            "SELECT hash, body, conduct FROM footprints WHERE test = ? ORDER BY time DESC, id DESC";
        let mut statement = self.connection.prepare_cached(query).ok()?;
        statement.query_and_then([test], with_conduct).ok()?.map(Result::ok).collect()
    }

    /// The runs of one command, newest first.
    pub fn command_records(&self, launch: Digest) -> Option<Vec<CommandRecord>> {
        let query = "SELECT hash, body FROM commands WHERE launch = ? ORDER BY time DESC, id DESC";
        self.read(query, [launch.0])
    }

    /// The latest run of each command: those of this machine first, and of these the newest.
    pub fn commands(&self) -> Option<Vec<CommandRecord>> {
        self.read(
            "SELECT hash, body FROM (
                 SELECT *, row_number() OVER (
                     PARTITION BY launch ORDER BY origin = ?1, time DESC, id DESC) AS age
                 FROM commands)
             WHERE age = 1 ORDER BY origin = ?1, time DESC, id DESC",
            [Origin::Pulled as u8],
        )
    }

    /// Checks the whole file first.
    pub fn count_tests(&self) -> Result<usize, Error> {
        let verdict: String =
            self.connection.query_row("PRAGMA quick_check", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Error::Damaged);
        }
        let query = "SELECT count(DISTINCT test) FROM footprints";
        Ok(self.connection.query_row(query, [], |row| row.get::<_, i64>(0))? as usize)
    }

    pub fn test_names(&self) -> Option<Vec<String>> {
        let mut statement = self.connection.prepare("SELECT DISTINCT test FROM footprints").ok()?;
        statement.query_map([], |row| row.get(0)).ok()?.map(Result::ok).collect()
    }

    /// Those of all footprints.
    pub fn inputs(&self) -> Option<Vec<Input>> {
        self.read("SELECT hash, body FROM inputs", [])
    }

    pub fn discovery(&self, id: DiscoveryId) -> Option<Discovery> {
        self.read("SELECT hash, body FROM discoveries WHERE id = ?", [id.0 as i64])?.pop()
    }
}

impl Archive for Store {
    fn footprints(&self, test: &str) -> Option<Vec<Footprint>> {
        let query = "SELECT hash, body FROM footprints WHERE test = ? ORDER BY time DESC, id DESC";
        self.read(query, [test])
    }

    fn scope(&self, id: ScopeId) -> Option<Scope> {
        self.read("SELECT hash, body FROM scopes WHERE id = ?", [id.0 as i64])?.pop()
    }

    fn input(&self, id: InputId) -> Option<Input> {
        self.read("SELECT hash, body FROM inputs WHERE id = ?", [id.0 as i64])?.pop()
    }
}
