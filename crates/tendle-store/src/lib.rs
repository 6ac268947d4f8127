//! Everything that tendle stores, apart from output.
//!
//! Every write is a list of [`Change`]s. It is appended to a journal at once, which takes
//! microseconds and survives SIGKILL. One thread then commits changes to SQLite in groups, with a
//! sync, at least four times a second. Opening the store replays what the journal has beyond that.
//!
//! Keys, budgets, config, checkpoints, instructions and decisions are synced before they are
//! acknowledged. An event is in the same line as the change that it reports.

mod change;
mod commit;
pub mod database;
mod desk;
#[cfg(test)]
mod fuzz;
mod journal;
pub mod layout;
mod query;
mod records;
mod recovery;
mod store;
#[cfg(test)]
mod tests;
mod vault;
mod writer;

pub use change::{Change, Posting, Scope};
pub use desk::Part;
pub use layout::DATABASE;
pub use query::{Contents, EventFilter};
pub use records::{
    AccountRecord, AgentRecord, Cursor, KeyRecord, NotifierRecord, PoolRecord, Program,
    SandboxRecord, SessionRecord, TeamRecord,
};
pub use store::Store;
pub use vault::Vault;
