//! Takes a session over from an earlier engine, or brings it back after a reboot.
//!
//! A new supervisor compares the record with the keeper's status, and finishes whatever step was
//! cut short.

use std::{fs, sync::Arc, time::Duration};

use serde_json::json;
use tendle_core::{Result, lifecycle::State, output::Stream, restart::Policy};
use tendle_keeper::protocol::Command;
use tendle_store::{Change, SessionRecord};
use tokio::sync::oneshot;

use super::Supervisor;
use crate::secrets;

impl Supervisor {
    /// The answer comes once the record tells the truth.
    pub fn adopt(mut self) -> oneshot::Receiver<()> {
        let (reply, adopted) = oneshot::channel();
        tokio::spawn(async move {
            Box::pin(self.reconcile()).await;
            Box::pin(self.catch_up()).await;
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
        self.finish_removal_if_begun().await;
        if self.is_removed {
            return;
        }
        let record = self.session.record();
        if record.sandbox.is_some() {
            self.session.clear_litter();
        }
        if self.conclude_if_restored().await {
            return;
        }
        let has_program =
            self.link.as_ref().is_some_and(|link| matches!(link.status.launched, Some(Ok(_))));
        // A new process has had no input yet, unlike one that came back.
        let is_new = self.link.as_ref().is_some_and(|link| link.status.fed == 0);
        // An agent's conversation does not outlast a park without memory, so its process must not.
        let is_left_over = self.session.is_agent
            && !is_new
            && self.parked_as().is_some_and(|it| it.image().is_none());
        if record.state.is_parked() && has_program && !is_left_over {
            // Whether it was on its way out or back, nothing is lost or spent by a pause.
            let _ = self.session.unseal();
            self.parked_as().inspect(|parked| self.take_up_talk(parked));
            is_new.then(|| self.end_agent(None));
            let state =
                State::Paused { breach: record.state.breach().cloned(), at: self.engine.now() };
            self.mark_awake(
                state,
                "paused, since the daemon ended during a park or wake".into(),
                json!({}),
            )
            .await;
        } else if !record.state.has_keeper() {
            return self.dismiss_keeper().await;
        }
        if record.state == State::Starting {
            let is_first_run =
                record.manifest().is_none() && record.starts <= 1 && record.restarts == 0;
            match &self.link {
                Some(_) if has_program => self.mark_running().await,
                // The client repeats its request, and then this session must not be in the way.
                link if is_first_run && (link.is_some() || self.never_ran()) => {
                    return self.forget();
                }
                _ => self.dismiss_keeper().await,
            }
        }
        if self.link.is_none() {
            let is_service =
                record.manifest().is_some() || record.restart_policy() != Policy::Never;
            if !is_service || !record.state.should_run() {
                return self.conclude().await;
            }
            if let Err(error) = self.come_back(&record).await {
                self.fail(format!("it could not come back after a reboot: {}", error.message))
                    .await;
            }
            return;
        }
        if matches!(record.state, State::Restarting { .. })
            && self.link.as_ref().is_some_and(|link| link.status.life == record.life)
        {
            self.note_relaunch().await;
        }
        self.reopen_forwards().await;
        self.read_all_lines().await;
        self.check_reported_spend().await;
        // The last engine may have died between writing a step down and carrying it out.
        let command = match self.session.record().state {
            State::Paused { .. } => Command::Freeze,
            State::Stopping { grace_ms, .. } => Command::Stop { grace_ms },
            _ => Command::Thaw,
        };
        self.command(&command).await;
    }

    /// The original of a session from a backup may still run, even on this machine. So nothing is
    /// started for it, and no process that bears its id is ended.
    async fn conclude_if_restored(&mut self) -> bool {
        let mark = self.session.directory.join(tendle_backup::INTERRUPTED);
        let Ok(cause) = fs::read_to_string(&mark) else { return false };
        let is_news = self.link.is_none() && self.session.record().state.has_keeper();
        if is_news {
            self.read_last_lines().await;
            self.end_agent(None);
            self.fail(cause).await;
        }
        if self.engine.store.sync().await.is_ok() {
            let _ = fs::remove_file(mark);
        }
        is_news
    }

    /// Nobody asked for this start, so it renews no budget.
    async fn come_back(&mut self, record: &SessionRecord) -> Result<()> {
        self.clear_up().await;
        let _claim = self.engine.claim_room(&self.session)?;
        if let Some(breach) = self.standing_breach() {
            return Err(breach.error(None));
        }
        let secrets = match record.sandbox {
            Some(_) => self.engine.sealed_secrets(record)?,
            None => secrets::resolve(record.config.secrets(), None, &self.engine.options.home)?,
        };
        let restarts = record.restarts.saturating_add(1);
        let record = Arc::new(SessionRecord {
            state: State::Starting,
            restarts,
            life: 0,
            foreground: false,
            ..record.clone()
        });
        self.engine.store.propose(vec![Change::Session(record.clone())])?;
        self.publish(|view| view.record = record);
        self.note("its keeper is gone, as after a reboot", Stream::Note).await;
        self.begin(&secrets).await
    }
}
