//! Adds the records of a pack to the store.

use pawmark_core::footprint::{CommandRecord, Footprint, Outcome};
use rusqlite::{OptionalExtension, Params, Row, Statement, TransactionBehavior, params};

use crate::pack::{Pack, TestRun};
use crate::read::body;
use crate::write::{self, Footprints};
use crate::{Error, Origin, Store, upkeep};

#[derive(Clone, Copy, Debug, Default)]
pub struct Merged {
    /// The records of tests and commands that were new here.
    pub added: usize,
    pub withheld: usize,
}

impl Store {
    /// Passes up to the time `horizon` are withheld, since a failure that overrules them may be lost.
    pub fn merge(&mut self, pack: &Pack, horizon: Option<i64>) -> Result<Merged, Error> {
        let db = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let scopes = write::save_scopes(&db, &pack.inputs, &pack.scopes)?;
        let discoveries = write::save_discoveries(&db, &pack.discoveries)?;
        let stored =
            |it: &Footprint| Footprint { scope: scopes[it.scope.0 as usize], ..it.clone() };
        let (mut merged, mut dropped) = (Merged::default(), 0);
        let mut admit = |time: i64, outcome: Outcome, own_failure: Option<i64>, is_known: bool| {
            let is_pass = outcome == Outcome::Passed;
            if is_known {
                None
            } else if is_pass && horizon >= Some(time) {
                merged.withheld += 1;
                None
            } else {
                merged.added += 1;
                // What failed on this machine must pass on it.
                Some(own_failure.filter(|_| is_pass).map_or(time, |failure| time.min(failure - 1)))
            }
        };
        let latest_own =
            format!("origin != {} ORDER BY time DESC, id DESC LIMIT 1", Origin::Pulled as u8);
        {
            let mut table = Footprints::new(&db, Origin::Pulled)?;
            let mut known =
                db.prepare("SELECT 1 FROM footprints WHERE test = ? AND launch = ? AND hash = ?")?;
            let mut own = db.prepare(&format!(
                "SELECT hash, body, time FROM footprints WHERE test = ? AND launch = ? AND {latest_own}"
            ))?;
            for TestRun { name, time, footprint, conduct } in &pack.tests {
                let footprint = Footprint { conduct: conduct.clone(), ..stored(footprint) };
                let launch = footprint.launch.0;
                let failure = failure(&mut own, params![name, launch], body)?;
                let is_known = known.exists(params![name, launch, write::encode(&footprint).0])?;
                if let Some(time) = admit(*time, footprint.outcome, failure, is_known) {
                    dropped += table.add(name, &footprint, time)?;
                }
            }
            // A command's name has no arguments once it was shared, so its hash has changed.
            let mut known = db.prepare("SELECT hash, body FROM commands WHERE launch = ?")?;
            let mut own = db.prepare(&format!(
                "SELECT hash, body, time FROM commands WHERE launch = ? AND {latest_own}"
            ))?;
            let of_command = |row: &Row| body(row).map(|it: CommandRecord| it.footprint);
            for (time, record) in &pack.commands {
                let Footprint { launch, moment, duration, outcome, .. } = record.footprint;
                let runs = known.query_and_then([launch.0], of_command)?;
                let is_known =
                    runs.flatten().any(|it| (it.moment, it.duration) == (moment, duration));
                let failure = failure(&mut own, [launch.0], of_command)?;
                if let Some(time) = admit(*time, outcome, failure, is_known) {
                    let ids = record.discoveries.iter().map(|id| discoveries[id.0 as usize]);
                    let (footprint, discoveries) = (stored(&record.footprint), ids.collect());
                    let record = CommandRecord { footprint, discoveries, ..record.clone() };
                    dropped += write::save_command(&db, &record, time, Origin::Pulled)?;
                }
            }
        }
        db.execute("UPDATE upkeep SET clock = max(clock, ?)", [pack.time().unwrap_or_default()])?;
        upkeep::note_dropped(&db, dropped + merged.withheld)?;
        db.commit()?;
        Ok(merged)
    }
}

/// The time of the run that a query finds, unless it passed.
fn failure(
    query: &mut Statement,
    parameters: impl Params,
    footprint: impl Fn(&Row) -> Result<Footprint, Error>,
) -> Result<Option<i64>, Error> {
    let run = query.query_row(parameters, |row| Ok((footprint(row), row.get(2)?))).optional()?;
    match run {
        Some((footprint, time)) => Ok((footprint?.outcome != Outcome::Passed).then_some(time)),
        None => Ok(None),
    }
}
