//! The task that owns one session: its record, its keeper and its usage lines.

mod adoption;
mod desk;
mod driving;
mod ending;
mod enforce;
mod health;
mod launching;
mod lines;
mod link;
mod orders;
mod removal;
mod routine;
mod saving;
mod starting;
mod transcript;
mod turn_saving;
mod waking;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use lines::Lines;
pub use link::Link;
pub use saving::Then;
use serde_json::Value;
use tendle_core::{
    Day, Result,
    account::Spent,
    agent::{Desk, Effect},
    checkpoint::Checkpoint,
    event::EventKind,
    lifecycle::State,
    output::{Frame, Stream},
};
use tendle_keeper::{protocol::Command, spool};
use tendle_store::{Change, Scope, SessionRecord, layout::SESSIONS};
use tokio::{
    sync::{Mutex, mpsc, watch},
    time::{Instant, sleep},
};

use crate::{
    Engine,
    books::{account_for, configure},
    listener::Listener,
    session::{Request, Session, View},
};

/// How long output is kept for a foreground client that has not connected, or not again, yet.
const READER_GRACE: Duration = Duration::from_secs(5);
/// The keeper is told what it may rotate away in steps of this size.
const RELEASE_STEP: u64 = 1 << 20;

pub struct Supervisor {
    engine: Arc<Engine>,
    pub session: Arc<Session>,
    mailbox: mpsc::Receiver<Request>,
    /// From the launch or adoption of a keeper until its program's end is on record.
    link: Option<Link>,
    /// A keeper that stays only because its program's end found no room on the disk.
    leaving: Option<Link>,
    listener: Option<Listener>,
    lines: Lines,
    released: u64,
    reader_due: Option<Instant>,
    renewal_tried: Option<Day>,
    vigil: health::Vigil,
    routine: routine::Routine,
    driver: driving::Driver,
    interrupted_at: Option<Instant>,
    is_removed: bool,
}

/// What the store has about a session besides its record.
#[derive(Default)]
pub struct Past {
    pub spent: Spent,
    pub spent_by_forks: Spent,
    pub lines: Lines,
    pub checkpoints: Vec<Checkpoint>,
    pub desk: Desk,
}

/// A change of the record, with what is to be said about it.
struct Step {
    record: Arc<SessionRecord>,
    message: String,
    changes: Vec<Change>,
}

impl Supervisor {
    pub fn new(engine: &Arc<Engine>, record: Arc<SessionRecord>, past: Past) -> Self {
        let Past { spent, spent_by_forks, mut lines, checkpoints, desk } = past;
        let (desk, is_agent) = (Arc::new(desk), record.agent.is_some());
        if is_agent {
            lines.cursor.offset = desk.standing.read;
        }
        engine
            .books
            .lock()
            .accounts
            .insert(record.id, account_for(&record, spent, &spent_by_forks));
        let (sender, mailbox) = mpsc::channel(32);
        let expects_reader = record.foreground && record.state.has_keeper();
        let session = Session {
            scope: Scope::from(&*record).into(),
            directory: engine.options.home.join(SESSIONS).join(record.id.to_string()),
            reader_at: watch::Sender::new(None),
            call_line: Mutex::default(),
            is_agent,
            desk_lock: Default::default(),
            diff_size: Default::default(),
            visit: Arc::default(),
            claims: Default::default(),
            was_claimed: Default::default(),
            own_bytes: Default::default(),
            origin_bytes: Default::default(),
            is_overgrown: Default::default(),
            progress: Default::default(),
            mailbox: sender,
            view: watch::Sender::new(View {
                record,
                pid: None,
                spooled: desk.standing.written,
                desk: desk.clone(),
                input_backlog: false,
                input_closed: false,
                counted_lines: lines.cursor.counted_lines,
                malformed_lines: lines.cursor.malformed_lines,
                repeated_lines: lines.cursor.repeated_lines,
                uses_gateway: lines.cursor.closed,
                thawed_at: None,
                hooks: BTreeMap::new(),
                unread_input: 0,
                refusal: None,
                checkpoints: checkpoints.into(),
                is_parking: false,
                save_failure: None,
            }),
        };
        Self {
            driver: driving::Driver::new(&session, &desk),
            engine: engine.clone(),
            session: session.into(),
            mailbox,
            link: None,
            leaving: None,
            listener: None,
            lines,
            released: 0,
            reader_due: expects_reader.then(|| Instant::now() + READER_GRACE),
            renewal_tried: None,
            interrupted_at: None,
            vigil: health::Vigil::default(),
            routine: routine::Routine::default(),
            is_removed: false,
        }
    }

