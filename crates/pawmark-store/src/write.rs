//! Saves a run in one transaction, and drops what has grown old.

use pawmark_core::context::Context;
use pawmark_core::digest::Digest;
use pawmark_core::footprint::{
    CommandRecord, Conduct, Discovery, DiscoveryId, Footprint, InputId, Recording, Scope, ScopeId,
};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::read::bodies;
use crate::{Error, Store};

/// For each test and launch, and for each command.
const KEPT_FOOTPRINTS: i64 = 16;

/// A sweep reads the whole store, so it waits for this many dropped rows, and for half the live ones.
const SWEEP_AFTER: i64 = 200;

/// What a recording does not say about its command.
pub struct Command<'run> {
    pub name: &'run str,
    pub context: &'run Context,
    pub discoveries: &'run [Discovery],
    pub is_answerable: bool,
    pub missed_its_tests: bool,
    /// Nanoseconds since the Unix epoch.
    pub time: i64,
}

impl Store {
    pub fn save(&mut self, recording: &Recording, command: &Command) -> Result<(), Error> {
        let db = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let scopes = save_scopes(&db, recording)?;
        let stored =
            |it: &Footprint| Footprint { scope: scopes[it.scope.0 as usize], ..it.clone() };
        let mut dropped = 0;
        let mut table = Footprints::new(&db)?;
        for (test, footprint) in &recording.tests {
            dropped += table.add(test, &stored(footprint), command.time)?;
        }
        drop(table);
        dropped += save_command(&db, stored(&recording.command), command)?;

        let due: bool = db.query_row(
            "UPDATE upkeep SET dropped = dropped + ?
             RETURNING dropped >= ? AND dropped * 2 >= (SELECT count(*) FROM footprints)",
            [dropped as i64, SWEEP_AFTER],
            |row| row.get(0),
        )?;
        if due {
            sweep(&db)?;
        }
        Ok(db.commit()?)
    }
}

fn encode(value: &impl Serialize) -> ([u8; 16], Vec<u8>) {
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

struct Footprints<'db> {
    insert: rusqlite::Statement<'db>,
    trim: rusqlite::Statement<'db>,
}

impl<'db> Footprints<'db> {
    fn new(db: &'db Connection) -> Result<Self, Error> {
        let insert = "INSERT INTO footprints (test, launch, time, hash, body, conduct) VALUES (?, ?, ?, ?, ?, ?)";
        let trim = format!(
            "DELETE FROM footprints WHERE id IN (
                 SELECT id FROM footprints WHERE test = ? AND launch = ?
                 ORDER BY id DESC LIMIT -1 OFFSET {KEPT_FOOTPRINTS})"
        );
        Ok(Self { insert: db.prepare(insert)?, trim: db.prepare(&trim)? })
    }

    /// Returns how many old footprints it dropped.
    fn add(&mut self, test: &str, footprint: &Footprint, time: i64) -> Result<usize, Error> {
        let (launch, (hash, body)) = (footprint.launch.0, encode(footprint));
        let conduct =
            (footprint.conduct != Conduct::default()).then(|| encode(&footprint.conduct).1);
        self.insert.execute(params![test, launch, time, hash, body, conduct])?;
        Ok(self.trim.execute(params![test, launch])?)
    }
}

/// Returns the row of each scope of the recording.
fn save_scopes(db: &Connection, recording: &Recording) -> Result<Vec<ScopeId>, Error> {
    let (mut inputs, mut scopes) = (Interned::new(db, "inputs")?, Interned::new(db, "scopes")?);
    let mut input_rows: Vec<Option<InputId>> = vec![None; recording.inputs.len()];
    let mut scope_rows: Vec<ScopeId> = Vec::with_capacity(recording.scopes.len());
    for scope in &recording.scopes {
        let mut stored = scope.clone();
        for input in &mut stored.inputs {
            let position = input.0 as usize;
            *input = match input_rows[position] {
                Some(row) => row,
                None => {
                    *input_rows[position].insert(InputId(inputs.id(&recording.inputs[position])?))
                }
            };
        }
        stored.rests_on.iter_mut().for_each(|base| *base = scope_rows[base.0 as usize]);
        stored.inputs.sort();
        stored.rests_on.sort();
        scope_rows.push(ScopeId(scopes.id(&stored)?));
    }
    Ok(scope_rows)
}

/// Returns how many old runs of the command it dropped.
fn save_command(db: &Connection, footprint: Footprint, command: &Command) -> Result<usize, Error> {
    let mut table = Interned::new(db, "discoveries")?;
    let discoveries = command.discoveries.iter().map(|it| table.id(it).map(DiscoveryId));
    let launch = footprint.launch.0;
    let (hash, body) = encode(&CommandRecord {
        name: command.name.into(),
        footprint,
        context: command.context.clone(),
        is_answerable: command.is_answerable,
        missed_its_tests: command.missed_its_tests,
        discoveries: discoveries.collect::<Result<_, _>>()?,
    });
    db.execute(
        "INSERT INTO commands (launch, time, hash, body) VALUES (?, ?, ?, ?)",
        params![launch, command.time, hash, body],
    )?;
    Ok(db.execute(
        "DELETE FROM commands WHERE launch = ?1 AND id <= (
             SELECT id FROM commands WHERE launch = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
        params![launch, KEPT_FOOTPRINTS],
    )?)
}

/// Deletes the scopes, inputs and discoveries that no footprint needs.
fn sweep(db: &Connection) -> Result<(), Error> {
    let commands: Vec<CommandRecord> = bodies(db, "SELECT hash, body FROM commands", [])?;
    let footprints: Vec<Footprint> = bodies(db, "SELECT hash, body FROM footprints", [])?;
    let footprints = footprints.iter().chain(commands.iter().map(|command| &command.footprint));
    let mut pending: Vec<ScopeId> = footprints.map(|footprint| footprint.scope).collect();
    let (mut scopes, mut inputs) = (FxHashSet::default(), FxHashSet::default());
    while let Some(ScopeId(id)) = pending.pop() {
        if scopes.insert(id) {
            let query = "SELECT hash, body FROM scopes WHERE id = ?";
            for scope in bodies::<Scope>(db, query, [id as i64])? {
                inputs.extend(scope.inputs.iter().map(|input| input.0));
                pending.extend(scope.rests_on);
            }
        }
    }
    let discoveries = commands.iter().flat_map(|it| &it.discoveries).map(|id| id.0).collect();
    for (table, live) in [("scopes", scopes), ("inputs", inputs), ("discoveries", discoveries)] {
        let mut select = db.prepare(&format!("SELECT id FROM {table}"))?;
        let ids = select.query_map([], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()?;
        let mut delete = db.prepare(&format!("DELETE FROM {table} WHERE id = ?"))?;
        for id in ids.into_iter().filter(|id| !live.contains(&(*id as u64))) {
            delete.execute([id])?;
        }
    }
    db.execute("UPDATE upkeep SET dropped = 0", [])?;
    Ok(())
}
