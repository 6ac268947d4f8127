//! Saves and parks.

use std::{fs, sync::Arc};

use serde_json::json;
use tendle_api::checkpoint as api;
use tendle_core::{
    Code, Context, Error, Result,
    checkpoint::{Cause, Checkpoint, Memory, surplus},
    event::EventKind,
    lifecycle::State,
    output::Stream,
};
use tendle_keeper::protocol::{Command, Image};
use tendle_snapshot::Saved;
use tendle_store::Change;
use tokio::time::timeout;

use super::Supervisor;
use crate::{
    files::{discard, require_room},
    session::Order,
};

/// What becomes of the running work.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    GoOn,
    /// Ends it if it is in the checkpoint, and otherwise fails.
    Park,
    /// The same, but otherwise saves the files and pauses.
    ParkOrPause,
    /// Ends it in any case.
    ParkAnyway,
    /// Ends it, and does not try to save it.
    ParkFiles,
}

impl Supervisor {
    /// A failure is recorded, and leaves the session as it was.
    pub(super) async fn save(&mut self, cause: Cause, then: Then) -> Result<Checkpoint> {
        self.save_as(None, cause, then).await
    }

    /// With a `number`, it takes the place of that checkpoint.
    pub(super) async fn save_as(
        &mut self,
        number: Option<u64>,
        cause: Cause,
        then: Then,
    ) -> Result<Checkpoint> {
        let record = self.session.record();
        self.session.sandbox(&record)?;
        let can_park = matches!(record.state, State::Running | State::Paused { .. });
        if !can_park && (then != Then::GoOn || self.link.is_some()) {
            return Err(self.session.wrong_state(if then == Then::GoOn { "save" } else { "park" }));
        }
        let _lease = self.engine.snapshots.lease();
        self.session.reset_progress();
        let outcome = self.take_checkpoint(number, cause, then).await;
        self.command(&Command::LetGo).await;
        discard(&self.session.dump());
        self.note_outcome(cause, outcome).await
    }

    pub(super) async fn note_outcome<T>(&mut self, cause: Cause, outcome: Result<T>) -> Result<T> {
        self.publish(|view| {
            (view.is_parking, view.save_failure) = (false, outcome.as_ref().err().cloned())
        });
        if let Err(error) = &outcome {
            // What it has stored may be what fills the disk.
            self.engine.collect_later(true);
            let (message, data) =
                (format!("not saved: {}", error.message), json!({"cause": cause, "error": error}));
            self.announce(EventKind::CheckpointFailed, message, data).await;
        }
        self.note_activity().await;
        outcome
    }

    async fn take_checkpoint(
        &mut self,
        number: Option<u64>,
        cause: Cause,
        then: Then,
    ) -> Result<Checkpoint> {
        let view = self.session.view.borrow().clone();
        let (number, at) = (number.unwrap_or(view.next_checkpoint()), self.engine.now());
        if let State::Parked { checkpoint, .. } = view.record.state {
            let same =
                Checkpoint { number, at, cause, added_bytes: 0, ..view.checkpoint(checkpoint)? };
            return self.keep(&same, None).await.map(|()| same);
        }
        if then != Then::GoOn {
            self.publish(|view| view.is_parking = true);
            self.let_calls_end().await;
            if !matches!(self.session.record().state, State::Running | State::Paused { .. }) {
                return Err(self.session.wrong_state("park"));
            }
        }
        let missing = self.hold(then).await?;
        self.hear_all().await;
        let talk = self.talk_now().map(Arc::new);
        let parks = match (then, &missing) {
            // It has no running work: a new process loads its conversation.
            (Then::Park | Then::ParkOrPause, _)
                if talk.as_ref().is_some_and(|talk| talk.is_replaceable()) =>
            {
                true
            }
            (Then::Park, Some(missing)) => return Err(self.would_drop_work(missing)),
            (Then::GoOn, _) | (Then::ParkOrPause, Some(_)) => false,
            _ => true,
        };
        let (files, image) =
            self.store_all(missing.is_none() && self.link.is_some(), parks).await?;
        let memory = match (missing, image.as_ref().zip(self.session.init())) {
            (None, Some((image, init))) => Memory::Saved { image: image.tree, init },
            (Some(missing), _) => Memory::Missing(missing.message),
            (None, None) => Memory::NoProgram,
        };
        let sum = |part: fn(&Saved) -> u64| part(&files) + image.as_ref().map_or(0, part);
        let (bytes, added_bytes) = (sum(|it| it.bytes), sum(|it| it.added_bytes));
        let checkpoint =
            Checkpoint { number, at, cause, files: files.tree, memory, bytes, added_bytes, talk };
        let breach = self.session.record().state.breach().cloned();
        self.keep(&checkpoint, parks.then_some(State::Parked { checkpoint: number, breach, at }))
            .await?;
        if then == Then::ParkOrPause && !parks {
            self.pause_instead(checkpoint.reason().unwrap_or_default()).await;
        }
        Ok(checkpoint)
    }