    pub async fn run(mut self) {
        let mut reader_at = self.session.reader_at.subscribe();
        while !self.is_removed {
            let (has_unread, wake) = (self.has_unread_output(), self.next_wake());
            let keeper_speaks = async {
                self.link.as_mut()?.listen().await;
                Some(())
            };
            let mut answer = None;
            tokio::select! {
                biased;
                Some((order, reply)) = self.mailbox.recv() => {
                    // Boxed, so that an idle session does not hold room for the largest order.
                    answer = Some((Box::pin(self.obey(order)).await, reply));
                }
                () = tokio::task::yield_now(), if has_unread => {}
                Some(()) = keeper_speaks, if !has_unread => {}
                () = ending::stored(&self.engine.store), if self.leaving.is_some() => {
                    Box::pin(self.dismiss_keeper()).await;
                }
                _ = reader_at.changed() => self.reader_due = None,
                () = sleep(wake.unwrap_or_default()), if wake.is_some() => {}
            }
            Box::pin(self.catch_up()).await;
            if let Some((outcome, Some(reply))) = answer {
                let _ = reply.send(outcome);
            }
        }
    }

    /// How long until something is due that nobody will announce.
    fn next_wake(&self) -> Option<Duration> {
        let instants = [
            self.reader_due,
            self.vigil.next_wake(),
            self.next_routine(),
            self.next_agent_deadline(),
            // The transcript may just have caught up.
            self.releasable().map(|_| Instant::now()),
        ]
        .into_iter()
        .flatten();
        let waits = instants.map(|at| at.saturating_duration_since(Instant::now()));
        waits.chain(self.next_renewal_check()).chain(self.until_restart()).min()
    }

    /// Does whatever the keeper's last word or the time calls for.
    async fn catch_up(&mut self) {
        self.reader_due.take_if(|due| *due <= Instant::now());
        self.follow_keeper().await;
        self.restart_if_due().await;
        self.renew_if_due().await;
        self.drive().await;
        self.watch_health().await;
        self.keep_routine().await;
        // A command above may have brought the news of an end, which the keeper will not repeat.
        self.conclude_if_ended().await;
    }

    async fn command(&mut self, command: &Command) {
        if let Some(link) = &mut self.link {
            link.ask(command, &[]).await;
        }
    }

