//! What a supervisor publishes, for everything else to read.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use tendle_core::{
    Code, Error, Result,
    agent::Desk,
    checkpoint::Checkpoint,
    lifecycle::{Exit, State},
    manifest::Hook,
};
use tendle_store::SessionRecord;
use tokio::time::Instant;

/// A session at one moment.
#[derive(Clone)]
pub struct View {
    pub record: Arc<SessionRecord>,
    pub pid: Option<u32>,
    pub spooled: u64,
    pub input_backlog: bool,
    pub input_closed: bool,
    pub counted_lines: u64,
    pub malformed_lines: u64,
    pub repeated_lines: u64,
    pub uses_gateway: bool,
    pub thawed_at: Option<Instant>,
    /// How each hook last ended. It outlasts the keeper.
    pub hooks: BTreeMap<Hook, Option<Exit>>,
    pub unread_input: u64,
    /// The last call that the gateway refused, and how many had been charged by then.
    pub refusal: Option<(Error, u64)>,
    pub desk: Arc<Desk>,
    /// Oldest first.
    pub checkpoints: Arc<Vec<Checkpoint>>,
    /// New model calls wait, to be saved with the program.
    pub is_parking: bool,
    /// Of the last save.
    pub save_failure: Option<Error>,
}

impl View {
    pub fn checkpoint(&self, id: impl Display) -> Result<Checkpoint> {
        let (id, name) = (id.to_string(), &self.record.name);
        self.checkpoints.iter().find(|each| each.number.to_string() == id).cloned().ok_or_else(
            || {
                let message = format!("session '{name}' has no checkpoint '{id:.40}'");
                Error::new(Code::NotFound, message, format!("run `tendle checkpoints {name}`"))
            },
        )
    }

    pub fn next_checkpoint(&self) -> u64 {
        let deleted = self.record.sandbox.as_ref().map_or(0, |sandbox| sandbox.last_deleted);
        self.checkpoints.last().map_or(0, |last| last.number).max(deleted) + 1
    }

    pub fn is_parked_at(&self, number: u64) -> bool {
        matches!(self.record.state, State::Parked { checkpoint, .. } if checkpoint == number)
    }
}