    /// New calls wait meanwhile, and are saved with the rest.
    async fn let_calls_end(&mut self) {
        let (engine, record) = (self.engine.clone(), self.session.record());
        let is_quiet =
            || engine.books.lock().accounts.get(&record.id).is_none_or(|it| it.own_open_calls == 0);
        if !is_quiet() {
            let patience = record.config.settings().checkpoints.call_patience;
            let _ = self.meanwhile(timeout(patience, engine.books.until(is_quiet))).await;
            self.meanwhile(tokio::time::sleep(crate::engine::LAST_BYTES)).await;
        }
    }

    /// Stills the program, if there is one. Returns why its memory is not in the dump.
    async fn hold(&mut self, then: Then) -> Result<Option<Error>> {
        if self.link.is_none() {
            return Ok(None);
        }
        let directory = self.session.dump();
        let image = match then {
            Then::ParkFiles => {
                Err(Error::new(Code::MemoryNotSaved, "only files were asked for", ""))
            }
            _ => self
                .engine
                .criu(&self.session.record())
                .map(|criu| Image { directory: directory.clone(), criu }),
        };
        discard(&directory);
        fs::create_dir(&directory).doing("make a folder for the memory image")?;
        self.command(&Command::Hold(image.clone().ok())).await;
        let link =
            self.link.as_ref().filter(|link| !link.is_broken() && link.status.exit.is_none());
        let ended = || {
            Error::new(
                Code::WrongState,
                "the program ended meanwhile",
                "run `tendle save` for its files",
            )
        };
        let refusal = link.ok_or_else(ended)?.status.dump_failure.clone();
        if refusal.is_some() {
            require_room(&directory, "save the session's memory")?;
        }
        let missing = image.err().or(refusal.map(|cause| {
            Error::new(
                Code::MemoryNotSaved,
                cause,
                "try again once the program has let go of that, or see what `tendle doctor` says",
            )
        }));
        if let Some(listener) = self.listener.as_ref().filter(|_| missing.is_none()) {
            listener
                .save_calls(&directory, then == Then::GoOn)
                .doing("save the model calls that wait")?;
        }
        Ok(missing)
    }

    fn would_drop_work(&self, missing: &Error) -> Error {
        let name = &self.session.scope.name;
        Error::new(
            Code::MemoryNotSaved,
            format!(
                "session '{name}' is not parked, since its memory cannot be saved: {}",
                missing.message
            ),
            format!(
                "{}; or `tendle park {name} --files-only` ends its processes and keeps its files",
                missing.hint
            ),
        )
    }

    /// Returns the files and the image once both would survive a power cut.
    async fn store_all(&mut self, has_image: bool, parks: bool) -> Result<(Saved, Option<Saved>)> {
        let (engine, session) = (self.engine.clone(), self.session.clone());
        let init = session.init().filter(|_| has_image).map(|init| (engine.clone(), init));
        let image = engine.with_store(&session, move |store, session, progress| {
            let Some((engine, init)) = init else { return Ok(None) };
            engine.sync_init(init)?;
            store.save_image(&session.dump(), progress).map(Some)
        });
        let files = engine
            .with_store(&session, |store, it, progress| store.save(&it.checkout(), progress))
            .await;
        if !parks {
            self.command(&Command::LetGo).await;
        }
        let (image, files) = (self.meanwhile(image).await?, files?);
        // At once, before anything makes the kernel write the raw image out.
        discard(&session.dump());
        self.meanwhile(engine.with_store(&session, |store, _, _| store.sync())).await?;
        Ok((files, image))
    }

