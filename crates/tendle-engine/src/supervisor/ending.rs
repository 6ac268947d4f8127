//! What follows when a program has ended.

use std::{fs, time::Duration};

use serde_json::json;
use tendle_core::{
    event::EventKind,
    lifecycle::{Exit, State},
    restart::Decision,
};
use tendle_keeper::tree;
use tendle_store::{SessionRecord, Store};

use super::Supervisor;

/// An end this soon after Ctrl-C was asked for, and is neither a failure nor cause for a restart.
const INTERRUPT_EFFECT: Duration = Duration::from_secs(10);
const SIGKILL: Exit = Exit::Signal(9);

impl Supervisor {
    pub(super) async fn conclude_if_ended(&mut self) {
        let Some(link) = &self.link else { return };
        let record = self.session.record();
        // While a restart is pending, the keeper still tells of the last life's end.
        let is_news =
            link.status.life == record.life || !matches!(record.state, State::Restarting { .. });
        if link.is_broken() && *self.engine.closing.borrow() {
            // The machine is shutting down. The record stays as it is, so the session comes back.
            (self.link, self.listener) = (None, None);
        } else if link.is_broken() || (link.status.exit.is_some() && is_news) {
            self.conclude().await;
        }
    }

    /// Ends what a dead keeper has left, and reads its last output. Of an agent, returns
    /// whether it had ever been ready, and what it last said.
    pub(super) async fn clear_up(&mut self) -> Option<(bool, String)> {
        let status = self.link.as_ref().map(|link| link.status.clone()).unwrap_or_default();
        // A sandbox ends with its keeper.
        if status.exit.is_none() && self.session.record().sandbox.is_none() {
            let (id, leader) = (
                self.session.scope.session,
                status.launched.clone().and_then(Result::ok).filter(|pid| *pid != 0),
            );
            let _ = tokio::task::spawn_blocking(move || tree::sweep(id, leader)).await;
        }
        self.read_last_lines().await;
        self.end_agent(status.exit)
    }

    /// The program has ended, or its keeper has.
    pub(super) async fn conclude(&mut self) {
        let agent = self.clear_up().await;
        let (record, now) = (self.session.record(), self.engine.now());
        let status = self.link.as_ref().map(|link| link.status.clone()).unwrap_or_default();
        let Some(exit) = status.exit else {
            // What was paused or being stopped has not failed by ending with the machine.
            if !record.state.should_run() {
                return self
                    .finish(State::Stopped {
                        breach: record.state.breach().cloned(),
                        exit: SIGKILL,
                    })
                    .await;
            }
            return self
                .fail("its keeper died or the machine restarted, so the program was ended".into())
                .await;
        };
        if self.interrupted_at.take().is_some_and(|at| at.elapsed() < INTERRUPT_EFFECT)
            && record.state == State::Running
        {
            return self.finish(State::Stopped { breach: None, exit }).await;
        }
        let (mut state, settings) = (record.state.after(exit), record.config.settings());
        let lived = now.since(record.started_at);
        let (mut cause, uptime) = match (&state, status.launched) {
            (_, Some(Err(error))) => (error.message, Duration::ZERO),
            // The time that it took to notice a fault was not healthy.
            (State::Failed { cause, .. }, _) if record.state != State::Running => {
                (cause.clone(), lived.saturating_sub(settings.health.longest_unnoticed()))
            }
            _ => (format!("the program {exit}"), lived),
        };
        if exit == SIGKILL
            && record.state == State::Running
            && settings.process.memory_bytes.is_some()
        {
            cause += ", as it is when it reaches process.memory";
        }
        // An agent is not done until it is stopped. One that has never worked would only fail again.
        let is_hopeless =
            agent.as_ref().is_some_and(|(was_ready, _)| !was_ready && record.restarts == 0);
        if let Some((_, last_words)) = agent.filter(|_| record.state == State::Running) {
            cause += &last_words;
            state = State::Failed { cause: cause.clone(), exit: Some(exit) };
        }
        let has_failed = matches!(state, State::Failed { .. });
        let can_restart = record.state.should_run()
            && !is_hopeless
            && self.link.as_ref().is_some_and(|link| !link.is_broken());
        let decision =
            settings.restart.decide(record.restart_policy(), has_failed, uptime, record.streak);
        match decision {
            Decision::Restart { delay, streak } if can_restart => {
                let message = format!("{cause}; restarting in {} s", delay.as_secs_f64());
                let next = SessionRecord {
                    state: State::Restarting { at: now.plus(delay), cause },
                    restarts: record.restarts.saturating_add(1),
                    life: record.life.saturating_add(1),
                    streak,
                    ..(*record).clone()
                };
                return self
                    .take(self.step(
                        next,
                        EventKind::SessionRestarting,
                        message,
                        json!({"exit_code": exit.code()}),
                    ))
                    .await;
            }
            Decision::GiveUp if can_restart => {
                cause += &format!(
                    ", and restart.limit allows no more than {} restarts in a row",
                    settings.restart.limit
                )
            }
            _ => {}
        }
        if has_failed {
            state = State::Failed { cause, exit: Some(exit) };
        }
        self.finish(state).await;
    }

    pub(super) async fn fail(&mut self, cause: String) {
        self.finish(State::Failed { cause, exit: None }).await;
    }

    pub(super) async fn finish(&mut self, state: State) {
        let data = json!({"exit_code": state.exit().map(Exit::code)});
        let (kind, message) = match &state {
            State::Failed { cause, .. } => (EventKind::SessionFailed, format!("failed: {cause}")),
            _ => {
                (EventKind::SessionStopped, format!("stopped with exit code {}", data["exit_code"]))
            }
        };
        let step = self.step_to(state, kind, message, data);
        self.publish(|_| {});
        // The keeper remembers the exit until it is on record.
        if self.engine.store.record(step.changes) {
            self.dismiss_keeper().await;
        } else {
            (self.leaving, self.listener) = (self.link.take(), None);
        }
        self.show(step.record, &step.message).await;
    }

    pub(super) async fn dismiss_keeper(&mut self) {
        self.listener = None;
        for link in [self.link.take(), self.leaving.take()].into_iter().flatten() {
            link.dismiss().await;
        }
        let _ = fs::remove_file(self.session.control_socket());
    }
}

/// Waits, for as long as the disk stays full, until everything so far is on record.
pub(super) async fn stored(store: &Store) {
    while store.sync().await.is_err() {
        store.next_commit().await;
    }
}
