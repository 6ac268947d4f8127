//! Goes on from a checkpoint: wakes and restores.

use std::{fs, path::PathBuf, time::Duration};

use serde_json::json;
use tendle_core::{
    Code, Context, Error, Result,
    checkpoint::{Cause, Checkpoint, Memory},
    event::EventKind,
    lifecycle::{Exit, State},
};
use tendle_keeper::protocol::Image;
use tendle_store::SessionRecord;
use tokio::time::Instant;

use super::{Supervisor, saving::Then};
use crate::{
    files::{discard, require_room},
    session::Woken,
};

/// A `cp` that has just returned may still be clearing up.
const VISIT_PATIENCE: Duration = Duration::from_secs(2);

impl Supervisor {
    pub(super) async fn await_visitors(&self) -> Result<()> {
        self.session.lock_files(VISIT_PATIENCE).await.map(drop)
    }

    /// Unpacks what it takes to go on from `checkpoint`, checking every hash, and changes nothing.
    async fn stage(&mut self, checkpoint: &Checkpoint, near: Option<PathBuf>) -> Result<()> {
        let (engine, session) = (self.engine.clone(), self.session.clone());
        [session.image(), session.next_checkout()].iter().for_each(|path| discard(path));
        session.reset_progress();
        let (files, image) = (checkpoint.files, checkpoint.image());
        let image = engine.with_store(&session, move |store, session, progress| {
            image.map_or(Ok(()), |image| store.unpack(image, &session.image(), progress))
        });
        let files = engine.with_store(&session, move |store, session, progress| {
            let near = near.unwrap_or_else(|| session.checkout());
            match session.is_sealed_as(files) {
                true => Ok(()),
                false => store.check_out(files, &session.next_checkout(), Some(&near), progress),
            }
        });
        let (image, files) = self.meanwhile(async { (image.await, files.await) }).await;
        files.and(image).map_err(|error| {
            [session.image(), session.next_checkout()].iter().for_each(|path| discard(path));
            let (name, number) = (&session.scope.name, checkpoint.number);
            match error.code {
                Code::CheckpointDamaged => Error::new(
                    error.code,
                    format!(
                        "checkpoint {number} of session '{name}' is damaged: {}",
                        error.message
                    ),
                    format!(
                        "find a whole one with `tendle verify {name}`, and `tendle restore` that"
                    ),
                ),
                _ => error,
            }
        })
    }

    /// The session is parked as `checkpoint`, so a crash in here loses nothing.
    fn take_staged_files(&self, checkpoint: &Checkpoint) -> Result<()> {
        let session = &self.session;
        if session.next_checkout().exists() {
            discard(&session.checkout());
            fs::rename(session.next_checkout(), session.checkout())
                .doing("put the session's files in place")?;
            session.seal(checkpoint.files);
        }
        Ok(())
    }

    /// From here on, the checkpoint that it was parked as is the past.
    pub(super) fn leave_checkpoint(&mut self) {
        if self.session.is_agent {
            self.at_desk(|desk, _| desk.standing.parked_as = None);
        }
    }

    pub(super) fn parked_as(&self) -> Option<Checkpoint> {
        let view = self.session.view.borrow();
        view.checkpoints.iter().find(|each| view.is_parked_at(each.number)).cloned()
    }

    /// Makes sure that a parked session's files are unpacked.
    pub(super) async fn unpack_files(&mut self) -> Result<()> {
        let Some(parked) = self.parked_as() else { return Ok(()) };
        let files = Checkpoint { memory: Memory::NoProgram, ..parked };
        let _lease = self.engine.snapshots.lease();
        self.stage(&files, None).await?;
        self.take_staged_files(&files)
    }

    pub(super) async fn wake(&mut self, files_only: bool, near: Option<PathBuf>) -> Result<Woken> {
        let parked = self.parked_as().ok_or_else(|| self.session.wrong_state("wake"))?;
        let checkpoint = without_memory_if(files_only, parked);
        self.await_visitors().await?;
        let _lease = self.engine.snapshots.lease();
        self.stage(&checkpoint, near).await?;
        self.go_on_from(&checkpoint).await.map(|()| Woken::from(&checkpoint))
    }

    /// Once it is staged. After a failure the session is still parked, with its image.
    async fn go_on_from(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let _claim = self.engine.claim_room_and_disk(&self.session)?;
        self.take_staged_files(checkpoint)?;
        let (record, name) = (self.session.record(), self.session.scope.name.clone());
        let memory = match &checkpoint.memory {
            Memory::NoProgram => {
                self.take_up_talk(checkpoint);
                self.leave_checkpoint();
                self.finish(State::Stopped { breach: None, exit: Exit::Code(0) }).await;
                return Ok(());
            }
            Memory::Missing(_) => {
                self.forget_lines();
                Ok(None)
            }
            Memory::Saved { init, .. } => self
                .engine
                .criu(&record)
                .map(|criu| Some((Image { directory: self.session.image(), criu }, *init))),
        };
        let launched = match (memory, self.engine.sealed_secrets(&record)) {
            (Ok(memory), Ok(secrets)) => self.launch(&secrets, memory).await,
            (Err(error), _) | (_, Err(error)) => Err(error),
        };
        let launched = launched.or_else(|error| {
            if error.code == Code::WakeFailed {
                require_room(&self.session.image(), "bring the session's memory back")?;
            }
            Err(error)
        });
        discard(&self.session.image());
        if let Err(error) = launched {
            self.dismiss_keeper().await;
            let error = match error.code {
                Code::WakeFailed | Code::MemoryNotSaved => Error::new(
                    Code::WakeFailed,
                    format!(
                        "the memory of session '{name}' cannot be brought back: {}",
                        error.message
                    ),
                    format!(
                        "its checkpoint is kept; `tendle wake {name} --files-only` starts the program again from its files"
                    ),
                ),
                _ => error,
            };
            self.announce(
                EventKind::CheckpointFailed,
                format!("not woken: {}", error.message),
                json!({"error": error}),
            )
            .await;
            return Err(error);
        }
        let message = match checkpoint.reason() {
            None => format!("woke from checkpoint {}, with its memory", checkpoint.number),
            Some(why) => {
                format!("started again from the files of checkpoint {}: {why}", checkpoint.number)
            }
        };
        self.take_up_talk(checkpoint);
        self.hear_all().await;
        self.mark_awake(State::Running, message, json!({"restored": checkpoint.holds()})).await;
        self.note_activity().await;
        Ok(())
    }

