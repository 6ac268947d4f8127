//! The queue of changes, and the thread that commits it.
//!
//! On a full disk, intentions are refused, and facts wait in memory, in their order. If only SQLite
//! has no room, the journal is synced in its place.

use std::{
    collections::{HashMap, VecDeque},
    io, mem, thread,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;
use tendle_core::{Code, Context, Error, Owner, Result};
use tokio::sync::watch;

use crate::{
    Change,
    commit::commit,
    database::failure,
    journal::{Journal, Record},
};

/// The longest that a change waits for its commit, and so the most that a power cut loses.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

pub struct Writer {
    queue: Mutex<Queue>,
    wake_writer: Condvar,
    pub progress: watch::Sender<Progress>,
}

struct Queue {
    journal: Journal,
    seq: u64,
    changes: Vec<Change>,
    /// What neither the journal nor the database has yet, for want of room.
    backlog: VecDeque<Record>,
    urgent: bool,
    closing: bool,
}

impl Queue {
    /// Nothing overtakes the backlog. A crash could otherwise keep a spool's later offset, say,
    /// and lose the usage that was read before it.
    fn append(&mut self, changes: &[Change]) -> io::Result<()> {
        while let Some((seq, earlier)) = self.backlog.front() {
            self.journal.append(*seq, earlier)?;
            self.backlog.pop_front();
        }
        self.journal.append(self.seq + 1, changes)
    }
}

#[derive(Default)]
pub struct Progress {
    pub committed: u64,
    /// While the database has no room: how far the journals have been synced in its place.
    pub journaled: u64,
    /// Why the last commit failed. It is tried again until it succeeds.
    failure: Option<Error>,
    /// The last commit that had an event of each owner.
    pub events: HashMap<Owner, u64>,
}

impl Writer {
    /// The database has everything up to `seq`.
    pub fn new(journal: Journal, seq: u64) -> Self {
        Self {
            queue: Mutex::new(Queue {
                journal,
                seq,
                changes: Vec::new(),
                backlog: VecDeque::new(),
                urgent: false,
                closing: false,
            }),
            wake_writer: Condvar::new(),
            progress: watch::Sender::new(Progress { committed: seq, ..Progress::default() }),
        }
    }

    pub fn propose(&self, changes: Vec<Change>) -> Result<()> {
        let mut queue = self.queue.lock();
        if let Some(failure) = &self.progress.borrow().failure {
            return Err(failure.clone());
        }
        // The writer would sleep through it, and a sync would wait for it.
        if changes.is_empty() {
            return Ok(());
        }
        queue.append(&changes).doing("write to the journal")?;
        self.enqueue(&mut queue, changes);
        Ok(())
    }

    pub fn record(&self, changes: Vec<Change>) -> bool {
        if changes.is_empty() {
            return true;
        }
        let mut queue = self.queue.lock();
        let is_written = queue.append(&changes).is_ok();
        if !is_written {
            let record = (queue.seq + 1, changes.clone());
            queue.backlog.push_back(record);
            queue.urgent = true;
        }
        self.enqueue(&mut queue, changes);
        is_written
    }

    /// Waits until `mark` has passed everything written so far.
    pub async fn reach(&self, mark: fn(&Progress) -> u64) -> Result<()> {
        let mut progress = self.progress.subscribe();
        let seq = {
            let mut queue = self.queue.lock();
            if !queue.changes.is_empty() {
                queue.urgent = true;
                self.wake_writer.notify_one();
            }
            queue.seq
        };
        let reached = progress.wait_for(|now| mark(now) >= seq || now.failure.is_some()).await;
        reached
            .ok()
            .filter(|now| mark(now) < seq)
            .and_then(|now| now.failure.clone())
            .map_or(Ok(()), Err)
    }

    /// The thread commits what is left, and ends.
    pub fn close(&self) {
        self.queue.lock().closing = true;
        self.wake_writer.notify_one();
    }

    fn enqueue(&self, queue: &mut Queue, changes: Vec<Change>) {
        queue.seq += 1;
        queue.urgent |= !changes.iter().all(Change::is_bulk);
        if queue.urgent || queue.changes.is_empty() {
            self.wake_writer.notify_one();
        }
        queue.changes.extend(changes);
    }

    pub fn run(&self, mut connection: Connection, mut spare: Journal) {
        while let Some((changes, seq)) = self.next_group(&mut spare) {
            while let Err(error) = commit(&mut connection, &changes, seq).map_err(failure) {
                self.note_failure(error, &spare);
                if self.queue.lock().closing {
                    return;
                }
                thread::sleep(COMMIT_INTERVAL);
            }
            spare.clear();
            self.queue.lock().backlog.retain(|(each, _)| *each > seq);
            self.progress.send_modify(|progress| {
                (progress.committed, progress.failure) = (seq, None);
                progress
                    .events
                    .extend(changes.iter().filter_map(|it| Some((it.announced_to()?, seq))));
            });
        }
    }

    /// Under the queue's lock, so that each proposal is either refused or synced.
    fn note_failure(&self, error: Error, spare: &Journal) {
        let queue = self.queue.lock();
        let whole = queue.backlog.front().map_or(queue.seq, |(seq, _)| seq - 1);
        let is_synced = error.code == Code::DiskFull
            && whole > self.progress.borrow().journaled
            && spare.sync().and_then(|()| queue.journal.sync()).is_ok();
        self.progress.send_modify(|progress| {
            if is_synced {
                progress.journaled = whole;
            }
            if progress.failure.replace(error.clone()).is_none() {
                tracing::error!("{error}");
            }
        });
    }

    /// Waits until a commit is due, and leaves the journal that holds its changes in `spare`.
    fn next_group(&self, spare: &mut Journal) -> Option<(Vec<Change>, u64)> {
        let mut queue = self.queue.lock();
        self.wake_writer.wait_while(&mut queue, |queue| queue.changes.is_empty() && !queue.closing);
        let due = Instant::now() + COMMIT_INTERVAL;
        self.wake_writer.wait_while_until(&mut queue, |queue| !queue.urgent && !queue.closing, due);
        if queue.changes.is_empty() {
            return None;
        }
        queue.urgent = false;
        mem::swap(&mut queue.journal, spare);
        Some((mem::take(&mut queue.changes), queue.seq))
    }
}
