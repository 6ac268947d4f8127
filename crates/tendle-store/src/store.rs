//! The queue of changes, and the thread that commits it.

use std::{
    collections::{HashMap, VecDeque},
    fs::{self, File},
    io::{self, Write},
    mem,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};
use rusqlite::Connection;
use tendle_core::{Code, Context, Day, Error, Id, Owner, Result, event::Event, usage::Tally};
use tokio::sync::watch;

use crate::{
    Change, Contents, EventFilter,
    commit::commit,
    database::{self, failure},
    journal::{Journal, Record},
    query,
};

/// The longest that a change waits for its commit, and so the most that a power cut loses.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

pub const DATABASE: &str = "tendle.db";
const RESERVE_BYTES: usize = 1 << 20;

pub struct Store {
    shared: Arc<Shared>,
    reader: Arc<Mutex<Connection>>,
    writer: Option<JoinHandle<()>>,
}

struct Shared {
    queue: Mutex<Queue>,
    wake_writer: Condvar,
    progress: watch::Sender<Progress>,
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
struct Progress {
    committed: u64,
    /// While the database has no room: how far the journals have been synced in its place.
    journaled: u64,
    /// Why the last commit failed. It is tried again until it succeeds.
    failure: Option<Error>,
    /// The last commit that had an event of each owner.
    events: HashMap<Owner, u64>,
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

        let shared = Arc::new(Shared {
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
        });
        let reader = Arc::new(Mutex::new(database::open(&path, database::MIGRATIONS)?));
        let for_writer = shared.clone();
        let writer = thread::Builder::new().name("store".into());
        let writer =
            writer.spawn(move || for_writer.write(connection, spare)).doing("start a thread")?;
        Ok((Self { shared, reader, writer: Some(writer) }, contents))
    }

    /// Writes down something that is about to be done. If this fails, nothing was written.
    pub fn propose(&self, changes: Vec<Change>) -> Result<()> {
        let mut queue = self.shared.queue.lock();
        if let Some(failure) = &self.shared.progress.borrow().failure {
            return Err(failure.clone());
        }
        // The writer would sleep through it, and a sync would wait for it.
        if changes.is_empty() {
            return Ok(());
        }
        queue.append(&changes).doing("write to the journal")?;
        self.shared.enqueue(&mut queue, changes);
        Ok(())
    }

    /// Writes down something that has happened. On a full disk it waits in memory, and this
    /// returns false.
    pub fn record(&self, changes: Vec<Change>) -> bool {
        if changes.is_empty() {
            return true;
        }
        let mut queue = self.shared.queue.lock();
        let is_written = queue.append(&changes).is_ok();
        if !is_written {
            let record = (queue.seq + 1, changes.clone());
            queue.backlog.push_back(record);
            queue.urgent = true;
        }
        self.shared.enqueue(&mut queue, changes);
        is_written
    }

    /// Waits until everything written so far would survive a power cut. What was proposed is in
    /// force whether or not the database has room, so the journal is good enough.
    pub async fn sync(&self) -> Result<()> {
        self.reach(|now| now.committed.max(now.journaled)).await
    }

    /// Waits until the database itself has everything written so far.
    pub async fn flush(&self) -> Result<()> {
        self.reach(|now| now.committed).await
    }

