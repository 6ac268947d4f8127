//! Opening and closing an engine, and what its parts share.

use std::{
    collections::{BTreeMap, HashSet},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde_json::Value;
use tendle_api::random_id;
use tendle_api::session::Target;
use tendle_core::{
    Code, Digest, Error, Id, Moment, Name, Owner, Result,
    account::Spent,
    event::{Event, EventKind},
};
use tendle_gateway::Gateway;
use tendle_store::{
    Change, PoolRecord, Store, Vault,
    layout::{SESSIONS, SNAPSHOTS},
};
use tokio::{
    sync::{OnceCell, Semaphore, watch},
    time::{Instant, timeout},
};

use crate::{
    books::Books,
    keyring::Keyring,
    notifier::Notifiers,
    pulse::Pulses,
    session::{self, Order, SHORT_GRACE_MS, Session},
    spawner::Spawner,
    supervisor::{Lines, Past, Supervisor},
    team::Team,
};

/// How long opening waits for keepers to answer. One that is slower is adopted when it does.
const ADOPTION_PATIENCE: Duration = Duration::from_secs(5);
/// How long closing waits for model calls to end.
const DRAIN_PATIENCE: Duration = Duration::from_secs(30);

/// A call is settled this long, at most, before its last bytes are sent.
pub(crate) const LAST_BYTES: Duration = Duration::from_millis(50);
/// Agents that finish together would otherwise all dump their memory at once.
const IDLE_SAVES: usize = 4;
/// Each takes a thread of the pool that the gateway needs too.
const MEMORY_CALLS: usize = 16;

pub type Clock = Arc<dyn Fn() -> Moment + Send + Sync>;

pub(crate) type Sessions = BTreeMap<(Owner, Name), Arc<Session>>;

pub struct Options {
    /// The absolute path of the state directory, which is made if it is missing.
    pub home: PathBuf,
    /// A command that calls [`serve_spawner`](crate::serve_spawner).
    pub spawner: Vec<OsString>,
    /// The environment of that command. No session sees it.
    pub spawner_environment: Vec<(OsString, OsString)>,
    /// The soft limit on open files that programs start with.
    pub open_files: Option<u64>,
    pub clock: Clock,
}

impl Options {
    pub fn new(home: PathBuf, spawner: Vec<OsString>) -> Self {
        let (open_files, clock) =
            (tendle_keeper::process::open_files_limit(), Arc::new(|| SystemTime::now().into()));
        Self { home, spawner, spawner_environment: Vec::new(), open_files, clock }
    }
}

pub struct Engine {
    pub(crate) options: Options,
    pub(crate) store: Store,
    pub(crate) snapshots: Arc<tendle_snapshot::Store>,
    pub(crate) collection_due: Mutex<Option<Instant>>,
    /// What new sandboxes start as their init.
    pub(crate) init: OnceCell<Digest>,
    pub(crate) synced_inits: Mutex<HashSet<Digest>>,
    /// For the saves of idle agents' memory, which nobody waits for.
    pub(crate) idle_saves: Semaphore,
    pub(crate) books: Books,
    pub(crate) team: Team,
    pub(crate) keys: Keyring,
    pub(crate) notifiers: Notifiers,
    pub(crate) pulses: Pulses,
    /// Opened when it is first used.
    pub(crate) memory: OnceCell<Arc<tendle_memory::Memory>>,
    pub(crate) memory_calls: Arc<Semaphore>,
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) spawner: Arc<Spawner>,
    /// Also locked to give a name to a pool, since sessions and pools share their names.
    pub(crate) sessions: Mutex<Sessions>,
    pub(crate) closing: watch::Sender<bool>,
}

pub(crate) fn new_pool(owner: Owner, name: Name) -> PoolRecord {
    PoolRecord {
        id: random_id(),
        owner,
        name,
        limits: Vec::new(),
        auto_resume: false,
        credit: None,
    }
}

/// The id that a session gets whose client chose `id`. No account can so take, or find out, another's.
pub(crate) fn own_id(caller: Owner, id: Id) -> Id {
    let [a, b, c, d, e, f, g, h, ..] =
        *blake3::hash(format!("{} {id}", caller.0).as_bytes()).as_bytes();
    if caller == Owner::LOCAL { id } else { Id(u64::from_le_bytes([a, b, c, d, e, f, g, h])) }
}

/// Whether any session under `home` has a keeper that no engine has dismissed.
pub fn has_keepers(home: &Path) -> bool {
    let mut sessions = fs::read_dir(home.join(SESSIONS)).into_iter().flatten().flatten();
    sessions.any(|entry| entry.path().join(session::CONTROL_SOCKET).exists())
}

