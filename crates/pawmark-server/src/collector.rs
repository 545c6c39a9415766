//! The collector's state. One process at a time holds a project's.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::sync::Mutex;

use pawmark_browser::{Session, Uploads};
use pawmark_fleet::Ledger;
use pawmark_report::{Revision, Time};
use pawmark_store::Documents;

use crate::exchange::{Refusal, bad};
use crate::intake::Intake;
use crate::storage;
use crate::workspace::{Settings, Workspace};

const LOCK_FILE: &str = "collector.lock";

pub struct Collector {
    pub(crate) workspace: Box<dyn Workspace>,
    pub(crate) ledger: Mutex<Ledger>,
    /// Is locked before the ledger, so that saves keep their order.
    pub(crate) documents: Mutex<Documents>,
    pub(crate) intake: Mutex<Intake>,
    /// By run.
    pub(crate) browsers: Mutex<BTreeMap<String, Session>>,
    pub(crate) uploads: Uploads,
    /// By client: its working tree, and when that was looked at.
    pub(crate) snapshots: Mutex<BTreeMap<String, (Time, Revision)>>,
    /// Is held while the file of rules is rewritten.
    pub(crate) rules: Mutex<()>,
    _lock: File,
}

pub enum Opening {
    Opened(Box<Collector>),
    /// Another process holds it.
    Taken,
}

impl Collector {
    pub fn open(workspace: Box<dyn Workspace>) -> Result<Opening, String> {
        let records = workspace.records();
        let unwritable = |error| format!("cannot write in {}: {error}", records.display());
        pawmark_git::make_records_folder(&records).map_err(unwritable)?;
        let lock = File::create(records.join(LOCK_FILE)).map_err(unwritable)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(Opening::Taken),
            Err(TryLockError::Error(error)) => return Err(unwritable(error)),
            Ok(()) => {}
        }
        let (documents, ledger) = storage::load(&records)?;
        let collector = Self {
            workspace,
            ledger: Mutex::new(ledger),
            documents: Mutex::new(documents),
            intake: Mutex::default(),
            browsers: Mutex::default(),
            uploads: Uploads::default(),
            snapshots: Mutex::default(),
            rules: Mutex::default(),
            _lock: lock,
        };
        collector.tend()?;
        Ok(Opening::Opened(Box::new(collector)))
    }

    pub(crate) fn settings(&self) -> Result<Settings, Refusal> {
        self.workspace.settings().map_err(bad)
    }

    /// Reads the files of reports, and saves.
    pub(crate) fn tend(&self) -> Result<(), String> {
        let finished = self.read_inbox();
        self.save()?;
        finished.iter().for_each(|path| _ = std::fs::remove_file(path));
        Ok(())
    }
}
