//! Reads from the database.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, Result, Row};
use tendle_core::{
    Day, Id, Money, Owner,
    account::Spent,
    agent::Desk,
    checkpoint::Checkpoint,
    event::Event,
    usage::{Tally, Tokens},
};

use crate::{
    AccountRecord, Change, Cursor, KeyRecord, NotifierRecord, Part, PoolRecord, SessionRecord,
    TeamRecord,
    change::{MEMORY, forks_of},
    commit::TALLY_COLUMNS,
    database::{from_json, key, rows},
};

const EVENTS_PER_PAGE: u32 = 1000;

/// What an engine starts from.
pub struct Contents {
    pub sessions: Vec<(SessionRecord, Spent)>,
    pub pools: Vec<(PoolRecord, Spent)>,
    /// By the session that they were forked from.
    pub spent_by_forks: HashMap<Id, Spent>,
    /// By session, oldest first.
    pub checkpoints: HashMap<Id, Vec<Checkpoint>>,
    pub desks: HashMap<Id, Desk>,
    pub accounts: Vec<AccountRecord>,
    pub team: TeamRecord,
    pub keys: Vec<KeyRecord>,
    pub notifiers: Vec<NotifierRecord>,
    /// By session: the cursor, and the words of the set of sequence numbers.
    pub cursors: HashMap<Id, (Cursor, BTreeMap<u64, u64>)>,
    pub next_call: u64,
}

#[derive(Clone, Copy)]
pub struct EventFilter {
    pub owner: Owner,
    pub session: Option<Id>,
    /// The sequence number of the last event that is not wanted.
    pub after: u64,
}

fn unsigned(row: &Row, column: usize) -> Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

/// Reads [`TALLY_COLUMNS`] from the start of a row.
fn tally(row: &Row) -> Result<Tally> {
    let count = |column| unsigned(row, column);
    Ok(Tally {
        tokens: Tokens {
            input: count(0)?,
            output: count(1)?,
            cache_read: count(2)?,
            cache_write: count(3)?,
        },
        cost: Money(count(4)?),
        calls: count(5)?,
        estimated_calls: count(6)?,
        unpriced_calls: count(7)?,
    })
}

pub fn applied(sql: &Connection) -> Result<u64> {
    sql.query_row("SELECT applied FROM journal", [], |row| unsigned(row, 0))
}

/// Charges each call that a dead daemon left open with its estimate.
pub fn orphan_settlements(sql: &Connection) -> Result<Vec<Change>> {
    rows(sql, "SELECT id, posting FROM open_calls", [], |row| {
        Ok(Change::Settle { call: unsigned(row, 0)?, posting: from_json(row, 1)? })
    })
}

fn spent(sql: &Connection, scope: Id) -> Result<Spent> {
    let columns = TALLY_COLUMNS.join(", ");
    let total = |run| {
        let query = format!("SELECT {columns} FROM totals WHERE scope = ? AND of_run = ?");
        Ok::<_, rusqlite::Error>(
            rows(sql, &query, (key(scope), run), tally)?.pop().unwrap_or_default(),
        )
    };
    let mut spent = Spent { total: total(false)?, run: total(true)?, ..Spent::default() };
    let last_day = "SELECT max(day) FROM spend WHERE scope = ?1";
    let query = format!("SELECT {columns}, day FROM spend WHERE scope = ?1 AND day = ({last_day})");
    for (part, day) in rows(sql, &query, [key(scope)], |row| Ok((tally(row)?, row.get(8)?)))? {
        spent.of_day.add(&part);
        spent.day = Day(day);
    }
    Ok(spent)
}

