//! Commits each change of a session's desk, with the events and the transcript that come of it.
//!
//! A change is committed with the spool offset and synced, and only then does the outbox go to the
//! keeper, which takes each byte once. After a crash the transcript is cut back to its committed
//! length. So a new daemon is in the middle of the same turn.

use std::sync::Arc;

use tendle_core::{
    Error, Result,
    agent::{Desk, Effect, GENERIC, Kind, MAX_MESSAGE_BYTES, Scene},
    output::{Frame, Stream},
};
use tendle_keeper::spool;
use tendle_store::Change;

use super::{Supervisor, transcript::encode};
use crate::random_id;

/// It begins with a letter, so that it is a valid name and nobody takes it for a count.
fn approval_id() -> String {
    format!("r{:.7}", random_id().to_string())
}

impl Supervisor {
    /// For what has happened, and so cannot be refused.
    pub(super) fn at_desk(&mut self, work: impl FnOnce(&mut Desk, &mut Scene)) {
        let _ = self.change_desk(false, |desk, scene, _| {
            work(desk, scene);
            Ok(())
        });
    }

    /// A turn that cannot be written down does not begin.
    pub(super) fn begin_turn(&mut self) -> Result<()> {
        self.change_desk(true, |desk, scene, _| {
            desk.begin_turn(scene);
            Ok(())
        })
    }

    /// For what a person asks. It is durable when this returns, and after an error nothing has changed.
    pub(super) async fn ask_at_desk(
        &mut self,
        work: impl FnOnce(&mut Desk, &mut Scene) -> Result<()>,
    ) -> Result<()> {
        let (may_begin, before) = (self.can_instruct(), self.session.desk());
        self.change_desk(true, |desk, scene, _| {
            work(desk, scene).map(|()| may_begin.then(|| desk.begin_turn(scene))).map(drop)
        })?;
        let synced = self.engine.store.sync().await;
        if let Err(error) = &synced {
            self.at_desk(|desk, scene| {
                let now = std::mem::replace(desk, (*before).clone());
                (desk.standing.verdict, desk.unwritten) = (now.standing.verdict, now.unwritten);
                scene.effects.push(Effect::Note(format!("that is taken back: {}", error.message)));
            });
        }
        synced.map(|()| self.driver.is_synced = true)
    }

    /// `work` gets the frames for the transcript too, to add its own in their order.
    fn change_desk(
        &mut self,
        is_asked: bool,
        work: impl FnOnce(&mut Desk, &mut Scene, &mut Sink) -> Result<()>,
    ) -> Result<()> {
        let session = self.session.clone();
        let _only_writer = session.desk_lock.lock();
        let (record, old) = (session.record(), session.desk());
        let (settings, directory) = (record.config.settings(), session.working_directory(&record));
        let kind = record.agent.as_ref().map(|agent| agent.kind.as_str());
        let mut scene = Scene {
            name: &record.name,
            now: self.engine.now(),
            directory: &directory,
            top: record.sandbox.as_ref().map_or(&directory, |sandbox| &sandbox.workspace),
            is_sandbox: record.sandbox.is_some(),
            mode: kind.and_then(|kind| Kind::named(kind).ok()?.mode.as_deref()),
            model: settings.model.as_deref().filter(|_| kind == Some(GENERIC)),
            memory_server: old
                .standing
                .talk
                .is_starting()
                .then(|| crate::wiring::memory_server(&record, &self.engine.options))
                .flatten(),
            approvals: &settings.approvals,
            is_out_of_budget: record.state.breach().is_some(),
            fresh_id: &approval_id,
            effects: Vec::new(),
        };
        let (mut desk, mut sink) = ((*old).clone(), Sink::default());

        work(&mut desk, &mut scene, &mut sink)?;
        sink.take(&mut scene);

        let events = sink
            .events
            .into_iter()
            .map(|(kind, message, data)| session.event(scene.now, kind, message, data));
        let commit = |desk: &Desk| {
            Change::between(record.id, &old, desk).into_iter().chain(events).collect::<Vec<_>>()
        };
        let frames = if session.is_agent { sink.frames } else { Vec::new() };
        let transcript = &mut self.driver.transcript;
        // Before the commit, since a crash can take back too much text but cannot make up too little.
        let end = transcript.end;
        transcript.append(&mut desk.unwritten, frames);
        if is_asked {
            desk.standing.written = transcript.end;
            let stored = match desk.unwritten.is_empty() {
                true => self.engine.store.propose(commit(&desk)),
                false => Err(Error::disk_full("write to the transcript")),
            };
            stored.inspect_err(|_| transcript.cut_to(end))?;
        } else {
            // A long unfinished line is not written out again for each line on stderr.
            if desk.standing.talk.carry.is_empty() || desk != *old {
                desk.standing.written = transcript.end;
            }
            let changes = commit(&desk);
            (!changes.is_empty()).then(|| self.engine.store.record(changes));
        }
        if self.link.is_none() {
            transcript.close();
        }

        self.driver.is_synced &= desk.standing.talk.outbox == old.standing.talk.outbox;
        self.publish(|view| view.desk = Arc::new(desk));
        Ok(())
    }

