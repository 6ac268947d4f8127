//! How a program starts, is adopted and ends.

use std::{
    fs, net::SocketAddr, os::unix::fs::DirBuilderExt, path::PathBuf, sync::Arc, time::Duration,
};

use serde_json::json;
use tendle_core::{
    Code, Context, Error, Result,
    event::EventKind,
    lifecycle::{Isolation, State},
};
use tendle_keeper::{
    protocol::{Command, Launch},
    spool, tree,
};
use tendle_store::Change;
use tokio::sync::oneshot;

use super::{Link, Supervisor};
use crate::{Engine, listener::Listener};

impl Supervisor {
    /// Starts the program. `launch` is given the address of its gateway. If that fails, the
    /// session is forgotten, so its name is free again.
    pub fn launch(
        mut self,
        launch: impl FnOnce(SocketAddr) -> Launch + Send + 'static,
    ) -> oneshot::Receiver<Result<()>> {
        let (reply, outcome) = oneshot::channel();
        tokio::spawn(async move {
            let started = Box::pin(self.start(launch)).await;
            if started.is_err() {
                self.forget();
            }
            let _ = reply.send(started);
            self.run().await;
        });
        outcome
    }

    async fn start(&mut self, launch: impl FnOnce(SocketAddr) -> Launch) -> Result<()> {
        let session = self.session.clone();
        for directory in [session.spool(), session.home()] {
            fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(directory)
                .doing("make the session's directory")?;
        }
        let address = self.engine.spawner.spawn(&session.control_socket(), &session.spool()).await;
        let address = address.doing("start a keeper")?;
        self.connect().await.doing("reach the new keeper")?;
        if let Some(link) = &mut self.link {
            link.ask(&Command::Launch(launch(address)), &[]).await;
        }
        match self.link.as_ref().and_then(|link| link.status.launched.clone()) {
            Some(Err(error)) => return Err(error),
            None if self.never_ran() => {
                let hint = "look for the cause in daemon.log in the state directory";
                return Err(Error::new(
                    Code::StartFailed,
                    "the session's keeper ended before the program started",
                    hint,
                ));
            }
            _ => self.mark_running().await,
        }
        self.follow_keeper().await;
        Ok(())
    }

    async fn connect(&mut self) -> std::io::Result<()> {
        if let Some((link, socket)) = Link::connect(&self.session.control_socket()).await? {
            self.listener = Some(Listener::start(&self.engine, &self.session, socket)?);
            self.link = Some(link);
        }
        Ok(())
    }

    fn never_ran(&self) -> bool {
        spool::read(&self.session.spool(), 0).unwrap_or_default().bytes.is_empty()
    }

    async fn mark_running(&mut self) {
        let record = self.session.record();
        let place = match record.isolation {
            Isolation::None => "on this host",
            Isolation::Sandbox => "in a sandbox",
        };
        let message = format!("started {place}");
        self.take(self.step_to(State::Running, EventKind::SessionStarted, message, json!({})))
            .await;
    }

    /// Takes over from an earlier engine. The answer comes once the record tells the truth.
    pub fn adopt(mut self) -> oneshot::Receiver<()> {
        let (reply, adopted) = oneshot::channel();
        tokio::spawn(async move {
            Box::pin(self.reconcile()).await;
            let _ = reply.send(());
            self.run().await;
        });
        adopted
    }