pub fn contents(sql: &Connection) -> Result<Contents> {
    let sessions = rows(sql, "SELECT record FROM sessions WHERE record NOT NULL", [], |row| {
        let record: SessionRecord = from_json(row, 0)?;
        spent(sql, record.id).map(|spent| (record, spent))
    })?;
    let pools = rows(sql, "SELECT record FROM pools", [], |row| {
        let record: PoolRecord = from_json(row, 0)?;
        spent(sql, record.id).map(|spent| (record, spent))
    })?;
    let cursors = rows(sql, "SELECT session, record FROM cursors", [], |row| {
        let session = Id(unsigned(row, 0)?);
        let query = "SELECT word, bits FROM sequences WHERE session = ?";
        let words =
            rows(sql, query, [key(session)], |row| Ok((unsigned(row, 0)?, unsigned(row, 1)?)))?;
        Ok((session, (from_json(row, 1)?, words.into_iter().collect())))
    })?;
    let holders = sessions.iter().filter(|(it, _)| it.sandbox.is_some()).map(|(it, _)| it.id);
    let holders = holders.chain(pools.iter().map(|(it, _)| it.id));
    let spent_by_forks =
        holders.map(|id| Ok((id, spent(sql, forks_of(id))?))).collect::<Result<_>>()?;
    let mut checkpoints = HashMap::<_, Vec<_>>::new();
    rows(sql, "SELECT session, record FROM checkpoints ORDER BY session, number", [], |row| {
        from_json(row, 1).and_then(|it| {
            unsigned(row, 0).map(|id| checkpoints.entry(Id(id)).or_default().push(it))
        })
    })?;
    let mut desks = HashMap::new();
    rows(sql, "SELECT session, record FROM parts ORDER BY session, name", [], |row| {
        let desk = desks.entry(Id(unsigned(row, 0)?)).or_default();
        from_json(row, 1).map(|part: Part| part.add_to(desk))
    })?;
    Ok(Contents {
        desks,
        spent_by_forks,
        checkpoints,
        sessions,
        pools,
        accounts: rows(sql, "SELECT record FROM accounts", [], |row| from_json(row, 0))?,
        team: rows(sql, "SELECT record FROM team", [], |row| from_json(row, 0))?
            .pop()
            .unwrap_or_default(),
        keys: rows(sql, "SELECT record FROM keys", [], |row| from_json(row, 0))?,
        notifiers: rows(sql, "SELECT record FROM notifiers", [], |row| from_json(row, 0))?,
        cursors: cursors.into_iter().collect(),
        next_call: sql
            .query_row("SELECT coalesce(max(id), 0) + 1 FROM calls", [], |row| unsigned(row, 0))?,
    })
}

pub fn spend(sql: &Connection, scope: Id) -> Result<Vec<(Day, String, Tally)>> {
    let query =
        format!("SELECT {}, day, model FROM spend WHERE scope = ?", TALLY_COLUMNS.join(", "));
    rows(sql, &query, [key(scope)], |row| Ok((Day(row.get(8)?), row.get(9)?, tally(row)?)))
}

pub fn spend_by_session(
    sql: &Connection,
    owner: Owner,
    since: Option<Day>,
) -> Result<Vec<(String, Tally)>> {
    let sums = match since {
        None => "totals ON scope = id AND of_run = 0".into(),
        Some(Day(day)) => format!("spend ON scope = id AND day >= {day}"),
    };
    let query = format!(
        "SELECT {}, name FROM (
            SELECT id, owner, iif(record IS NULL, name || ' (removed)', name) AS name FROM sessions
            UNION ALL SELECT {}, {}, '(memory)'
        ) JOIN {sums} WHERE owner = ?",
        TALLY_COLUMNS.join(", "),
        key(MEMORY),
        key(Owner::LOCAL.0),
    );
    rows(sql, &query, [key(owner.0)], |row| Ok((row.get(8)?, tally(row)?)))
}

pub fn last_event(sql: &Connection) -> Result<u64> {
    sql.query_row("SELECT coalesce(max(seq), 0) FROM events", [], |row| unsigned(row, 0))
}

pub fn events(sql: &Connection, filter: EventFilter) -> Result<Vec<(u64, Event)>> {
    let query = "SELECT seq, record FROM events
        WHERE seq > ?1 AND owner = ?2 AND (?3 IS NULL OR session = ?3) ORDER BY seq LIMIT ?4";
    let after = i64::try_from(filter.after).unwrap_or(i64::MAX);
    let values = (after, key(filter.owner.0), filter.session.map(key), EVENTS_PER_PAGE);
    rows(sql, query, values, |row| Ok((unsigned(row, 0)?, from_json(row, 1)?)))
}