    /// Puts a checkpoint on record for good. Only then does `parked` end the processes.
    pub(super) async fn keep(
        &mut self,
        checkpoint: &Checkpoint,
        parked: Option<State>,
    ) -> Result<()> {
        let (before, id) = (self.session.record(), self.session.scope.session);
        let data = json!({"checkpoint": api::Checkpoint::from(checkpoint)});
        let what = checkpoint
            .reason()
            .map_or("memory and files".into(), |why| format!("files only: {why}"));
        let message = format!("saved checkpoint {}, with {what}", checkpoint.number);
        let saved = self.session.event(
            checkpoint.at,
            EventKind::CheckpointSaved,
            message.clone(),
            data.clone(),
        );
        let step = parked
            .map(|state| self.step_to(state, EventKind::SessionParked, "parked".into(), data));
        let replaced = self.session.view.borrow().checkpoint(checkpoint.number).ok();
        let mut checkpoint = checkpoint.clone();
        replaced.iter().for_each(|it| checkpoint.inherit(it));
        if step.is_some() && self.session.is_agent {
            let (read, carry) = (self.lines.cursor.offset, self.driver.carry.clone());
            self.at_desk(|desk, _| {
                (desk.standing.read, desk.standing.talk.carry) = (read, carry);
                desk.standing.parked_as = Some(checkpoint.number);
            });
        }
        let changes = [Change::Checkpoint(id, checkpoint.clone()), saved].into_iter();
        self.engine
            .store
            .propose(changes.chain(step.iter().flat_map(|it| it.changes.clone())).collect())?;
        if let Err(error) = self.engine.store.sync().await {
            self.engine.store.record(vec![
                replaced.map_or(Change::CheckpointRemoved(id, checkpoint.number), |it| {
                    Change::Checkpoint(id, it)
                }),
                Change::Session(before),
            ]);
            return Err(error);
        }
        self.publish(|view| {
            let all = Arc::make_mut(&mut view.checkpoints);
            all.retain(|it| it.number != checkpoint.number);
            all.push(checkpoint.clone());
        });
        if !matches!(checkpoint.cause, Cause::Periodic | Cause::Turn) {
            self.note(&message, Stream::Note).await;
        }
        if let Some(step) = step {
            self.read_all_lines().await;
            self.save_lines();
            self.dismiss_keeper().await;
            self.session.seal(checkpoint.files);
            self.show(step.record, &step.message).await;
            self.take_up_talk(&checkpoint);
        }
        // A restore still needs the checkpoint that it was given.
        if checkpoint.cause != Cause::Restore {
            self.apply_retention();
        }
        Ok(())
    }

    async fn pause_instead(&mut self, reason: &str) {
        self.note(&format!("it stays in memory instead of being parked: {reason}"), Stream::Note)
            .await;
        if self.session.record().state == State::Running {
            let _ = Box::pin(self.obey(Order::Pause)).await;
        }
    }

    pub(super) fn apply_retention(&mut self) {
        let view = self.session.view.borrow().clone();
        let settings = &view.record.config.settings().checkpoints;
        let [keep, keep_turns] =
            [settings.keep, settings.keep_turns].map(|it| it.try_into().unwrap_or(usize::MAX));
        let mut doomed = surplus(&view.checkpoints, keep, keep_turns);
        doomed.retain(|number| !view.is_parked_at(*number));
        if !doomed.is_empty() {
            self.engine.store.record(
                doomed.iter().map(|it| Change::CheckpointRemoved(view.record.id, *it)).collect(),
            );
            self.drop_checkpoints(&doomed);
            self.engine.collect_later(false);
        }
    }

    pub(super) async fn delete_checkpoint(&mut self, id: &str) -> Result<()> {
        let (view, name) = (self.session.view.borrow().clone(), &self.session.scope.name);
        let number = view.checkpoint(id)?.number;
        if view.is_parked_at(number) {
            let message = format!("session '{name}' is parked as checkpoint {number}");
            return Err(Error::new(
                Code::WrongState,
                message,
                format!("run `tendle wake {name}` first"),
            ));
        }
        let (message, data) =
            (format!("deleted checkpoint {number}"), json!({"id": number.to_string()}));
        let mut record = (*view.record).clone();
        record.sandbox.iter_mut().for_each(|it| it.last_deleted = it.last_deleted.max(number));
        let mut step = self.step(record, EventKind::CheckpointDeleted, message, data);
        step.changes.push(Change::CheckpointRemoved(view.record.id, number));
        self.propose(step).await?;
        self.drop_checkpoints(&[number]);
        self.engine.collect_later(true);
        Ok(())
    }

    fn drop_checkpoints(&self, numbers: &[u64]) {
        let (mut all, mut heirs) = (self.session.view.borrow().checkpoints.to_vec(), Vec::new());
        while let Some(at) = all.iter().position(|it| numbers.contains(&it.number)) {
            let gone = all.remove(at);
            if let Some(heir) = all.get_mut(at) {
                heir.inherit(&gone);
                heirs.extend(
                    (!numbers.contains(&heir.number))
                        .then(|| Change::Checkpoint(self.session.scope.session, heir.clone())),
                );
            }
        }
        self.engine.store.record(heirs);
        self.publish(|view| view.checkpoints = all.into());
    }
}
