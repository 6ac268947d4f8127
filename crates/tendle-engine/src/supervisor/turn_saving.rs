//! The checkpoint after an agent's turn: its files at once, and its memory too if it stays idle.

use std::time::Duration;

use tendle_core::{
    Result,
    checkpoint::{Cause, Checkpoint, Memory},
    lifecycle::State,
};
use tendle_keeper::protocol::Command;
use tokio::time::Instant;

use super::{Supervisor, saving::Then};

/// A script's next instruction comes sooner, and does not have to wait for a dump.
const IDLE_DELAY: Duration = Duration::from_millis(500);
/// An agent whose save has to wait for others takes instructions meanwhile.
const CROWDED_DELAY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub struct FollowUp {
    pub due: Instant,
    number: u64,
    /// How many commands had been run beside the agent.
    channels: u64,
}

impl Supervisor {
    pub(super) async fn save_turn(&mut self) {
        let (record, desk) = (self.session.record(), self.session.desk());
        let can_save = record.sandbox.is_some()
            && self.link.is_some()
            && matches!(record.state, State::Running | State::Paused { .. });
        if let Some(instruction) = desk.standing.unsaved {
            let saved = if can_save { self.save_files().await } else { Ok(None) };
            self.command(&Command::LetGo).await;
            let saved = match saved {
                Ok(None) => None,
                saved => self.note_outcome(Cause::Turn, saved).await.ok().flatten(),
            };
            let channels = self.channels_so_far();
            self.driver.follow_up =
                saved.map(|number| FollowUp { due: Instant::now() + IDLE_DELAY, number, channels });
            self.at_desk(|desk, _| {
                desk.standing.unsaved = None;
                desk.queue.change(instruction, |it| it.checkpoint = saved);
            });
        }
        self.driver.follow_up.take_if(|_| self.session.desk().has_work());
        if let Some(turn) = self.driver.follow_up.take_if(|it| it.due <= Instant::now())
            && can_save
            && self.engine.criu(&record).is_ok()
        {
            let engine = self.engine.clone();
            let Ok(_permit) = engine.idle_saves.try_acquire() else {
                let due = Instant::now() + CROWDED_DELAY;
                return self.driver.follow_up = Some(FollowUp { due, ..turn });
            };
            self.command(&Command::Measure).await;
            // The agent may only now have written the last of its conversation down. What anybody
            // else has done since is not part of the turn.
            let is_last = self
                .session
                .view
                .borrow()
                .checkpoints
                .last()
                .is_some_and(|it| it.number == turn.number);
            let number =
                (is_last && self.channels_so_far() == turn.channels).then_some(turn.number);
            let _ = self.save_as(number, Cause::Turn, Then::GoOn).await;
        }
    }

    fn channels_so_far(&self) -> u64 {
        self.link.as_ref().map_or(0, |link| link.status.activity.channels)
    }

    /// Returns the checkpoint's number, unless nothing has changed.
    async fn save_files(&mut self) -> Result<Option<u64>> {
        let (engine, session, _lease) =
            (self.engine.clone(), self.session.clone(), self.engine.snapshots.lease());
        self.command(&Command::Hold(None)).await;
        let files = engine
            .with_store(&session, |store, it, progress| store.save(&it.checkout(), progress))
            .await?;
        self.command(&Command::LetGo).await;
        let view = session.view.borrow().clone();
        let origin = view.record.sandbox.as_ref().map(|sandbox| sandbox.origin);
        if view.checkpoints.last().map(|last| last.files).or(origin) == Some(files.tree) {
            return Ok(None);
        }
        engine.with_store(&session, |store, _, _| store.sync()).await?;
        let checkpoint = Checkpoint {
            number: view.next_checkpoint(),
            at: engine.now(),
            cause: Cause::Turn,
            files: files.tree,
            memory: Memory::Missing("it was taken between two turns".into()),
            bytes: files.bytes,
            added_bytes: files.added_bytes,
            talk: self.talk_now().map(Into::into),
        };
        self.keep(&checkpoint, None).await.map(|()| Some(checkpoint.number))
    }
}