    pub(super) async fn mark_awake(
        &mut self,
        state: State,
        message: String,
        data: serde_json::Value,
    ) {
        let life = self.link.as_ref().map_or(0, |link| link.status.life);
        let record = SessionRecord { state, life, ..(*self.session.record()).clone() };
        self.publish(|view| view.thawed_at = Some(Instant::now()));
        self.take(self.step(record, EventKind::SessionResumed, message, data)).await;
        self.leave_checkpoint();
    }

    /// What is there now is saved first, and comes back if the checkpoint cannot.
    pub(super) async fn restore(&mut self, id: &str, files_only: bool) -> Result<Woken> {
        self.session.sandbox(&self.session.record())?;
        let target = without_memory_if(files_only, self.session.view.borrow().checkpoint(id)?);
        self.await_visitors().await?;
        let _lease = self.engine.snapshots.lease();
        self.stage(&target, None).await?;
        let (was, is_live) = (self.session.record().state.clone(), self.link.is_some());
        // Memory may fail to come back, and then what is running now has to.
        let then = match (is_live, target.image()) {
            (true, Some(_)) => Then::Park,
            (true, None) => Then::ParkAnyway,
            (false, _) => Then::GoOn,
        };
        let undo = match self.parked_as() {
            Some(parked) => Ok(parked),
            None => self.save(Cause::Restore, then).await.map_err(|error| match error.code {
                Code::MemoryNotSaved => {
                    let hint = format!(
                        "run `tendle stop {}` first, or add --files-only",
                        self.session.scope.name
                    );
                    Error { hint, ..error }
                }
                _ => error,
            }),
        };
        let outcome = match undo {
            Ok(undo) => self
                .replace(&target, &undo, was)
                .await
                .map(|()| Woken { undo: Some(undo), ..Woken::from(&target) }),
            Err(error) => Err(error),
        };
        [self.session.image(), self.session.next_checkout()].iter().for_each(|path| discard(path));
        outcome
    }

    async fn replace(&mut self, target: &Checkpoint, undo: &Checkpoint, was: State) -> Result<()> {
        let breach = self.standing_breach().filter(|_| target.memory != Memory::NoProgram);
        let is_held = breach.is_some();
        let parked = |checkpoint: &Checkpoint, breach, at| State::Parked {
            checkpoint: checkpoint.number,
            breach,
            at,
        };
        let message = format!(
            "restoring checkpoint {}; what it replaces is checkpoint {}",
            target.number, undo.number
        );
        let data =
            json!({"checkpoint": target.number.to_string(), "undo": undo.number.to_string()});
        self.take(self.step_to(
            parked(target, breach, self.engine.now()),
            EventKind::SessionRestored,
            message,
            data,
        ))
        .await;
        // The program is about to use the same numbers for new usage lines.
        self.forget_lines();
        if is_held {
            self.take_up_talk(target);
            return Ok(());
        }
        let Err(error) = self.go_on_from(target).await else { return Ok(()) };

        let back = format!("back to checkpoint {}", undo.number);
        let state = parked(undo, was.breach().cloned(), self.engine.now());
        self.take(self.step_to(state, EventKind::SessionRestored, back.clone(), json!({}))).await;
        if was == State::Running {
            self.wake(false, None).await?;
        } else if was.name().is_idle() {
            self.unpack_files().await?;
            self.take(self.step_to(was, EventKind::SessionRestored, back, json!({}))).await;
        }
        let hint = format!(
            "the session is {}, with what it had; `tendle restore {} {} --files-only` starts the program again from those files",
            self.session.record().state.name(),
            self.session.scope.name,
            target.number
        );
        Err(if error.code == Code::WakeFailed { Error { hint, ..error } } else { error })
    }

    /// Its checkpoint stays, so `restore` can still bring the program back.
    pub(super) async fn stop_parked(&mut self) -> Result<()> {
        self.await_visitors().await?;
        self.unpack_files().await?;
        self.session.unseal()?;
        self.parked_as().inspect(|parked| self.take_up_talk(parked));
        self.end_agent(None);
        self.leave_checkpoint();
        self.finish(State::Stopped {
            breach: self.session.record().state.breach().cloned(),
            exit: Exit::Signal(9),
        })
        .await;
        Ok(())
    }
}

fn without_memory_if(files_only: bool, checkpoint: Checkpoint) -> Checkpoint {
    match checkpoint.memory {
        Memory::Saved { .. } if files_only => {
            Checkpoint { memory: Memory::Missing("only files were asked for".into()), ..checkpoint }
        }
        _ => checkpoint,
    }
}