impl Engine {
    /// Recovers the ledger, and adopts the keepers of an earlier engine.
    pub async fn open(options: Options) -> Result<Arc<Self>> {
        tendle_private::make_folder(&options.home)?;
        let (store, mut contents) = Store::open(&options.home)?;
        tendle_backup::Stage::clear(&options.home);
        if !contents.pools.iter().any(|(pool, _)| pool.name == Name::all()) {
            let all = new_pool(Owner::LOCAL, Name::all());
            store.propose(vec![Change::Pool(all.clone())])?;
            contents.pools.push((all, Spent::default()));
        }
        let mut by_forks = |id| contents.spent_by_forks.remove(&id).unwrap_or_default();
        let with_forks = |(pool, spent): (PoolRecord, Spent)| {
            let spent = spent.plus(&by_forks(pool.id));
            (pool, spent)
        };
        let pools = contents.pools.into_iter().map(with_forks).collect();
        let owner = tendle_keeper::sandbox::file_owner();
        let engine = Arc::new(Self {
            store,
            snapshots: tendle_snapshot::Store::new(options.home.join(SNAPSHOTS), owner).into(),
            collection_due: Mutex::default(),
            init: OnceCell::new(),
            synced_inits: Mutex::default(),
            idle_saves: Semaphore::new(IDLE_SAVES),
            books: Books::new(pools, contents.next_call),
            team: Team::new(contents.team, contents.accounts)?,
            keys: Keyring::new(Vault::open(&options.home)?, contents.keys),
            notifiers: Notifiers::default(),
            pulses: Pulses::default(),
            memory: OnceCell::new(),
            memory_calls: Semaphore::new(MEMORY_CALLS).into(),
            gateway: Arc::default(),
            spawner: Spawner::start(&options)?,
            sessions: Mutex::default(),
            closing: watch::Sender::new(false),
            options,
        });

        let mut adoptions = Vec::new();
        for (record, spent) in contents.sessions {
            let (cursor, seen) = contents.cursors.remove(&record.id).unwrap_or_default();
            let past = Past {
                spent,
                spent_by_forks: by_forks(record.id),
                lines: Lines::new(cursor, seen),
                desk: contents.desks.remove(&record.id).unwrap_or_default(),
                checkpoints: contents.checkpoints.remove(&record.id).unwrap_or_default(),
            };
            let supervisor = Supervisor::new(&engine, record.into(), past);
            let session = supervisor.session.clone();
            engine
                .sessions
                .lock()
                .insert((session.scope.owner, session.scope.name.clone()), session);
            adoptions.push(supervisor.adopt());
        }
        let all_adopted = async {
            for adopted in adoptions {
                let _ = adopted.await;
            }
        };
        let _ = timeout(ADOPTION_PATIENCE, all_adopted).await;
        engine.watch_disks();
        for account in engine.accounts().iter().filter(|it| it.is_disabled) {
            engine.park_disabled(account.id);
        }
        contents.notifiers.into_iter().for_each(|record| engine.start_notifier(record));
        Ok(engine)
    }

    /// Takes no new model calls, lets open ones end, and syncs. Programs keep running, and their
    /// next calls wait for the next engine.
    pub async fn close(&self) -> Result<()> {
        self.closing.send_replace(true);
        if self.books.open_calls() > 0 {
            let _ =
                timeout(DRAIN_PATIENCE, self.books.until(|| self.books.open_calls() == 0)).await;
            tokio::time::sleep(LAST_BYTES).await;
        }
        self.store.sync().await
    }

    /// Stops the programs of every owner, and waits for their ends.
    pub async fn end_all(&self) {
        let mut sessions: Vec<_> = self.sessions.lock().values().cloned().collect();
        sessions.retain(|session| !session.record().state.is_parked());
        for session in &sessions {
            let _ = session.ask(Order::Stop { grace_ms: Some(SHORT_GRACE_MS) }).await;
        }
        for session in sessions {
            let _ = session.until(|view| !view.record.state.has_keeper()).await;
        }
    }

    /// Resolves when a change has next been put on record.
    pub async fn next_commit(&self) {
        self.store.next_commit().await;
    }

    pub(crate) fn now(&self) -> Moment {
        (self.options.clock)()
    }

    pub(crate) fn find(&self, caller: Owner, target: &Target) -> Result<Arc<Session>> {
        let sessions = self.sessions.lock();
        let found = match target {
            Target::Name(name) => sessions.get(&(caller, name.clone())),
            Target::Id(id) => {
                let ids = [*id, own_id(caller, *id)];
                owned(&sessions, caller).find(|each| ids.contains(&each.scope.session))
            }
        };
        found.cloned().ok_or_else(|| no_session(target))
    }

    /// In the order of their names.
    pub(crate) fn sessions_of(&self, caller: Owner) -> Vec<Arc<Session>> {
        owned(&self.sessions.lock(), caller).cloned().collect()
    }

    /// An event that concerns no one session.
    pub(crate) fn event(
        &self,
        owner: Owner,
        kind: EventKind,
        message: String,
        data: Value,
    ) -> Change {
        Change::Event(Event { at: self.now(), owner, kind, session: None, message, data })
    }
}

pub(crate) fn owned(sessions: &Sessions, owner: Owner) -> impl Iterator<Item = &Arc<Session>> {
    // No name comes before this one.
    let from_first = sessions.range((owner, Name::resembling("0"))..).map(|(_, session)| session);
    from_first.take_while(move |session| session.scope.owner == owner)
}

pub(crate) fn no_session(name: impl std::fmt::Display) -> Error {
    Error::new(Code::NotFound, format!("there is no session '{name}'"), "run `tendle list`")
}
