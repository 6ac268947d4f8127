//! The task that owns one session: its record, its keeper and its usage lines.

mod enforce;
mod lines;
mod link;
mod orders;
mod program;

use std::{sync::Arc, time::Duration};

pub use lines::Lines;
use link::Link;
use serde_json::Value;
use tendle_core::{
    Day, Result,
    account::Spent,
    event::EventKind,
    lifecycle::State,
    output::{Frame, Stream},
};
use tendle_keeper::{protocol::Command, spool};
use tendle_store::{Change, Scope, SessionRecord};
use tokio::{
    sync::{Mutex, mpsc, watch},
    time::{Instant, sleep, sleep_until},
};

use crate::{
    Engine,
    books::{account_for, configure},
    listener::Listener,
    session::{self, Request, Session, View},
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
    listener: Option<Listener>,
    lines: Lines,
    released: u64,
    reader_due: Option<Instant>,
    renewal_tried: Option<Day>,
    is_removed: bool,
}

/// A change of the record, with what is to be said about it.
struct Step {
    record: Arc<SessionRecord>,
    message: String,
    changes: Vec<Change>,
}

impl Supervisor {
    pub fn new(
        engine: &Arc<Engine>,
        record: Arc<SessionRecord>,
        spent: Spent,
        lines: Lines,
    ) -> Self {
        engine.books.lock().accounts.insert(record.id, account_for(&record, spent));
        let (sender, mailbox) = mpsc::channel(32);
        let expects_reader = record.foreground && !record.state.name().has_ended();
        let session = Session {
            scope: Scope::from(&*record).into(),
            directory: engine.options.home.join(session::DIRECTORY).join(record.id.to_string()),
            reader_at: watch::Sender::new(None),
            call_line: Mutex::default(),
            mailbox: sender,
            view: watch::Sender::new(View {
                record,
                pid: None,
                spooled: 0,
                input_backlog: false,
                input_closed: false,
                counted_lines: lines.cursor.counted_lines,
                malformed_lines: lines.cursor.malformed_lines,
                uses_gateway: lines.cursor.closed,
                thawed_at: None,
            }),
        };
        Self {
            engine: engine.clone(),
            session: session.into(),
            mailbox,
            link: None,
            listener: None,
            lines,
            released: 0,
            reader_due: expects_reader.then(|| Instant::now() + READER_GRACE),
            renewal_tried: None,
            is_removed: false,
        }
    }

    async fn run(mut self) {
        let mut reader_at = self.session.reader_at.subscribe();
        while !self.is_removed {
            let (has_unread, renewal) = (self.has_unread_output(), self.next_renewal_check());
            let keeper_speaks = async {
                self.link.as_mut()?.listen().await;
                Some(())
            };
            tokio::select! {
                biased;
                Some((order, reply)) = self.mailbox.recv() => {
                    // Boxed, so that an idle session does not hold room for the largest order.
                    let outcome = Box::pin(self.obey(order)).await;
                    Box::pin(self.follow_keeper()).await;
                    reply.map(|reply| reply.send(outcome));
                    continue;
                }
                () = tokio::task::yield_now(), if has_unread => {}
                Some(()) = keeper_speaks, if !has_unread => {}
                _ = reader_at.changed() => self.reader_due = None,
                () = sleep_until(self.reader_due.unwrap_or_else(Instant::now)), if self.reader_due.is_some() => {
                    self.reader_due = None;
                }
                () = sleep(renewal.unwrap_or_default()), if renewal.is_some() => Box::pin(self.renew()).await,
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
        let Some(link) = &mut self.link else { return };
        if link.status.exit.is_some() || link.is_broken() {
            return self.conclude().await;
        }
        let reader_at = self.session.reader_at.borrow().or(self.reader_due.map(|_| 0));
        let releasable = self.lines.saved_offset().min(reader_at.unwrap_or(u64::MAX));
        if releasable >= self.released + RELEASE_STEP {
            self.released = releasable;
            link.send(&Command::Release { offset: releasable }, &[]).await;
        }
        self.publish(|_| {});
    }

    /// Shows others the state of the keeper and the lines, together with `change`.
    fn publish(&self, change: impl FnOnce(&mut View)) {
        self.session.view.send_modify(|view| {
            let (status, cursor) =
                (self.link.as_ref().map(|link| &link.status), &self.lines.cursor);
            view.pid = status.and_then(|status| status.launched.clone()?.ok());
            view.spooled = view.spooled.max(status.map_or(0, |status| status.spooled));
            view.input_backlog = status.is_some_and(|status| status.input_backlog);
            view.input_closed = status.is_none_or(|status| status.input_closed);
            (view.counted_lines, view.malformed_lines) =
                (cursor.counted_lines, cursor.malformed_lines);
            view.uses_gateway = cursor.closed;
            change(view);
        });
    }

    fn step(&self, record: SessionRecord, kind: EventKind, message: String, data: Value) -> Step {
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

    /// Adds a line to the log. It is there when this returns, unless the disk is full.
    async fn note(&mut self, text: &str, stream: Stream) {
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
