//! Footprints in SQLite. `docs/architecture.md` describes the format.

mod documents;
mod merging;
pub mod pack;
mod packing;
mod read;
mod remotes;
mod schema;
mod upkeep;
mod write;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use rusqlite::{Connection, ErrorCode};

pub use self::documents::Documents;
pub use self::merging::Merged;
pub use self::remotes::Mark;
pub use self::schema::FORMAT_VERSION;
pub use self::upkeep::Trimmed;
pub use self::write::Command;

const FILE_NAME: &str = "records.db";

/// Writers hold the lock only while they save a finished run.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the records have format {0}, and this Pawmark reads up to format {1}; \
         upgrade Pawmark to use them"
    )]
    Newer(u32, usize),
    #[error("the records are damaged")]
    Damaged,
    #[error(transparent)]
    Database(rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        // A missing table is a plain error, and a value of the wrong type is no SQLite error at all.
        match error.sqlite_error_code() {
            Some(
                ErrorCode::DatabaseCorrupt
                | ErrorCode::NotADatabase
                | ErrorCode::ConstraintViolation
                | ErrorCode::Unknown,
            )
            | None => Error::Damaged,
            _ => Error::Database(error),
        }
    }
}

/// Where a record was made. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Own = 0,
    Pulled = 1,
    /// Here, in a run that may not push. No later run pushes it either.
    Private = 2,
}

pub struct Store {
    connection: Connection,
    is_damaged: Cell<bool>,
}

impl Store {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE_NAME).exists()
    }

    /// Creates the store or brings it up to date. A newer one is not written to.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        fs::create_dir_all(folder)?;
        let began = Instant::now();
        let connection = loop {
            // SQLite does not wait when two runs both switch a new file to its write-ahead log.
            match schema::connect(&folder.join(FILE_NAME), PATIENCE) {
                Err(Error::Database(error))
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && began.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(5));
                }
                result => break result?,
            }
        };
        let ignore_file = folder.join(".gitignore");
        if !ignore_file.exists() {
            fs::write(ignore_file, "*\n")?;
        }
        Ok(Self { connection, is_damaged: Cell::new(false) })
    }

    /// An empty store that is gone once it is dropped.
    pub fn temporary() -> Result<Self, Error> {
        // SQLite takes an empty name for that.
        let connection = schema::connect(Path::new(""), PATIENCE)?;
        Ok(Self { connection, is_damaged: Cell::new(false) })
    }

    /// Whether a read has met damage so far.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged.get()
    }

    /// Moves a damaged store out of the way, and returns where it went.
    pub fn set_aside(folder: &Path) -> io::Result<PathBuf> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let name = format!("damaged-{}.db", now.as_millis());
        for suffix in ["-wal", "-shm", ""] {
            let from = folder.join(format!("{FILE_NAME}{suffix}"));
            match fs::rename(from, folder.join(format!("{name}{suffix}"))) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(folder.join(name))
    }
}
