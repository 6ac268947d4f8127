//! Opens the store, and is the handle through which it is written and read.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::Arc,
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;
use rusqlite::Connection;
use tendle_core::{Code, Context, Day, Id, Owner, Result, event::Event, usage::Tally};

use crate::{
    Change, Contents, DATABASE, EventFilter,
    database::{self, failure},
    journal::Journal,
    query,
    recovery::recover,
    writer::Writer,
};

const RESERVE_BYTES: usize = 1 << 20;

pub struct Store {
    writer: Arc<Writer>,
    reader: Arc<Mutex<Connection>>,
    thread: Option<JoinHandle<()>>,
}

impl Store {
    pub fn open(directory: &Path) -> Result<(Self, Contents)> {
        // Opening has to write. On a full disk it gets the room that was set aside for that.
        let reserve = directory.join("reserve");
        let opened = Self::open_once(directory).or_else(|error| match error.code {
            Code::DiskFull | Code::Io if fs::remove_file(&reserve).is_ok() => {
                Self::open_once(directory)
            }
            _ => Err(error),
        })?;
        let mut options = File::options();
        if let Ok(mut file) = options.write(true).create_new(true).mode(0o600).open(&reserve)
            && file.write_all(&vec![0; RESERVE_BYTES]).is_err()
        {
            let _ = fs::remove_file(reserve);
        }
        Ok(opened)
    }

    fn open_once(directory: &Path) -> Result<(Self, Contents)> {
        let path = directory.join(DATABASE);

        let (mut journal, mut records) = Journal::open(&directory.join("journal.0"))?;
        let (mut spare, more) = Journal::open(&directory.join("journal.1"))?;
        records.extend(more);
        let mut connection = database::open(&path, database::MIGRATIONS)?;
        let (seq, contents) = recover(&mut connection, records).map_err(failure)?;
        journal.clear();
        spare.clear();

        let writer = Arc::new(Writer::new(journal, seq));
        let reader = Arc::new(Mutex::new(database::open(&path, database::MIGRATIONS)?));
        let for_thread = writer.clone();
        let thread = thread::Builder::new().name("store".into());
        let thread =
            thread.spawn(move || for_thread.run(connection, spare)).doing("start a thread")?;
        Ok((Self { writer, reader, thread: Some(thread) }, contents))
    }

    /// Writes down something that is about to be done. If this fails, nothing was written.
    pub fn propose(&self, changes: Vec<Change>) -> Result<()> {
        self.writer.propose(changes)
    }

    /// Writes down something that has happened. On a full disk it waits in memory, and this
    /// returns false.
    pub fn record(&self, changes: Vec<Change>) -> bool {
        self.writer.record(changes)
    }

    /// Waits until everything written so far would survive a power cut. What was proposed is in
    /// force whether or not the database has room, so the journal is good enough.
    pub async fn sync(&self) -> Result<()> {
        self.writer.reach(|now| now.committed.max(now.journaled)).await
    }

    /// Waits until the database itself has everything written so far.
    pub async fn flush(&self) -> Result<()> {
        self.writer.reach(|now| now.committed).await
    }

    /// Resolves at the first commit after this call.
    pub fn next_commit(&self) -> impl Future<Output = ()> + use<> {
        let mut progress = self.writer.progress.subscribe();
        async move { drop(progress.changed().await) }
    }

    /// Changes whenever an event of `owner` has been committed.
    pub fn event_mark(&self, owner: Owner) -> Option<u64> {
        self.writer.progress.borrow().events.get(&owner).copied()
    }

    /// Waits until the owner's mark is another than `known`.
    pub async fn next_event(&self, owner: Owner, known: Option<u64>) {
        let mut progress = self.writer.progress.subscribe();
        let _ = progress.wait_for(|now| now.events.get(&owner).copied() != known).await;
    }

    /// What a session or pool has spent, by day and model.
    pub async fn spend(&self, scope: Id) -> Result<Vec<(Day, String, Tally)>> {
        self.read(move |sql| query::spend(sql, scope)).await
    }

    /// What each session has spent, removed ones too. Since a day, a session has several rows.
    pub async fn spend_by_session(
        &self,
        owner: Owner,
        since: Option<Day>,
    ) -> Result<Vec<(String, Tally)>> {
        self.read(move |sql| query::spend_by_session(sql, owner, since)).await
    }

    /// One page of events with their sequence numbers, oldest first.
    pub async fn events(&self, filter: EventFilter) -> Result<Vec<(u64, Event)>> {
        self.read(move |sql| query::events(sql, filter)).await
    }

    /// The sequence number of the newest event that has been committed.
    pub async fn last_event(&self) -> Result<u64> {
        self.read(query::last_event).await
    }

    /// Looks for damage in the whole file.
    pub async fn check(&self) -> Result<()> {
        self.flush().await?;
        let verdict: String =
            self.read(|sql| sql.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))).await?;
        if verdict == "ok" { Ok(()) } else { Err(database::damaged(verdict)) }
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = self.reader.clone();
        let result = tokio::task::spawn_blocking(move || query(&reader.lock())).await;
        result.doing("read the database")?.map_err(failure)
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.writer.close();
        self.thread.take().map(JoinHandle::join);
    }
}
