//! What the supervisor does when it is asked.

use std::fs;

use serde_json::json;
use tendle_api::session::Remove;
use tendle_core::{
    Code, Context, Error, Result, budget::Breach, event::EventKind, lifecycle::State,
    output::Stream,
};
use tendle_keeper::protocol::Command;
use tendle_store::Change;
use tokio::time::Instant;

use super::Supervisor;
use crate::session::{Edit, Order};

impl Supervisor {
    pub(super) async fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Stop { grace_ms } if self.link.is_some() => self.stop(None, grace_ms).await,
            Order::Stop { .. } => return Err(self.session.wrong_state("stop")),
            Order::Resume => return self.resume().await,
            Order::Interrupt => self.command(&Command::Interrupt).await,
            Order::Input(at, bytes) => match &mut self.link {
                Some(link) if link.status.input_backlog => {
                    return Err(self.session.wrong_state("send more input to"));
                }
                Some(link) => {
                    link.ask(&Command::Input { offset: at.offset, last: at.last }, &bytes).await
                }
                None => {}
            },
            Order::Edit(edit) => return self.edit(edit).await,
            Order::Remove(remove) => return self.remove(remove).await,
            Order::Enforce(breach) => self.enforce_if_standing(&breach).await,
            Order::Recheck => self.check_reported_spend().await,
            Order::CloseLines => self.close_lines().await,
            Order::Notice(text) => self.note(&text, Stream::Notice).await,
        }
        Ok(())
    }

    /// Works on a full disk too. A second stop can shorten the grace period.
    pub(super) async fn stop(&mut self, breach: Option<Breach>, grace_ms: u64) {
        let (breach, was_paused) = match self.session.record().state.clone() {
            State::Stopping { breach, .. } => (breach, false),
            state => (breach, matches!(state, State::Paused { .. })),
        };
        if was_paused {
            self.publish(|view| view.thawed_at = Some(Instant::now()));
        }
        let message =
            format!("stopping: SIGTERM now, SIGKILL after {} s", grace_ms as f64 / 1000.0);
        self.take(self.step_to(
            State::Stopping { breach, grace_ms },
            EventKind::SessionStopping,
            message,
            json!({}),
        ))
        .await;
        self.command(&Command::Stop { grace_ms }).await;
    }

    pub(super) async fn resume(&mut self) -> Result<()> {
        let record = self.session.record();
        let State::Paused { breach, .. } = &record.state else {
            return Err(self.session.wrong_state("resume"));
        };
        if let Some(breach) = self.engine.obstacle(&record, breach) {
            return Err(breach.error(Some(&record.name)));
        }
        let step =
            self.step_to(State::Running, EventKind::SessionResumed, "resumed".into(), json!({}));
        self.engine.store.propose(step.changes)?;
        self.note(&step.message, Stream::Note).await;
        self.command(&Command::Thaw).await;
        self.publish(|view| (view.record, view.thawed_at) = (step.record, Some(Instant::now())));
        Ok(())
    }

    async fn edit(&mut self, edit: Edit) -> Result<()> {
        let before = self.session.record();
        let mut record = (*before).clone();
        let (kind, message) = edit(&mut record)?;
        let unbound =
            before.keys.values().copied().filter(|id| !record.keys.values().any(|kept| kept == id));
        let orphaned = self.engine.keys.nameless(unbound);
        let mut step = self.step(record, kind, message, json!({}));
        step.changes.extend(orphaned.iter().copied().map(Change::KeyRemoved));
        self.propose(step).await?;
        orphaned.into_iter().for_each(|id| self.engine.keys.remove(id));
        self.check_reported_spend().await;
        Ok(())
    }

    async fn remove(&mut self, Remove { delete, .. }: Remove) -> Result<()> {
        let (session, name) = (self.session.clone(), &self.session.scope.name);
        if self.link.is_some() {
            let message =
                format!("cannot remove session '{name}': it is {}", session.record().state.name());
            return Err(Error::new(
                Code::WrongState,
                message,
                format!("run `tendle stop {name}` first, or add --force"),
            ));
        }
        // Files go first: that makes room on a full disk, and a repeat finishes what a crash leaves.
        let doomed = if delete { session.directory.clone() } else { session.spool() };
        let deleted = tokio::task::spawn_blocking(move || match fs::remove_dir_all(doomed) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        });
        deleted.await.doing("delete the session's files")?.doing("delete the session's files")?;
        let mut changes = self.removal();
        changes.push(session.event(
            self.engine.now(),
            EventKind::SessionRemoved,
            "removed".into(),
            json!({}),
        ));
        self.engine.store.record(changes);
        self.leave_engine();
        Ok(())
    }
}
