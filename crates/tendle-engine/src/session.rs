//! The handle through which everything but its supervisor reaches a session.

use std::{path::PathBuf, sync::Arc};

use serde_json::Value;
use tendle_api::{run::Position, session::Remove};
use tendle_core::{
    Code, Error, Moment, Result,
    budget::Breach,
    event::{Event, EventKind},
    lifecycle::State,
};
use tendle_store::{Change, Scope, SessionRecord};
use tokio::{
    sync::{Mutex, mpsc, oneshot, watch},
    time::Instant,
};

use crate::engine::no_session;

pub const DIRECTORY: &str = "sessions";
pub const CONTROL_SOCKET: &str = "keeper.sock";

/// From SIGTERM to SIGKILL, when nobody wants to wait.
pub const SHORT_GRACE_MS: u64 = 2000;

pub struct Session {
    pub scope: Arc<Scope>,
    pub directory: PathBuf,
    /// Only the supervisor writes to this.
    pub view: watch::Sender<View>,
    /// How far a foreground client has read. Output after that is not rotated away.
    pub reader_at: watch::Sender<Option<u64>>,
    /// Model calls ask for room one at a time, in the order of their arrival.
    pub call_line: Mutex<()>,
    pub mailbox: mpsc::Sender<Request>,
}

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
    pub uses_gateway: bool,
    pub thawed_at: Option<Instant>,
}

/// Changes a copy of the record, and says what it did.
pub type Edit = Box<dyn FnOnce(&mut SessionRecord) -> Result<(EventKind, String)> + Send>;

pub enum Order {
    Stop {
        grace_ms: u64,
    },
    Resume,
    Interrupt,
    Input(Position, Vec<u8>),
    Edit(Edit),
    Remove(Remove),
    /// A call does not fit: take the session's breach action.
    Enforce(Breach),
    /// A limit has changed, or another session has spent a pool.
    Recheck,
    /// The program is about to make its first call through the gateway.
    CloseLines,
    Notice(String),
}

pub type Request = (Order, Option<oneshot::Sender<Result<()>>>);

impl Session {
    pub fn record(&self) -> Arc<SessionRecord> {
        self.view.borrow().record.clone()
    }

    pub fn spool(&self) -> PathBuf {
        self.directory.join("spool")
    }

    pub fn home(&self) -> PathBuf {
        self.directory.join("home")
    }

    pub fn control_socket(&self) -> PathBuf {
        self.directory.join(CONTROL_SOCKET)
    }

    pub async fn ask(&self, order: Order) -> Result<()> {
        let (reply, answer) = oneshot::channel();
        let _ = self.mailbox.send((order, Some(reply))).await;
        answer.await.unwrap_or_else(|_| Err(no_session(&self.scope.name)))
    }

    /// For orders that may be lost when the supervisor is overwhelmed.
    pub fn tell(&self, order: Order) {
        let _ = self.mailbox.try_send((order, None));
    }

    /// The first view for which `condition` holds. An error if the session is removed before.
    pub async fn until(&self, condition: impl Fn(&View) -> bool) -> Result<View> {
        let mut views = self.view.subscribe();
        tokio::select! {
            biased;
            Ok(view) = views.wait_for(condition) => Ok(view.clone()),
            () = self.mailbox.closed() => Err(no_session(&self.scope.name)),
        }
    }

    pub fn event(&self, at: Moment, kind: EventKind, message: String, data: Value) -> Change {
        let session = Some((self.scope.session, self.scope.name.clone()));
        Change::Event(Event { at, owner: self.scope.owner, kind, session, message, data })
    }

    pub fn wrong_state(&self, verb: &str) -> Error {
        let (name, record) = (&self.scope.name, self.record());
        let message = format!("cannot {verb} session '{name}': it is {}", record.state.name());
        let hint = match record.state {
            State::Stopped { .. } | State::Failed { .. } => {
                format!("see how it ended with `tendle logs {name}`")
            }
            _ => format!("run `tendle show {name}`"),
        };
        Error::new(Code::WrongState, message, hint)
    }
}
