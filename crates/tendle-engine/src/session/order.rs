//! What a supervisor can be asked to do, and what it answers.

use std::path::PathBuf;

use tendle_api::{
    checkpoint::Choice,
    run::{Resize, Start},
    session::Remove,
};
use tendle_core::{
    Error, Result,
    agent::{Desk, Scene},
    budget::Breach,
    checkpoint::{Cause, Checkpoint, Holds},
    event::EventKind,
};
use tendle_store::SessionRecord;
use tokio::sync::oneshot;

use crate::supervisor::Then;

/// What a resume, wake or restore has brought back.
pub struct Woken {
    pub holds: Holds,
    pub reason: Option<String>,
    pub undo: Option<Checkpoint>,
}

impl From<&Checkpoint> for Woken {
    fn from(checkpoint: &Checkpoint) -> Self {
        Self { holds: checkpoint.holds(), reason: checkpoint.reason().map(Into::into), undo: None }
    }
}

pub type Answer<T> = oneshot::Sender<Result<T>>;

/// Changes a copy of the record, and says what it did.
pub type Edit = Box<dyn FnOnce(&mut SessionRecord) -> Result<(EventKind, String)> + Send>;

pub type DeskWork = Box<dyn FnOnce(&mut Desk, &mut Scene) -> Result<()> + Send>;

pub enum Order {
    Start(Start),
    /// Without a grace period, the usual one for its state.
    Stop {
        grace_ms: Option<u64>,
    },
    Pause,
    /// `near` is a checkout that likely has the same base.
    Resume {
        files_only: bool,
        near: Option<PathBuf>,
        answer: Answer<Woken>,
    },
    Save(Cause, Then, Answer<Checkpoint>),
    Restore(Choice, Answer<Woken>),
    DeleteCheckpoint(String),
    UnpackFiles,
    Resize(Resize),
    Flush,
    Refused(Error),
    Interrupt,
    Input {
        offset: Option<u64>,
        last: bool,
        bytes: Vec<u8>,
    },
    Edit(Edit),
    Desk(DeskWork),
    HostRefused(String),
    Remove(Remove),
    /// A call does not fit: take the session's breach action.
    Enforce(Breach),
    /// A limit has changed, or another session has spent a pool.
    Recheck,
    /// The program is about to make its first call through the gateway.
    CloseLines,
    Notice(String),
    /// Tells its owner how an administrator has just held it up.
    Overruled(String),
}

pub type Request = (Order, Option<Answer<()>>);
