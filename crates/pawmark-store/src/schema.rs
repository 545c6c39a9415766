//! The tables, and the steps from each format to the next.

use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

use crate::Error;

/// Step N leads from format N to format N + 1. A released step never changes.
const MIGRATIONS: &[&str] = &[
    "
    -- A body is postcard, and its hash both names it and shows damage.
    -- Ids are never reused, so a stale reference finds nothing.
    CREATE TABLE inputs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE TABLE scopes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE TABLE discoveries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE, body BLOB NOT NULL);
    CREATE TABLE footprints (
        id INTEGER PRIMARY KEY AUTOINCREMENT, test TEXT NOT NULL, launch BLOB NOT NULL,
        time INTEGER NOT NULL, hash BLOB NOT NULL, body BLOB NOT NULL);
    CREATE INDEX footprints_by_test ON footprints (test, launch);
    CREATE TABLE commands (
        id INTEGER PRIMARY KEY AUTOINCREMENT, launch BLOB NOT NULL,
        time INTEGER NOT NULL, hash BLOB NOT NULL, body BLOB NOT NULL);
    CREATE INDEX commands_by_launch ON commands (launch);
    CREATE TABLE upkeep (dropped INTEGER NOT NULL);
    INSERT INTO upkeep VALUES (0);
",
    "
    -- It decides nothing, and so has no hash. Null for the default.
    ALTER TABLE footprints ADD COLUMN conduct BLOB;
",
    "
    -- Records of other machines arrive in any order, so time ranks them, and no longer the id.
    UPDATE footprints SET time = latest FROM (
        SELECT id AS own, max(time) OVER (ORDER BY id) AS latest FROM footprints) WHERE id = own;
    UPDATE commands SET time = latest FROM (
        SELECT id AS own, max(time) OVER (ORDER BY id) AS latest FROM commands) WHERE id = own;
    ALTER TABLE upkeep ADD COLUMN clock INTEGER NOT NULL DEFAULT 0;
    UPDATE upkeep SET clock = (SELECT coalesce(max(time), 0) FROM commands);
    ALTER TABLE footprints ADD COLUMN origin INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE commands ADD COLUMN origin INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE packs (remote BLOB NOT NULL, name TEXT NOT NULL, PRIMARY KEY (remote, name));
    CREATE TABLE marks (remote BLOB PRIMARY KEY, footprint INTEGER NOT NULL, command INTEGER NOT NULL);
",
];

pub const FORMAT_VERSION: u32 = MIGRATIONS.len() as u32;

/// Holds most stores whole, so that a save writes each page once.
const CACHE_KIBIBYTES: i64 = 16 << 10;

pub fn connect(path: &Path, patience: Duration) -> Result<Connection, Error> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(patience)?;
    // Otherwise SQLite plans a query anew for each value that is bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    migrate(&mut connection, MIGRATIONS)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "cache_size", -CACHE_KIBIBYTES)?;
    Ok(connection)
}

pub fn migrate(connection: &mut Connection, steps: &[&str]) -> Result<(), Error> {
    let pending = |connection: &Connection| {
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        steps.get(version as usize..).ok_or(Error::Newer(version, steps.len()))
    };
    if pending(connection)?.is_empty() {
        return Ok(());
    }
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another run may have got there first.
    for step in pending(&transaction)? {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", steps.len() as u32)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";

    fn rows(connection: &Connection) -> Vec<i64> {
        let mut query = connection.prepare("SELECT a FROM t").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    #[test]
    fn each_step_runs_once() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, &[FIRST]).unwrap();
        for _ in 0..2 {
            migrate(&mut connection, &[FIRST, "INSERT INTO t VALUES (2)"]).unwrap();
        }
        assert_eq!(rows(&connection), [1, 2]);
        assert!(matches!(migrate(&mut connection, &[FIRST]), Err(Error::Newer(2, 1))));
    }

    #[test]
    fn a_failed_step_leaves_the_old_format_whole() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, &[FIRST]).unwrap();
        assert!(migrate(&mut connection, &[FIRST, "DELETE FROM t", "nonsense"]).is_err());
        migrate(&mut connection, &[FIRST]).unwrap();
        assert_eq!(rows(&connection), [1]);
    }
}
