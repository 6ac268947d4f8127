//! Long-term memory: entries, edges, decay and scopes.
//!
//! SQLite is the truth. A scope that is asked for is loaded onto a shelf, whose index ranks it, and
//! workers make vectors behind the writes. Shelves, the model and the workers all go when they have
//! not been used for a while. Every call blocks.

mod calls;
pub mod cite;
mod edges;
mod embedding;
mod entries;
mod import;
mod likeness;
pub mod mask;
pub mod mcp;
mod recall;
mod rows;
mod shelf;
mod workers;

use std::{collections::HashMap, path::Path, sync::Arc};

pub use embedding::{Embedder, Host, Role};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rusqlite::Connection;
use tendle_core::{Moment, Owner, Result, memory::Scope};
use tendle_store::database;

pub const DATABASE: &str = "memory.db";
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

pub struct Memory {
    host: Box<dyn Host>,
    state: Mutex<State>,
    /// Held while a model is loaded, which the state must not wait for.
    loaded: Mutex<Option<embedding::Loaded>>,
    /// Work has come, or has been done.
    changed: Condvar,
}

struct State {
    sql: Connection,
    shelves: HashMap<Place, shelf::Shelf>,
    work: workers::Work,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub owner: Owner,
    pub scope: Scope,
}

/// Who asks, and where.
#[derive(Clone)]
pub struct Asker {
    pub place: Place,
    /// For the history.
    pub name: String,
    /// It is not even told of other scopes.
    pub is_confined: bool,
    pub now: Moment,
    /// How many entries the owner may have in all scopes, and the refusal of more.
    pub room: Option<(u64, tendle_core::Error)>,
}

/// A failure of the database, or a refusal of ours.
enum Fault {
    Sql(rusqlite::Error),
    Ours(tendle_core::Error),
}

type Outcome<T> = Result<T, Fault>;

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<tendle_core::Error> for Fault {
    fn from(error: tendle_core::Error) -> Self {
        Self::Ours(error)
    }
}

impl From<Fault> for tendle_core::Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Sql(error) => database::failure(error),
            Fault::Ours(error) => error,
        }
    }
}

impl Memory {
    pub fn open(directory: &Path, host: Box<dyn Host>) -> Result<Arc<Self>> {
        let sql = database::open(&directory.join(DATABASE), MIGRATIONS)?;
        sql.pragma_update(None, "foreign_keys", true).map_err(database::failure)?;
        let state = State { sql, shelves: HashMap::new(), work: workers::Work::default() };
        let memory = Arc::new(Self {
            host,
            state: state.into(),
            loaded: Mutex::default(),
            changed: Condvar::new(),
        });
        drop(memory.lock());
        Ok(memory)
    }

    /// Each use keeps the workers, and so the shelves and the model, for a while longer.
    fn lock(self: &Arc<Self>) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        self.rouse(&mut state.work);
        state
    }

    /// All or nothing, and durable. `work` adds the rows that it has changed to its list.
    fn write<T>(
        self: &Arc<Self>,
        place: &Place,
        work: impl FnOnce(&Connection, &mut Vec<i64>) -> Outcome<T>,
    ) -> Result<T> {
        let (mut state, mut changed) = (self.lock(), Vec::new());
        let State { sql, shelves, .. } = &mut *state;
        let transaction = sql.transaction().map_err(database::failure)?;
        let done = work(&transaction, &mut changed)?;
        transaction.commit().map_err(database::failure)?;
        if shelves.get_mut(place).is_some_and(|shelf| shelf.refresh(sql, &changed).is_err()) {
            shelves.remove(place);
        }
        self.changed.notify_all();
        Ok(done)
    }
}