    /// Keeps counting usage lines and keeping the budget while `work` is done.
    async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            let has_unread = self.has_unread_output();
            let keeper_speaks = async {
                self.link.as_mut().filter(|link| !link.is_broken())?.listen().await;
                Some(())
            };
            tokio::select! {
                biased;
                done = &mut work => return done,
                () = tokio::task::yield_now(), if has_unread => {}
                Some(()) = keeper_speaks, if !has_unread => {}
            }
            Box::pin(self.follow_keeper()).await;
        }
    }

    fn has_unread_output(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.status.spooled > self.lines.cursor.offset)
    }

    /// Acts on whatever the keeper has said last.
    async fn follow_keeper(&mut self) {
        if self.has_unread_output() && self.read_lines() {
            self.check_reported_spend().await;
        }
        self.conclude_if_ended().await;
        let releasable = self.releasable();
        let Some(link) = &mut self.link else { return };
        if let Some(offset) = releasable {
            self.released = offset;
            link.send(&Command::Release { offset }, &[]).await;
        }
        self.publish(|_| {});
    }

    /// How much of its spool the keeper may now let go, if that is worth telling it.
    fn releasable(&self) -> Option<u64> {
        self.link.as_ref()?;
        let offset = if !self.session.is_agent {
            let reader_at = self.session.reader_at.borrow().or(self.reader_due.map(|_| 0));
            self.lines.saved_offset().min(reader_at.unwrap_or(u64::MAX))
        } else if self.is_transcript_behind() {
            // Enough for a new keeper to begin. The agent then soon waits, which bounds the backlog.
            self.lines.saved_offset()
        } else {
            self.lines.cursor.offset
        };
        (offset >= self.released + RELEASE_STEP).then_some(offset)
    }

    /// Shows others the state of the keeper and the lines, together with `change`.
    fn publish(&self, change: impl FnOnce(&mut View)) {
        self.session.view.send_modify(|view| {
            let (status, cursor) =
                (self.link.as_ref().map(|link| &link.status), &self.lines.cursor);
            view.pid = status
                .filter(|status| status.exit.is_none())
                .and_then(|status| status.launched.clone()?.ok())
                .filter(|pid| *pid != 0);
            if let Some(status) = status {
                view.hooks.clone_from(&status.hooks);
                view.unread_input = status.unread_input;
            }
            view.spooled = match self.session.is_agent {
                true => self.driver.transcript.end,
                false => view.spooled.max(status.map_or(0, |status| status.spooled)),
            };
            view.input_backlog = status.is_some_and(|status| status.input_backlog);
            view.input_closed = status.is_none_or(|status| status.input_closed);
            (view.counted_lines, view.malformed_lines) =
                (cursor.counted_lines, cursor.malformed_lines);
            (view.repeated_lines, view.uses_gateway) = (cursor.repeated_lines, cursor.closed);
            change(view);
        });
        self.engine.pulses.beat(self.session.scope.owner);
    }

    fn step(
        &self,
        mut record: SessionRecord,
        kind: EventKind,
        message: String,
        data: Value,
    ) -> Step {
        record.overruled.take_if(|_| record.state.should_run());
        let record = Arc::new(record);
        let event = self.session.event(self.engine.now(), kind, message.clone(), data);
        Step { changes: vec![Change::Session(record.clone()), event], record, message }
    }

    fn step_to(&self, state: State, kind: EventKind, message: String, data: Value) -> Step {
        self.step(SessionRecord { state, ..(*self.session.record()).clone() }, kind, message, data)
    }

    /// Takes a step that a person asked for, unless it cannot be written down.
    async fn propose(&mut self, step: Step) -> Result<()> {
        self.engine.store.propose(step.changes)?;
        self.show(step.record, &step.message).await;
        Ok(())
    }

    /// Takes a step that cannot wait for the disk.
    async fn take(&mut self, step: Step) {
        self.engine.store.record(step.changes);
        self.show(step.record, &step.message).await;
    }

    async fn show(&mut self, record: Arc<SessionRecord>, message: &str) {
        self.note(message, Stream::Note).await;
        let id = record.id;
        self.engine.books.update(|pages| {
            pages.accounts.entry(id).and_modify(|account| configure(account, &record));
            self.publish(|view| view.record = record);
        });
    }

    async fn announce(&mut self, kind: EventKind, message: String, data: Value) {
        self.note(&message, Stream::Note).await;
        self.engine.store.record(vec![self.session.event(self.engine.now(), kind, message, data)]);
    }

    /// Adds a line to the log. It is there when this returns, unless the disk is full.
    async fn note(&mut self, text: &str, stream: Stream) {
        if self.session.is_agent {
            let effect = if stream == Stream::Notice { Effect::Notice } else { Effect::Note };
            return self.at_desk(|_, scene| scene.effects.push(effect(text.into())));
        }
        if let Some(link) = &mut self.link {
            return link
                .ask(&Command::Note { text: text.into(), notice: stream == Stream::Notice }, &[])
                .await;
        }
        let mut frame = Vec::new();
        Frame { stream, at: self.engine.now(), payload: text.as_bytes() }.encode(&mut frame);
        if let Ok(mut spool) = spool::Writer::open(&self.session.spool()) {
            let _ = spool.append(&frame);
            self.publish(|view| view.spooled = spool.end());
        }
    }
}
