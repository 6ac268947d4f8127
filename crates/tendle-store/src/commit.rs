//! Applies a group of changes in one transaction.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, Params, Result, ToSql, Transaction, params, params_from_iter};
use serde_json::json;
use tendle_core::{
    Day, Id, Moment,
    event::{Event, EventKind},
    lifecycle::StateName,
    money::MAX_COUNT,
    usage::{Charge, Tally},
};

use crate::{
    Change, Posting, Scope,
    change::{MEMORY, forks_of},
    database::{key, to_json},
};

/// How many events are kept.
const RETAINED_EVENTS: i64 = 200_000;
pub const TALLY_COLUMNS: [&str; 8] = [
    "input",
    "output",
    "cache_read",
    "cache_write",
    "cost",
    "calls",
    "estimated_calls",
    "unpriced_calls",
];

/// `seq` is the number of the last journal record among `changes`.
pub fn commit(connection: &mut Connection, changes: &[Change], seq: u64) -> Result<()> {
    let transaction = connection.transaction()?;
    let mut group = Group { sql: &transaction, opened: HashMap::new(), sums: BTreeMap::new() };
    for change in changes {
        group.apply(change)?;
    }
    group.finish(seq)?;
    transaction.commit()?;
    if changes
        .iter()
        .any(|change| matches!(change, Change::KeyRemoved(_) | Change::NotifierRemoved(_)))
    {
        // Leaves no copy of the key in the write-ahead log. The commit stands even if this fails.
        let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }
    Ok(())
}

/// What one session spent in this group.
struct Sum<'a> {
    scope: &'a Scope,
    last_at: Moment,
    parts: HashMap<(Day, &'a str), Tally>,
}

struct Group<'a> {
    sql: &'a Transaction<'a>,
    /// Most calls are reserved and settled in the same group, and never become an open row.
    opened: HashMap<u64, &'a Posting>,
    sums: BTreeMap<Id, Sum<'a>>,
}

impl<'a> Group<'a> {
    fn run(&self, statement: &str, values: impl Params) -> Result<()> {
        self.sql.prepare_cached(statement)?.execute(values).map(drop)
    }

    fn apply(&mut self, change: &'a Change) -> Result<()> {
        match change {
            Change::Session(record) => {
                let values =
                    (key(record.id), key(record.owner.0), record.name.as_str(), to_json(record));
                self.run("REPLACE INTO sessions VALUES (?, ?, ?, ?)", values)?;
                // Each process numbers its usage lines afresh.
                if record.state.name().is_idle() || record.state.name() == StateName::Starting {
                    self.run("DELETE FROM sequences WHERE session = ?", [key(record.id)])?;
                }
                Ok(())
            }
            Change::SessionRemoved(id) => {
                self.run("UPDATE sessions SET record = NULL WHERE id = ?", [key(*id)])?;
                self.run("DELETE FROM checkpoints WHERE session = ?", [key(*id)])?;
                self.run("DELETE FROM parts WHERE session = ?", [key(*id)])?;
                self.run("DELETE FROM cursors WHERE session = ?", [key(*id)])
            }
            Change::NewRun(id) => {
                std::mem::take(&mut self.sums).values().try_for_each(|sum| self.post(sum))?;
                self.run(
                    "DELETE FROM totals WHERE scope IN (?, ?) AND of_run",
                    [key(*id), key(forks_of(*id))],
                )
            }
            Change::Checkpoint(id, checkpoint) => {
                let values = (key(*id), checkpoint.number.cast_signed(), to_json(checkpoint));
                self.run("REPLACE INTO checkpoints VALUES (?, ?, ?)", values)
            }
            Change::CheckpointRemoved(id, number) => {
                let values = (key(*id), number.cast_signed());
                self.run("DELETE FROM checkpoints WHERE session = ? AND number = ?", values)
            }
            Change::Part(id, part) => self
                .run("REPLACE INTO parts VALUES (?, ?, ?)", (key(*id), part.name(), to_json(part))),
            Change::PartRemoved(id, name) => {
                self.run("DELETE FROM parts WHERE session = ? AND name = ?", (key(*id), name))
            }
            Change::Pool(pool) => {
                self.run("REPLACE INTO pools VALUES (?, ?)", (key(pool.id), to_json(pool)))
            }
            Change::Account(record) => {
                self.run("REPLACE INTO accounts VALUES (?, ?)", (key(record.id.0), to_json(record)))
            }
            Change::Team(record) => self.run("REPLACE INTO team VALUES (0, ?)", [to_json(record)]),
            Change::Key(record) => {
                self.run("REPLACE INTO keys VALUES (?, ?)", (key(record.id), to_json(record)))
            }
            Change::KeyRemoved(id) => self.run("DELETE FROM keys WHERE id = ?", [key(*id)]),
            Change::Notifier(record) => self.run(
                "REPLACE INTO notifiers VALUES (?, ?)",
                (key(record.owner.0), to_json(record)),
            ),
            Change::NotifierRemoved(owner) => {
                self.run("DELETE FROM notifiers WHERE owner = ?", [key(owner.0)])
            }
            Change::Reserve { call, posting } => {
                self.opened.insert(*call, posting);
                Ok(())
            }
            Change::Settle { call, posting } => self.settle(*call, posting),
            Change::Report { scope, at, model, tally } => {
                self.add(scope, *at, model, tally);
                Ok(())
            }
            Change::Cursor { session, cursor, sequences } => {
                for (word, bits) in sequences {
                    let values = (key(*session), word.cast_signed(), bits.cast_signed());
                    let statement = match bits {
                        0 => "DELETE FROM sequences WHERE session = ? AND word = ? AND ? = 0",
                        _ => "REPLACE INTO sequences VALUES (?, ?, ?)",
                    };
                    self.run(statement, values)?;
                }
                self.run("REPLACE INTO cursors VALUES (?, ?)", (key(*session), to_json(cursor)))
            }
            Change::Event(event) => {
                // A session's usage is told before what it led to.
                if let Some((session, _)) = &event.session {
                    self.post_early(*session)?;
                }
                self.announce(event)
            }
        }
    }

