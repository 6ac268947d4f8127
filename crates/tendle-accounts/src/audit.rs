//! The audit log. Entries are written in groups, and no request waits for them.

use rusqlite::Connection;
use tendle_api::audit::Entry;
use tendle_core::{Name, Owner, Result};
use tendle_store::database::{from_json, key, rows, to_json};

use crate::Accounts;

/// For each account, and for strangers together, so that nobody can push out another's entries.
pub const KEPT_FOR_EACH: u32 = if cfg!(test) { 20 } else { 50_000 };
const MAX_UNWRITTEN: usize = 10_000;

pub struct Unwritten {
    actor: i64,
    entry: Entry,
}

impl Accounts {
    /// `actor` is who has proved to be at work, whichever account the entry names.
    pub fn record(&self, actor: Option<Owner>, entry: Entry) {
        let mut unwritten = self.unwritten.lock();
        if unwritten.len() == MAX_UNWRITTEN {
            return tracing::error!("the disk is too slow for the audit log: {}", to_json(&entry));
        }
        unwritten.push(Unwritten { actor: actor.map_or(0, |owner| key(owner.0)), entry });
        if unwritten.len() == 1 {
            let unwritten = self.unwritten.clone();
            drop(self.clerk.ask(move |sql| {
                let group = std::mem::take(&mut *unwritten.lock());
                group.iter().try_for_each(|each| write(sql, each))
            }));
        }
    }

    /// The last entries, oldest first.
    pub async fn audit(&self, account: Option<Name>, tail: u32) -> Result<Vec<Entry>> {
        let filter = if account.is_some() { "account = ?" } else { "? IS NULL" };
        let query = format!("SELECT entry FROM audit WHERE {filter} ORDER BY id DESC LIMIT ?");
        let values = (account.as_ref().map(Name::to_string), tail);
        let read = self.clerk.ask(move |sql| rows(sql, &query, values, |row| from_json(row, 0)));
        Ok(read.await?.into_iter().rev().collect())
    }
}

fn write(sql: &Connection, Unwritten { actor, entry }: &Unwritten) -> rusqlite::Result<()> {
    let turn: i64 = sql
        .prepare_cached("SELECT coalesce(max(turn), 0) + 1 FROM audit WHERE actor = ?")?
        .query_row([actor], |row| row.get(0))?;
    sql.prepare_cached("INSERT INTO audit (actor, turn, account, entry) VALUES (?, ?, ?, ?)")?
        .execute((actor, turn, entry.account.as_ref().map(Name::as_str), to_json(entry)))?;
    sql.prepare_cached("DELETE FROM audit WHERE actor = ? AND turn <= ?")?
        .execute((actor, turn - i64::from(KEPT_FOR_EACH)))
        .map(drop)
}
