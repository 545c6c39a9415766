//! Saves a run in one transaction, and drops what has grown old.

use pawmark_core::context::Context;
use pawmark_core::digest::Digest;
use pawmark_core::footprint::{
    CommandRecord, Conduct, Discovery, DiscoveryId, Footprint, InputId, Outcome, Recording, Scope,
    ScopeId,
};
use pawmark_core::input::Input;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;

use crate::{Error, Origin, Store, upkeep};

/// For each test and launch, and for each command.
const KEPT_FOOTPRINTS: i64 = 16;

/// What a recording does not say about its command.
pub struct Command<'run> {
    pub name: &'run str,
    pub context: &'run Context,
    pub discoveries: &'run [Discovery],
    pub is_answerable: bool,
    pub missed_its_tests: bool,
    /// Nanoseconds since the Unix epoch.
    pub time: i64,
    /// The store's [`Store::clock`] as the run began.
    pub follows: i64,
    pub origin: Origin,
}

impl Store {
    /// No record here is later. A store that cannot tell is damaged, and starts anew.
    pub fn clock(&self) -> i64 {
        self.connection.query_row("SELECT clock FROM upkeep", [], |row| row.get(0)).unwrap_or(0)
    }

    pub fn save(&mut self, recording: &Recording, command: &Command) -> Result<(), Error> {
        let db = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // A run overrules all that was here as it began, whatever any machine's clock says.
        let began = command.time.max(command.follows + 1);
        // A failure also overrules the passes of all runs that have begun by now.
        let tick = "UPDATE upkeep SET clock = max(clock + 2, ?) RETURNING clock";
        let ended = command.time + recording.command.duration.as_nanos() as i64;
        let ended = db.query_row(tick, [ended.max(began + 1)], |row| row.get(0))?;
        let time = |it: &Footprint| if it.outcome == Outcome::Passed { began } else { ended };
        let scopes = save_scopes(&db, &recording.inputs, &recording.scopes)?;
        let stored =
            |it: &Footprint| Footprint { scope: scopes[it.scope.0 as usize], ..it.clone() };
        let mut dropped = 0;
        let mut table = Footprints::new(&db, command.origin)?;
        for (test, footprint) in &recording.tests {
            dropped += table.add(test, &stored(footprint), time(footprint))?;
        }
        drop(table);
        let record = CommandRecord {
            name: command.name.into(),
            footprint: stored(&recording.command),
            context: command.context.clone(),
            is_answerable: command.is_answerable,
            missed_its_tests: command.missed_its_tests,
            discoveries: save_discoveries(&db, command.discoveries)?,
        };
        dropped += save_command(&db, &record, time(&record.footprint), command.origin)?;
        upkeep::note_dropped(&db, dropped)?;
        Ok(db.commit()?)
    }
}

pub fn encode(value: &impl Serialize) -> ([u8; 16], Vec<u8>) {
    let body = postcard::to_stdvec(value).expect("stored types have a known size");
    (Digest::of(&body).0, body)
}

/// A table in which each body stands once.
struct Interned<'db> {
    find: rusqlite::Statement<'db>,
    insert: rusqlite::Statement<'db>,
}

impl<'db> Interned<'db> {
    fn new(db: &'db Connection, table: &'static str) -> Result<Self, Error> {
        Ok(Self {
            find: db.prepare(&format!("SELECT id FROM {table} WHERE hash = ?"))?,
            insert: db.prepare(&format!("INSERT INTO {table} (hash, body) VALUES (?, ?)"))?,
        })
    }

    fn id(&mut self, value: &impl Serialize) -> Result<u64, Error> {
        let (hash, body) = encode(value);
        Ok(match self.find.query_row([hash], |row| row.get::<_, i64>(0)).optional()? {
            Some(id) => id,
            None => self.insert.insert(params![hash, body])?,
        } as u64)
    }
}

pub struct Footprints<'db> {
    insert: rusqlite::Statement<'db>,
    trim: rusqlite::Statement<'db>,
}

impl<'db> Footprints<'db> {
    pub fn new(db: &'db Connection, origin: Origin) -> Result<Self, Error> {
        let insert = format!(
            "INSERT INTO footprints (test, launch, time, hash, body, conduct, origin)
             VALUES (?, ?, ?, ?, ?, ?, {})",
            origin as u8
        );
        let trim = format!(
            "DELETE FROM footprints WHERE id IN (
                 SELECT id FROM footprints WHERE test = ? AND launch = ?
                 ORDER BY time DESC, id DESC LIMIT -1 OFFSET {KEPT_FOOTPRINTS})"
        );
        Ok(Self { insert: db.prepare(&insert)?, trim: db.prepare(&trim)? })
    }

    /// Returns how many old footprints it dropped.
    pub fn add(&mut self, test: &str, footprint: &Footprint, time: i64) -> Result<usize, Error> {
        let (launch, (hash, body)) = (footprint.launch.0, encode(footprint));
        let conduct =
            (footprint.conduct != Conduct::default()).then(|| encode(&footprint.conduct).1);
        self.insert.execute(params![test, launch, time, hash, body, conduct])?;
        Ok(self.trim.execute(params![test, launch])?)
    }
}

/// Returns the row of each scope. Their ids are positions in the two lists.
pub fn save_scopes(
    db: &Connection,
    all_inputs: &[Input],
    all_scopes: &[Scope],
) -> Result<Vec<ScopeId>, Error> {
    let (mut inputs, mut scopes) = (Interned::new(db, "inputs")?, Interned::new(db, "scopes")?);
    let mut input_rows: Vec<Option<InputId>> = vec![None; all_inputs.len()];
    let mut scope_rows: Vec<ScopeId> = Vec::with_capacity(all_scopes.len());
    for scope in all_scopes {
        let mut stored = scope.clone();
        for input in &mut stored.inputs {
            let position = input.0 as usize;
            *input = match input_rows[position] {
                Some(row) => row,
                None => *input_rows[position].insert(InputId(inputs.id(&all_inputs[position])?)),
            };
        }
        stored.rests_on.iter_mut().for_each(|base| *base = scope_rows[base.0 as usize]);
        stored.inputs.sort();
        stored.rests_on.sort();
        scope_rows.push(ScopeId(scopes.id(&stored)?));
    }
    Ok(scope_rows)
}

pub fn save_discoveries(db: &Connection, all: &[Discovery]) -> Result<Vec<DiscoveryId>, Error> {
    let mut table = Interned::new(db, "discoveries")?;
    all.iter().map(|it| table.id(it).map(DiscoveryId)).collect()
}

/// Returns how many old runs of the command it dropped.
pub fn save_command(
    db: &Connection,
    record: &CommandRecord,
    time: i64,
    origin: Origin,
) -> Result<usize, Error> {
    let (launch, (hash, body)) = (record.footprint.launch.0, encode(record));
    db.execute(
        "INSERT INTO commands (launch, time, hash, body, origin) VALUES (?, ?, ?, ?, ?)",
        params![launch, time, hash, body, origin as u8],
    )?;
    Ok(db.execute(
        "DELETE FROM commands WHERE id IN (
             SELECT id FROM commands WHERE launch = ? ORDER BY time DESC, id DESC LIMIT -1 OFFSET ?)",
        params![launch, KEPT_FOOTPRINTS],
    )?)
}