    async fn reach(&self, mark: fn(&Progress) -> u64) -> Result<()> {
        let mut progress = self.shared.progress.subscribe();
        let seq = {
            let mut queue = self.shared.queue.lock();
            if !queue.changes.is_empty() {
                queue.urgent = true;
                self.shared.wake_writer.notify_one();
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

    /// Resolves at the first commit after this call.
    pub fn next_commit(&self) -> impl Future<Output = ()> + use<> {
        let mut progress = self.shared.progress.subscribe();
        async move { drop(progress.changed().await) }
    }

    /// Changes whenever an event of `owner` has been committed.
    pub fn event_mark(&self, owner: Owner) -> Option<u64> {
        self.shared.progress.borrow().events.get(&owner).copied()
    }

    /// Waits until the owner's mark is another than `known`.
    pub async fn next_event(&self, owner: Owner, known: Option<u64>) {
        let mut progress = self.shared.progress.subscribe();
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
        self.shared.queue.lock().closing = true;
        self.shared.wake_writer.notify_one();
        self.writer.take().map(JoinHandle::join);
    }
}

fn recover(sql: &mut Connection, mut records: Vec<Record>) -> rusqlite::Result<(u64, Contents)> {
    let mut seq = query::applied(sql)?;
    records.retain(|(each, _)| *each > seq);
    records.sort_by_key(|(each, _)| *each);
    if let Some((last, _)) = records.last() {
        seq = *last;
        commit(
            sql,
            &records.into_iter().flat_map(|(_, changes)| changes).collect::<Vec<_>>(),
            seq,
        )?;
    }
    let mut orphans = query::orphan_settlements(sql)?;
    if !orphans.is_empty() {
        for (id, old) in query::contents(sql)?.desks {
            let is_own = |it: &Change| matches!(it, Change::Settle { posting, .. } if posting.scope.session == id);
            if old.has_work() && orphans.iter().any(is_own) {
                let mut desk = old.clone();
                desk.standing.verdict.note_cut_off();
                orphans.extend(Change::between(id, &old, &desk));
            }
        }
        commit(sql, &orphans, seq)?;
    }
    Ok((seq, query::contents(sql)?))
}

impl Shared {
    fn enqueue(&self, queue: &mut Queue, changes: Vec<Change>) {
        queue.seq += 1;
        queue.urgent |= !changes.iter().all(Change::is_bulk);
        if queue.urgent || queue.changes.is_empty() {
            self.wake_writer.notify_one();
        }
        queue.changes.extend(changes);
    }

    fn write(&self, mut connection: Connection, mut spare: Journal) {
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

#[cfg(test)]
mod tests {
    use tendle_core::{
        Moment, Money, Name,
        usage::{Basis, Charge, Tokens},
    };

    use super::*;
    use crate::{PoolRecord, Posting, Scope};

    const POOL: Id = Id(u64::MAX);

    fn pool() -> Change {
        let (owner, name) = (Owner::LOCAL, Name::all());
        Change::Pool(PoolRecord {
            id: POOL,
            owner,
            name,
            limits: Vec::new(),
            auto_resume: false,
            credit: None,
        })
    }

    fn posting(input: u64, basis: Basis) -> Posting {
        let scope = Scope {
            owner: Owner::LOCAL,
            session: Id(5),
            name: Name::all(),
            pools: vec![POOL],
            ancestors: Vec::new(),
        };
        let tokens = Tokens::uncached(input, 0);
        let charge = Charge { model: "m".into(), tokens, cost: Some(Money(7)), basis };
        Posting { scope: scope.into(), at: Moment(0), charge }
    }

    fn reopened_total(directory: &Path) -> Tally {
        Store::open(directory).unwrap().1.pools[0].1.total
    }

    #[test]
    fn a_journal_is_replayed_once_and_open_calls_are_charged_their_estimate() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("journal.1");
        let mut journal = Journal::open(&path).unwrap().0;
        let reserve = |call| Change::Reserve { call, posting: posting(100, Basis::Estimated) };
        journal.append(1, &[pool(), reserve(1), reserve(2)]).unwrap();
        journal
            .append(2, &[Change::Settle { call: 1, posting: posting(3, Basis::Metered) }])
            .unwrap();
        journal.append(3, &[reserve(3)]).unwrap();
        drop(journal);
        let whole = fs::read(&path).unwrap();
        // The second time, it is as if the process had died between the commit and the clearing.
        for _ in 0..2 {
            fs::write(&path, &whole[..whole.len() - 1]).unwrap();
            let total = reopened_total(directory.path());
            assert_eq!((total.tokens.input, total.calls, total.estimated_calls), (103, 2, 1));
        }
    }

    #[test]
    fn sums_stop_at_the_largest_count() {
        let directory = tempfile::tempdir().unwrap();
        for call in 1..3 {
            let settle = Change::Settle { call, posting: posting(u64::MAX, Basis::Metered) };
            Store::open(directory.path()).unwrap().0.record(vec![pool(), settle]);
        }
        let total = reopened_total(directory.path());
        assert_eq!((total.tokens.input, total.calls), (i64::MAX as u64, 2));
    }

    #[test]
    fn a_database_from_before_accounts_opens_with_its_pools() {
        let directory = tempfile::tempdir().unwrap();
        let old =
            database::open(&directory.path().join(DATABASE), &database::MIGRATIONS[..1]).unwrap();
        let record = format!(
            r#"{{"id": "{POOL}", "owner": "{}", "name": "all", "limits": [], "auto_resume": true}}"#,
            Owner::LOCAL.0
        );
        old.execute("INSERT INTO pools VALUES (-1, ?1)", [record]).unwrap();
        drop(old);
        let contents = Store::open(directory.path()).unwrap().1;
        let pool = &contents.pools[0].0;
        assert_eq!((pool.id, pool.auto_resume, &pool.credit), (POOL, true, &None));
        assert!(contents.accounts.is_empty() && !contents.team.has_credit);
    }

    #[test]
    fn files_of_a_later_release_are_refused_and_left_alone() {
        let directory = tempfile::tempdir().unwrap();
        let journal = directory.path().join("journal.0");
        fs::write(&journal, "tendle-journal 2\n").unwrap();
        assert_eq!(Store::open(directory.path()).err().unwrap().code, Code::FormatTooNew);
        assert_eq!(fs::read_to_string(&journal).unwrap(), "tendle-journal 2\n");

        fs::remove_file(journal).unwrap();
        let database = Connection::open(directory.path().join("tendle.db")).unwrap();
        database.pragma_update(None, "user_version", 99).unwrap();
        assert_eq!(Store::open(directory.path()).err().unwrap().code, Code::FormatTooNew);
    }
}