    pub(super) fn is_transcript_behind(&self) -> bool {
        !self.session.desk().unwritten.is_empty()
    }

    /// What an agent has printed by now, and no more, however fast it goes on.
    pub(super) async fn hear_all(&mut self) {
        let end = self
            .link
            .as_ref()
            .filter(|_| self.session.is_agent)
            .map_or(0, |link| link.status.spooled);
        while self.lines.cursor.offset < end {
            self.read_lines();
            tokio::task::yield_now().await;
        }
    }

    /// Reads one chunk of an agent's spool.
    pub(super) fn hear(&mut self, chunk: &spool::Chunk) {
        let (mut carry, mut last_words) = (std::mem::take(&mut self.driver.carry), None);
        let read = self.lines.cursor.offset;
        let _ = self.change_desk(false, |desk, scene, sink| {
            for frame in Frame::all(&chunk.bytes) {
                if frame.stream != Stream::Out {
                    last_words = Some(frame.payload)
                        .filter(|it| frame.stream == Stream::Err && !it.trim_ascii().is_empty())
                        .or(last_words);
                    frame.encode(&mut sink.frames);
                    continue;
                }
                // The last line need not end in a newline.
                let payload = if frame.payload.is_empty() { b"\n" } else { frame.payload };
                for part in payload.split_inclusive(|byte| *byte == b'\n') {
                    carry.extend(part);
                    if carry.len() > MAX_MESSAGE_BYTES {
                        desk.give_up(format!(
                            "it sent a message of more than {} MiB",
                            MAX_MESSAGE_BYTES >> 20
                        ));
                        carry = Vec::new();
                    } else if part.ends_with(b"\n") {
                        desk.hear(&std::mem::take(&mut carry), scene);
                    }
                }
                sink.take(scene);
            }
            // Otherwise no line has ended in this chunk, and it can be read again after a crash.
            if carry.len() <= chunk.bytes.len() {
                (desk.standing.read, desk.standing.talk.carry) = (read, carry.clone());
            }
            Ok(())
        });
        self.driver.carry = carry;
        if let Some(words) = last_words.map(String::from_utf8_lossy) {
            self.driver.last_words = words.trim().lines().last().map(|line| format!("{line:.200}"));
        }
    }
}

#[derive(Default)]
struct Sink {
    frames: Vec<u8>,
    events: Vec<(tendle_core::event::EventKind, String, serde_json::Value)>,
}

impl Sink {
    fn take(&mut self, scene: &mut Scene) {
        for effect in scene.effects.drain(..) {
            let (stream, payload) = match effect {
                Effect::Text(text) => (Stream::Out, text.into_bytes()),
                Effect::Junk(line) => (Stream::Err, format!("not ACP: {line:.2000}\n").into()),
                Effect::Entry(entry) => (Stream::Entry, entry.encode()),
                Effect::Note(text) => (Stream::Note, text.into()),
                Effect::Notice(text) => (Stream::Notice, text.into()),
                Effect::Event(kind, message, data) => {
                    self.events.push((kind, message, data));
                    continue;
                }
            };
            encode(stream, scene.now, &payload, &mut self.frames);
        }
    }
}
