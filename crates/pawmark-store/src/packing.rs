//! Copies records out of the store, with all that they rest on.

use pawmark_core::footprint::{
    Archive, CommandRecord, DiscoveryId, InputId, Outcome, Scope, ScopeId, ScopeKind,
};
use rusqlite::params;
use rustc_hash::FxHashMap;

use crate::pack::{Pack, TestRun};
use crate::read::{body, with_conduct};
use crate::remotes::Mark;
use crate::{Error, Origin, Store};

impl Store {
    /// What was recorded here after a mark, without passes that a pulled run may have overruled.
    pub fn pack_own(&self, after: Mark) -> Result<(Pack, Mark), Error> {
        self.consistently(|| self.pack(after, Origin::Own))
    }

    /// All that may be shared, whoever recorded it.
    pub fn pack_all(&self) -> Result<(Pack, Mark), Error> {
        self.consistently(|| self.pack(Mark::default(), Origin::Pulled))
    }

    fn pack(&self, after: Mark, furthest: Origin) -> Result<(Pack, Mark), Error> {
        let (mut pack, mut mark) = (Pack::default(), after);
        let (own, pulled) = (Origin::Own as u8, Origin::Pulled as u8);
        // The last column tells whether a run from elsewhere came after one from here.
        let select = |columns: &str, table: &str, alike: &str| {
            format!(
                "SELECT {columns}, origin = {own} AND EXISTS (
                     SELECT 1 FROM {table} WHERE {alike} AND origin = {pulled} AND time > run.time)
                 FROM {table} AS run WHERE id > ? AND origin <= ? ORDER BY time, id"
            )
        };
        let alike = "test = run.test AND launch = run.launch";
        let query = select("hash, body, conduct, id, time, test", "footprints", alike);
        let mut statement = self.connection.prepare(&query)?;
        let mut rows = statement.query(params![after.footprint, furthest as u8])?;
        while let Some(row) = rows.next()? {
            let mut footprint = with_conduct(row)?;
            let conduct = std::mem::take(&mut footprint.conduct);
            mark.footprint = mark.footprint.max(row.get(3)?);
            if footprint.outcome != Outcome::Passed || !row.get::<_, bool>(6)? {
                pack.tests.push(TestRun {
                    name: row.get(5)?,
                    time: row.get(4)?,
                    footprint,
                    conduct,
                });
            }
        }
        let query = select("hash, body, id, time", "commands", "launch = run.launch");
        let mut statement = self.connection.prepare(&query)?;
        let mut rows = statement.query(params![after.command, furthest as u8])?;
        while let Some(row) = rows.next()? {
            mark.command = mark.command.max(row.get(2)?);
            let record: CommandRecord = body(row)?;
            if record.footprint.outcome != Outcome::Passed || !row.get::<_, bool>(4)? {
                pack.commands.push((row.get(3)?, record));
            }
        }
        self.complete(&mut pack).ok_or(Error::Damaged)?;
        withhold_arguments(&mut pack);
        Ok((pack, mark))
    }

    /// Adds the rows that a pack's records name, and turns their ids into positions.
    fn complete(&self, pack: &mut Pack) -> Option<()> {
        let mut discoveries = FxHashMap::default();
        for id in pack.commands.iter_mut().flat_map(|(_, record)| &mut record.discoveries) {
            *id = DiscoveryId(place(&mut discoveries, &mut pack.discoveries, id.0, || {
                self.discovery(*id)
            })?);
        }
        let commands = pack.commands.iter_mut().map(|(_, record)| &mut record.footprint.scope);
        let tests = pack.tests.iter_mut().map(|run| &mut run.footprint.scope);
        let roots: Vec<&mut ScopeId> = tests.chain(commands).collect();
        let mut pending: Vec<ScopeId> = roots.iter().map(|root| **root).collect();
        let mut found: FxHashMap<ScopeId, Scope> = FxHashMap::default();
        while let Some(id) = pending.pop() {
            if let std::collections::hash_map::Entry::Vacant(entry) = found.entry(id) {
                pending.extend(&entry.insert(self.scope(id)?).rests_on);
            }
        }
        // A row is always younger than those that it rests on.
        let mut found: Vec<(ScopeId, Scope)> = found.into_iter().collect();
        found.sort_unstable_by_key(|(id, _)| *id);
        let (mut scopes, mut inputs) = (FxHashMap::default(), FxHashMap::default());
        for (id, mut scope) in found {
            for id in &mut scope.inputs {
                *id = InputId(place(&mut inputs, &mut pack.inputs, id.0, || self.input(*id))?);
            }
            for base in &mut scope.rests_on {
                *base = *scopes.get(base)?;
            }
            scopes.insert(id, ScopeId(pack.scopes.len() as u64));
            pack.scopes.push(scope);
        }
        roots.into_iter().for_each(|root| *root = scopes[root]);
        Some(())
    }
}

/// The position of a row in a list, to which it is added the first time.
fn place<T>(
    positions: &mut FxHashMap<u64, u64>,
    list: &mut Vec<T>,
    row: u64,
    read: impl FnOnce() -> Option<T>,
) -> Option<u64> {
    if let Some(known) = positions.get(&row) {
        return Some(*known);
    }
    list.push(read()?);
    Some(*positions.entry(row).or_insert(list.len() as u64 - 1))
}

/// A shell may have put the value of a variable among them. Records are found by their hash.
fn withhold_arguments(Pack { commands, scopes, .. }: &mut Pack) {
    let is_command_line = |record: &CommandRecord| !record.context.facts.contains_key("name");
    let lines = commands.iter_mut().filter(|it| is_command_line(&it.1)).map(|it| &mut it.1.name);
    let scopes = scopes.iter_mut().filter(|scope| scope.kind == ScopeKind::Command);
    for name in lines.chain(scopes.map(|scope| &mut scope.name)) {
        if let Some((program, _)) = name.split_once(' ') {
            *name = format!("{program} …");
        }
    }
}