    async fn reconcile(&mut self) {
        // A keeper that cannot be reached is not a dead one, and its program must not be ended.
        while let Err(error) = self.connect().await {
            tracing::error!(
                "cannot adopt the keeper of session '{}': {error}",
                self.session.scope.name
            );
            tokio::time::sleep(Duration::from_secs(10)).await;
        }
        let state = self.session.record().state.clone();
        if state.name().has_ended() {
            return self.dismiss_keeper().await;
        }
        let has_launched =
            self.link.as_ref().is_some_and(|link| matches!(link.status.launched, Some(Ok(_))));
        match state {
            State::Starting if has_launched => self.mark_running().await,
            // The client repeats its request, and then this session must not be in the way.
            State::Starting if self.link.is_some() || self.never_ran() => return self.forget(),
            _ if self.link.is_none() => return self.conclude().await,
            _ => {}
        }
        while self.has_unread_output() {
            self.read_lines();
            tokio::task::yield_now().await;
        }
        self.check_reported_spend().await;
        // The last engine may have died between writing a step down and carrying it out.
        let command = match self.session.record().state {
            State::Paused { .. } => Command::Freeze,
            State::Stopping { grace_ms, .. } => Command::Stop { grace_ms },
            _ => Command::Thaw,
        };
        self.command(&command).await;
        self.follow_keeper().await;
    }

    pub(super) async fn command(&mut self, command: &Command) {
        if let Some(link) = &mut self.link {
            link.ask(command, &[]).await;
        }
    }

    /// The program has ended, or its keeper has.
    pub(super) async fn conclude(&mut self) {
        self.listener = None;
        let status = self.link.as_ref().map(|link| link.status.clone()).unwrap_or_default();
        if status.exit.is_none() {
            let (id, leader) = (self.session.scope.session, status.launched.and_then(Result::ok));
            let _ = tokio::task::spawn_blocking(move || tree::sweep(id, leader)).await;
        }
        self.read_last_lines().await;

        let lost = || State::Failed {
            cause: "its keeper died or the machine restarted, so the program was ended".into(),
            exit: None,
        };
        let state = status.exit.map_or_else(lost, |exit| self.session.record().state.after(exit));
        let data = json!({"exit_code": state.exit().map(|exit| exit.code())});
        let (kind, message) = match &state {
            State::Failed { cause, .. } => (EventKind::SessionFailed, format!("failed: {cause}")),
            _ => {
                (EventKind::SessionStopped, format!("stopped with exit code {}", data["exit_code"]))
            }
        };
        let step = self.step_to(state, kind, message, data);
        // The keeper remembers the exit until it is on record.
        if self.engine.store.record(step.changes) {
            self.dismiss_keeper().await;
        } else {
            tokio::spawn(dismiss_once_stored(
                self.engine.clone(),
                self.link.take(),
                self.session.control_socket(),
            ));
        }
        self.show(step.record, &step.message).await;
    }

    async fn dismiss_keeper(&mut self) {
        self.listener = None;
        dismiss(self.link.take(), self.session.control_socket()).await;
    }

    /// What takes the session and its own keys out of the store. Its spend stays.
    pub(super) fn removal(&self) -> Vec<Change> {
        let keys = self.engine.keys.nameless(self.session.record().keys.values().copied());
        keys.into_iter()
            .map(Change::KeyRemoved)
            .chain([Change::SessionRemoved(self.session.scope.session)])
            .collect()
    }

    pub(super) fn leave_engine(&mut self) {
        let (engine, scope) = (&self.engine, &self.session.scope);
        engine
            .keys
            .nameless(self.session.record().keys.values().copied())
            .into_iter()
            .for_each(|id| engine.keys.remove(id));
        engine.sessions.lock().remove(&(scope.owner, scope.name.clone()));
        engine.books.lock().accounts.remove(&scope.session);
        self.is_removed = true;
    }

    /// A keeper without a program leaves when its connection closes.
    fn forget(&mut self) {
        (self.link, self.listener) = (None, None);
        self.engine.store.record(self.removal());
        let _ = fs::remove_dir_all(&self.session.directory);
        self.leave_engine();
    }
}

async fn dismiss(link: Option<Link>, socket: PathBuf) {
    if let Some(link) = link {
        link.dismiss().await;
    }
    let _ = fs::remove_file(socket);
}

async fn dismiss_once_stored(engine: Arc<Engine>, link: Option<Link>, socket: PathBuf) {
    while engine.store.sync().await.is_err() {
        engine.store.next_commit().await;
    }
    dismiss(link, socket).await;
}
