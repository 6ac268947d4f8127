//! The handle through which everything but its supervisor reaches a session.

mod order;
mod view;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, AtomicU64},
    },
    time::Duration,
};

pub use order::{Answer, DeskWork, Edit, Order, Request, Woken};
use serde_json::Value;
use tendle_api::status::DiffSize;
use tendle_core::{
    Code, Digest, Error, Moment, Result,
    agent::Desk,
    event::{Event, EventKind},
    lifecycle::State,
    manifest::{Manifest, Support},
};
use tendle_keeper::protocol::CHANNELS;
use tendle_snapshot::Progress;
use tendle_store::{
    Change, Program, SandboxRecord, Scope, SessionRecord,
    layout::{ACP_SPOOL, HOME, SPOOL},
};
use tokio::{
    sync::{Mutex, OwnedMutexGuard, mpsc, oneshot, watch},
    time::timeout,
};
pub use view::View;

use crate::engine::no_session;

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

impl Session {
    pub fn record(&self) -> Arc<SessionRecord> {
        self.view.borrow().record.clone()
    }

    pub fn desk(&self) -> Arc<Desk> {
        self.view.borrow().desk.clone()
    }

    /// Its log.
    pub fn spool(&self) -> PathBuf {
        self.directory.join(SPOOL)
    }

    /// What its program prints, which is its log too unless it is ACP.
    pub fn keepers_spool(&self) -> PathBuf {
        if self.is_agent { self.directory.join(ACP_SPOOL) } else { self.spool() }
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
        self.directory.join(HOME)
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
