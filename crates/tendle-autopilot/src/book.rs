//! The autopilot's records. The loop and commands use them at the same time.
//!
//! They have a database of their own, since the daemon need not be on the machine with the
//! checkout.

use std::{fs::File, path::Path};

use rusqlite::{Connection, Params, Transaction, TransactionBehavior};
use serde::{Serialize, de::DeserializeOwned};
use tendle_core::{Context, Result};
use tendle_store::database::{self, failure, from_json, rows, to_json};

pub const FILE: &str = "book.db";
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

/// These are stored, so they gain fields only with a default.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &str;

    fn id(&self) -> u64 {
        0
    }

    fn is_open(&self) -> bool {
        false
    }
}

pub struct Book(Connection);

impl Book {
    pub fn open(folder: &Path) -> Result<Self> {
        // Two first commands would both migrate.
        let lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let _lock = lock.doing(format_args!("lock {}", folder.display()))?;
        database::open(&folder.join(FILE), MIGRATIONS).map(Self)
    }

    fn select<T: Record>(&self, rest: &str, values: impl Params) -> Result<Vec<T>> {
        let query = format!("SELECT record FROM records WHERE kind = '{}' {rest}", T::KIND);
        rows(&self.0, &query, values, |row| from_json(row, 0)).map_err(failure)
    }

    pub fn get<T: Record>(&self, id: u64) -> Result<Option<T>> {
        Ok(self.select("AND id = ?", [id.cast_signed()])?.pop())
    }

    /// Of a kind that has one record.
    pub fn only<T: Record + Default>(&self) -> Result<T> {
        self.get(0).map(Option::unwrap_or_default)
    }

    /// Oldest first, as are the others.
    pub fn open_ones<T: Record>(&self) -> Result<Vec<T>> {
        self.select("AND is_open ORDER BY id", [])
    }

    pub fn all<T: Record>(&self) -> Result<Vec<T>> {
        self.select("ORDER BY id", [])
    }

    pub fn last<T: Record>(&self, count: u32) -> Result<Vec<T>> {
        let mut found = self.select("ORDER BY id DESC LIMIT ?", [count])?;
        found.reverse();
        Ok(found)
    }

    /// Newest first.
    pub fn before<T: Record>(&self, id: u64, count: u32) -> Result<Vec<T>> {
        self.select(
            "AND id < ? ORDER BY id DESC LIMIT ?",
            (i64::try_from(id).unwrap_or(i64::MAX), count),
        )
    }

    /// How many records have changed through this connection.
    pub fn writes(&self) -> u64 {
        self.0.total_changes()
    }

    pub fn next_id<T: Record>(&self) -> Result<u64> {
        Ok(self.last::<T>(1)?.pop().map_or(1, |last| last.id() + 1))
    }

    /// Durable when it returns.
    pub fn put<T: Record>(&self, record: &T) -> Result<()> {
        let values = (T::KIND, record.id().cast_signed(), record.is_open(), to_json(record));
        // An idle poll changes nothing, and so syncs nothing.
        let statement = "INSERT INTO records VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET is_open = excluded.is_open, record = excluded.record WHERE record != excluded.record";
        self.0.execute(statement, values).map(drop).map_err(failure)
    }

    pub fn update<T: Record + Default, U>(&self, change: impl FnOnce(&mut T) -> U) -> Result<U> {
        self.atomically(|| {
            let mut record = self.only()?;
            let outcome = change(&mut record);
            self.put(&record).map(|()| outcome)
        })
    }

    /// Does nothing without an `id`, or if there is no such record.
    pub fn amend<T: Record>(&self, id: Option<u64>, change: impl FnOnce(&mut T)) -> Result<()> {
        self.atomically(|| {
            let Some(mut record) = id.map(|id| self.get(id)).transpose()?.flatten() else {
                return Ok(());
            };
            change(&mut record);
            self.put(&record)
        })
    }

    /// All of its writes happen, or none. It may be nested.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.0.is_autocommit() {
            return work();
        }
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate);
        let transaction = transaction.map_err(failure)?;
        let outcome = work()?;
        transaction.commit().map_err(failure).map(|()| outcome)
    }
}