    fn post_early(&mut self, session: Id) -> Result<()> {
        self.sums.remove(&session).map_or(Ok(()), |sum| self.post(&sum))
    }

    fn settle(&mut self, call: u64, posting: &'a Posting) -> Result<()> {
        if self.opened.remove(&call).is_none() {
            self.run("DELETE FROM open_calls WHERE id = ?", [call.cast_signed()])?;
        }
        let Charge { model, basis, cost, .. } = &posting.charge;
        let tally = Tally::from(&posting.charge);
        let [input, output, cache_read, cache_write, ..] = columns(&tally);
        let (session, cost) = (key(posting.scope.session), cost.map(|cost| cost.0.cast_signed()));
        self.run(
            "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                call.cast_signed(),
                session,
                posting.at.0,
                model,
                basis.as_str(),
                input,
                output,
                cache_read,
                cache_write,
                cost
            ],
        )?;
        if tally.calls > 0 {
            self.add(&posting.scope, posting.at, model, &tally);
        }
        Ok(())
    }

    fn add(&mut self, scope: &'a Scope, at: Moment, model: &'a str, tally: &Tally) {
        let fresh = || Sum { scope, last_at: at, parts: HashMap::new() };
        let sum = self.sums.entry(scope.session).or_insert_with(fresh);
        sum.last_at = at;
        sum.parts.entry((at.day(), model)).or_default().add(tally);
    }

    fn announce(&self, event: &Event) -> Result<()> {
        let values =
            (key(event.owner.0), event.session.as_ref().map(|(id, _)| key(*id)), to_json(event));
        self.run("INSERT INTO events (owner, session, record) VALUES (?, ?, ?)", values)
    }

    /// Adds to the sums of the session and its pools, with one event for all of it.
    fn post(&self, Sum { scope, last_at, parts }: &Sum) -> Result<()> {
        let (mut total, accounts) =
            (Tally::default(), || scope.lineage().chain(scope.pools.iter().copied()));
        for ((day, model), tally) in parts {
            total.add(tally);
            for account in accounts() {
                self.increase("spend", &[&key(account), &day.0, model], tally)?;
            }
        }
        for (account, run) in
            accounts().map(|id| (id, false)).chain(scope.lineage().map(|id| (id, true)))
        {
            self.increase("totals", &[&key(account), &run], &total)?;
        }
        let cost = total.known_cost().map(|cost| format!(", {cost}")).unwrap_or_default();
        let session = (scope.session != MEMORY).then(|| (scope.session, scope.name.clone()));
        let who = if session.is_some() { "" } else { "memory " };
        self.announce(&Event {
            at: *last_at,
            owner: scope.owner,
            kind: EventKind::Usage,
            session,
            message: format!(
                "{who}used {} input and {} output tokens{cost}",
                total.tokens.input, total.tokens.output
            ),
            data: json!({
                "calls": total.calls,
                "estimated_calls": total.estimated_calls,
                "input_tokens": total.tokens.input,
                "output_tokens": total.tokens.output,
                "dollars": total.known_cost().map(|cost| cost.micros()),
            }),
        })
    }

    fn increase(&self, table: &str, row: &[&dyn ToSql], tally: &Tally) -> Result<()> {
        let places = vec!["?"; row.len() + TALLY_COLUMNS.len()].join(", ");
        let sums = TALLY_COLUMNS
            .map(|name| format!("{name} = min({name} + excluded.{name}, {MAX_COUNT})"));
        let statement = format!(
            "INSERT INTO {table} VALUES ({places}) ON CONFLICT DO UPDATE SET {}",
            sums.join(", ")
        );
        let counts = columns(tally);
        self.run(
            &statement,
            params_from_iter(row.iter().copied().chain(counts.iter().map(|n| n as &dyn ToSql))),
        )
    }

    fn finish(self, seq: u64) -> Result<()> {
        for (call, posting) in &self.opened {
            self.run(
                "INSERT INTO open_calls VALUES (?, ?)",
                (call.cast_signed(), to_json(posting)),
            )?;
        }
        self.sums.values().try_for_each(|sum| self.post(sum))?;
        self.run(
            "DELETE FROM events WHERE seq <= (SELECT max(seq) FROM events) - ?",
            [RETAINED_EVENTS],
        )?;
        self.run("UPDATE journal SET applied = ?", [seq.cast_signed()])
    }
}

/// In the order of [`TALLY_COLUMNS`]. A tally never exceeds what SQLite holds.
fn columns(tally: &Tally) -> [i64; 8] {
    let Tally { tokens, cost, calls, estimated_calls, unpriced_calls } = *tally;
    [
        tokens.input,
        tokens.output,
        tokens.cache_read,
        tokens.cache_write,
        cost.0,
        calls,
        estimated_calls,
        unpriced_calls,
    ]
    .map(u64::cast_signed)
}
