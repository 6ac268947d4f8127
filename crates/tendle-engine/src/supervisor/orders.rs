//! What the supervisor does when it is asked.

use std::path::PathBuf;

use serde_json::json;
use tendle_core::{
    Result,
    checkpoint::Holds,
    event::EventKind,
    lifecycle::{Reason, State},
    manifest::Hook,
    output::Stream,
};
use tendle_keeper::protocol::Command;
use tendle_store::{Change, SessionRecord};
use tokio::time::Instant;

use super::Supervisor;
use crate::session::{Edit, Order, SHORT_GRACE_MS, Woken};

const DEFAULT_GRACE_MS: u64 = 30_000;
/// For the pause and resume commands of an adapter.
const HOOK_TIMEOUT_MS: u64 = 10_000;

impl Supervisor {
    pub(super) async fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Start(start) => return self.start(start).await,
            Order::Stop { grace_ms } if self.link.is_some() => {
                // A paused program must not get half a minute of work out of being stopped.
                let is_paused = matches!(self.session.record().state, State::Paused { .. });
                self.stop(
                    Reason::Asked,
                    grace_ms.unwrap_or(if is_paused { SHORT_GRACE_MS } else { DEFAULT_GRACE_MS }),
                )
                .await;
            }
            Order::Stop { .. } if self.session.record().state.is_parked() => {
                return self.stop_parked().await;
            }
            Order::Stop { .. } => return Err(self.session.wrong_state("stop")),
            Order::Pause => return self.pause().await,
            Order::Resume { files_only, near, answer } => {
                _ = answer.send(self.resume(files_only, near).await)
            }
            Order::Save(cause, then, answer) => _ = answer.send(self.save(cause, then).await),
            Order::Restore(choice, answer) => {
                _ = answer.send(self.restore(&choice.checkpoint, choice.files_only).await)
            }
            Order::DeleteCheckpoint(id) => return self.delete_checkpoint(&id).await,
            Order::UnpackFiles => return self.unpack_files().await,
            Order::Resize(resize) => {
                self.command(&Command::Resize { size: resize.size, redraw: resize.redraw }).await
            }
            Order::Interrupt | Order::Input { .. } if self.session.is_agent => {
                return Err(self.session.is_no_terminal());
            }
            Order::Interrupt => {
                self.interrupted_at = Some(Instant::now());
                self.command(&Command::Interrupt).await;
            }
            Order::Flush => self.command(&Command::Flush).await,
            Order::Input { offset, last, bytes } => match &mut self.link {
                Some(link) if link.status.input_backlog => {
                    return Err(self.session.wrong_state("send more input to"));
                }
                Some(link) => link.ask(&Command::Input { offset, last }, &bytes).await,
                None if self.session.record().state.is_parked() => {
                    return Err(self.session.wrong_state("send input to"));
                }
                None => {}
            },
            Order::Desk(work) => return self.ask_at_desk(work).await,
            Order::HostRefused(host) => self.at_desk(|desk, scene| desk.ask_for_host(&host, scene)),
            Order::Edit(edit) => return self.edit(edit).await,
            Order::Remove(remove) => return self.remove(remove).await,
            Order::Enforce(breach) => self.enforce_if_standing(&breach).await,
            Order::Recheck => self.check_reported_spend().await,
            Order::CloseLines => self.close_lines().await,
            Order::Notice(text) => self.note(&text, Stream::Notice).await,
            Order::Overruled(how) => {
                let record = SessionRecord {
                    overruled: Some(how.clone()),
                    ..(*self.session.record()).clone()
                };
                self.take(self.step(record, EventKind::AccountChanged, how, json!({}))).await;
            }
            Order::Refused(error) => {
                let calls = self
                    .engine
                    .books
                    .lock()
                    .of(&self.session.scope)
                    .next()
                    .map_or(0, |own| own.own.total.calls);
                self.publish(|view| view.refusal = Some((error, calls)));
                // The next engine has to know too.
                self.session.is_agent.then(|| self.at_desk(|_, _| {}));
            }
        }
        Ok(())
    }

    /// Works on a full disk too. A second stop can shorten the grace period.
    pub(super) async fn stop(&mut self, reason: Reason, grace_ms: u64) {
        let record = self.session.record();
        let reason = match &record.state {
            State::Stopping { reason: earlier @ Reason::Budget(_), .. } => earlier.clone(),
            _ => reason,
        };
        if matches!(record.state, State::Paused { .. }) {
            self.publish(|view| view.thawed_at = Some(Instant::now()));
        }
        let why = if let Reason::Fault(cause) = &reason {
            format!(", since {cause}")
        } else {
            String::new()
        };
        let message =
            format!("stopping{why}: SIGTERM now, SIGKILL after {} s", grace_ms as f64 / 1000.0);
        // A restart that has not happened does not count.
        let is_between_lives =
            self.link.as_ref().is_some_and(|link| link.status.life < record.life);
        let restarts = record.restarts
            - u32::from(is_between_lives && matches!(record.state, State::Restarting { .. }));
        let record = SessionRecord {
            state: State::Stopping { reason, grace_ms },
            restarts,
            ..(*record).clone()
        };
        self.take(self.step(record, EventKind::SessionStopping, message, json!({}))).await;
        self.command(&Command::Stop { grace_ms }).await;
    }

    async fn pause(&mut self) -> Result<()> {
        if self.session.record().state != State::Running {
            return Err(self.session.wrong_state("pause"));
        }
        self.session.require("pause", |manifest| manifest.pause)?;
        self.run_hook(Hook::Pause).await;
        match self.session.record().state {
            State::Running => {}
            // A budget was quicker.
            State::Paused { .. } => return Ok(()),
            _ => return Err(self.session.wrong_state("pause")),
        }
        let state = State::Paused { breach: None, at: self.engine.now() };
        self.take(self.step_to(state, EventKind::SessionPaused, "paused".into(), json!({}))).await;
        self.command(&Command::Freeze).await;
        Ok(())
    }

    pub(super) async fn resume(
        &mut self,
        files_only: bool,
        near: Option<PathBuf>,
    ) -> Result<Woken> {
        let record = self.session.record();
        if !record.state.name().is_suspended() || (files_only && !record.state.is_parked()) {
            return Err(self.session.wrong_state(if files_only { "wake" } else { "resume" }));
        }
        let obstacle = record
            .state
            .breach()
            .map_or_else(|| self.standing_breach(), |breach| self.engine.obstacle(&record, breach));
        if let Some(breach) = obstacle {
            return Err(breach.error(Some(&record.name)));
        }
        if record.state.is_parked() {
            return self.wake(files_only, near).await;
        }
        self.engine.claim_room_and_disk(&self.session)?;
        let step =
            self.step_to(State::Running, EventKind::SessionResumed, "resumed".into(), json!({}));
        self.engine.store.propose(step.changes)?;
        self.note(&step.message, Stream::Note).await;
        self.command(&Command::Thaw).await;
        self.publish(|view| (view.record, view.thawed_at) = (step.record, Some(Instant::now())));
        self.run_hook(Hook::Resume).await;
        Ok(Woken { holds: Holds::Memory, reason: None, undo: None })
    }

    pub(super) async fn begin_hook(&mut self, hook: Hook) {
        self.command(&Command::RunHook { hook, timeout_ms: HOOK_TIMEOUT_MS }).await;
    }

    /// Waits for its end, and keeps the budget meanwhile.
    async fn run_hook(&mut self, hook: Hook) {
        self.begin_hook(hook).await;
        while self.session.record().state == State::Running {
            let has_unread = self.has_unread_output();
            match self.link.as_mut().filter(|link| link.status.hooks.get(&hook) == Some(&None)) {
                Some(_) if has_unread => tokio::task::yield_now().await,
                Some(link) => link.listen().await,
                None => return,
            }
            self.follow_keeper().await;
        }
    }

    async fn edit(&mut self, edit: Edit) -> Result<()> {
        let before = self.session.record();
        let mut record = (*before).clone();
        let (kind, message) = edit(&mut record)?;
        self.engine.check_terms(&record, Some(&before.config))?;
        let unbound =
            before.keys.values().copied().filter(|id| !record.keys.values().any(|kept| kept == id));
        let orphaned = self.engine.keys.nameless(unbound);
        let mut step = self.step(record, kind, message, json!({}));
        step.changes.extend(orphaned.iter().copied().map(Change::KeyRemoved));
        self.propose(step).await?;
        orphaned.into_iter().for_each(|id| self.engine.keys.remove(id));
        self.check_reported_spend().await;
        if before.sandbox.is_some() {
            // Its forks spend from its budget.
            self.engine.recheck_all(before.owner);
            self.apply_retention();
        }
        self.review_approvals();
        self.update_forwards(true).await
    }
}
