//! The handle through which everything but its supervisor reaches a session.

use std::{
    collections::BTreeMap,
    fmt::Display,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, AtomicU64},
    },
    time::Duration,
};

use serde_json::Value;
use tendle_api::{
    checkpoint::Choice,
    run::{Resize, Start},
    session::Remove,
    status::DiffSize,
};
use tendle_core::{
    Code, Digest, Error, Moment, Result,
    agent::{Desk, Scene},
    budget::Breach,
    checkpoint::{Cause, Checkpoint, Holds},
    event::{Event, EventKind},
    lifecycle::{Exit, State},
    manifest::{Hook, Manifest, Support},
};
use tendle_keeper::protocol::CHANNELS;
use tendle_snapshot::Progress;
use tendle_store::{Change, Program, SandboxRecord, Scope, SessionRecord};
use tokio::{
    sync::{Mutex, OwnedMutexGuard, mpsc, oneshot, watch},
    time::{Instant, timeout},
};

use crate::{engine::no_session, supervisor::Then};

pub const DIRECTORY: &str = "sessions";
pub const CONTROL_SOCKET: &str = "keeper.sock";

/// From SIGTERM to SIGKILL, when nobody wants to wait.
pub const SHORT_GRACE_MS: u64 = 2000;

pub struct Session {
    pub scope: Arc<Scope>,
    pub directory: PathBuf,
    pub is_agent: bool,
    /// Held while the desk is changed, since the gateway notes how calls end there too.
    pub desk_lock: parking_lot::Mutex<()>,
    /// With the two trees that it was measured between.
    pub diff_size: parking_lot::Mutex<Option<([Digest; 2], DiffSize)>>,
    /// Only the supervisor writes to this.
    pub view: watch::Sender<View>,
    /// How far a foreground client has read. Output after that is not rotated away.
    pub reader_at: watch::Sender<Option<u64>>,
    /// Model calls ask for room one at a time, in the order of their arrival.
    pub call_line: Mutex<()>,
    /// Held while a sandbox without a program has the session's files.
    pub visit: Arc<Mutex<()>>,
    pub progress: Progress,
    /// See [`Claim`](crate::team::Claim).
    pub claims: AtomicU32,
    pub was_claimed: AtomicBool,
    /// Of a member's session: its folder and its upload, as last measured.
    pub own_bytes: AtomicU64,
    pub origin_bytes: AtomicU64,
    /// It has grown while its account was over its disk limit, and no pause holds its commands.
    pub is_overgrown: tokio::sync::Notify,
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
}

pub type Request = (Order, Option<Answer<()>>);

impl Session {
    pub fn record(&self) -> Arc<SessionRecord> {
        self.view.borrow().record.clone()
    }

    pub fn desk(&self) -> Arc<Desk> {
        self.view.borrow().desk.clone()
    }

    /// Its log.
    pub fn spool(&self) -> PathBuf {
        self.directory.join("spool")
    }

    /// What its program prints, which is its log too unless it is ACP.
    pub fn keepers_spool(&self) -> PathBuf {
        if self.is_agent { self.directory.join("acp") } else { self.spool() }
    }

    pub fn require_agent(&self) -> Result<()> {
        let name = &self.scope.name;
        let hint = format!(
            "start one with `tendle run --agent claude`, or write to this program with `tendle send {name} TEXT`"
        );
        self.is_agent.then_some(()).ok_or_else(|| {
            Error::new(Code::NoAgent, format!("session '{name}' has no agent"), hint)
        })
    }

    pub fn is_no_terminal(&self) -> Error {
        let name = &self.scope.name;
        let hint = format!(
            "use `tendle tell {name} TEXT`, `tendle interrupt {name}` and `tendle logs {name} -f`"
        );
        Error::new(
            Code::Unsupported,
            format!("session '{name}' is an agent, whose stdin is for ACP"),
            hint,
        )
    }

    pub fn home(&self) -> PathBuf {
        self.directory.join("home")
    }

    /// Where the program starts.
    pub fn working_directory(&self, record: &SessionRecord) -> String {
        match (&record.config.settings().process.directory, &record.program) {
            (Some(directory), _) | (None, Program::Command { directory, .. }) => directory.clone(),
            (None, Program::Adapter { .. }) => self.home().to_string_lossy().into(),
        }
    }

    pub fn memory(&self) -> PathBuf {
        self.home().join("memory")
    }

    pub fn control_socket(&self) -> PathBuf {
        self.directory.join(CONTROL_SOCKET)
    }

    pub fn channels(&self) -> PathBuf {
        self.directory.join(CHANNELS)
    }

    pub fn sandbox<'a>(&self, record: &'a SessionRecord) -> Result<&'a SandboxRecord> {
        record.sandbox.as_ref().ok_or_else(|| {
            let message = format!(
                "session '{}' runs on this host, and only a sandbox can do that",
                record.name
            );
            Error::new(
                Code::Unsupported,
                message,
                "start it with `tendle run`, without `--isolation none`",
            )
        })
    }

    /// Two overlays must never share their files.
    pub async fn lock_files(&self, patience: Duration) -> Result<OwnedMutexGuard<()>> {
        timeout(patience, self.visit.clone().lock_owned()).await.map_err(|_| {
            let message =
                format!("an `exec` or `cp` has the files of session '{}'", self.scope.name);
            Error::new(Code::WrongState, message, "try again when that has ended")
        })
    }

    /// For an order that has more to say than that it worked.
    pub async fn obtain<T>(&self, order: impl FnOnce(Answer<T>) -> Order) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.ask(order(answer)).await?;
        answered.await.unwrap_or_else(|_| Err(no_session(&self.scope.name)))
    }

    pub async fn resume(&self, files_only: bool, near: Option<PathBuf>) -> Result<Woken> {
        self.obtain(|answer| Order::Resume { files_only, near, answer }).await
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

    /// A plain command can do everything. An adapter can do what it declares.
    pub fn require(&self, capability: &str, support: fn(&Manifest) -> Support) -> Result<()> {
        if self
            .record()
            .manifest()
            .is_some_and(|manifest| support(manifest) == Support::Unsupported)
        {
            let message = format!(
                "the adapter of session '{}' declares {capability} unsupported on linux",
                self.scope.name
            );
            let hint = format!(
                "if it does work, add [capabilities.{capability}] with linux = \"guaranteed\" to its manifest, and register that with --replace"
            );
            return Err(Error::new(Code::Unsupported, message, hint));
        }
        Ok(())
    }

    pub fn wrong_state(&self, verb: &str) -> Error {
        let (name, record) = (&self.scope.name, self.record());
        let message = format!("cannot {verb} session '{name}': it is {}", record.state.name());
        let hint = match record.state {
            State::Registered | State::Stopped { .. } | State::Failed { .. } => {
                format!("start it with `tendle start {name}`")
            }
            State::Restarting { .. } => {
                format!("to skip its back-off, run `tendle restart {name}`")
            }
            State::Paused { .. } => format!("run `tendle resume {name}`"),
            State::Parked { .. } => format!("run `tendle wake {name}`"),
            _ => format!("run `tendle show {name}`"),
        };
        Error::new(Code::WrongState, message, hint)
    }
}
