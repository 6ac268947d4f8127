//! Makes sessions.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use serde_json::json;
use tendle_api::{
    adapter::{Adapter, Register},
    session::{Show, Target},
};
use tendle_core::{
    Code, Error, Id, Moment, Name, Owner, Result, agent::Desk, checkpoint::Checkpoint,
    event::EventKind, lifecycle::State, manifest::Manifest, provider::Secret, restart::Streak,
};
use tendle_store::{Change, Cursor, KeyRecord, Program, SandboxRecord, SessionRecord};

use super::budget::no_pool;
use crate::{
    Engine,
    engine::Sessions,
    launch, random_id,
    session::{Order, Session},
    supervisor::{Lines, Past, Supervisor},
};

pub(super) enum Beginning {
    Afresh,
    Fork { first: Checkpoint, message: String, uses_gateway: bool, desk: Box<Desk> },
}

pub(super) fn taken(name: &Name) -> Error {
    let hint = format!("choose another name, or remove the session with `tendle remove {name}`");
    Error::new(
        Code::DuplicateName,
        format!("a session or pool named '{name}' exists already"),
        hint,
    )
}

impl Engine {
    pub async fn register(self: &Arc<Self>, caller: Owner, register: Register) -> Result<Show> {
        let (manifest, directory) = match &register.adapter {
            Adapter::Kind(kind) => (Manifest::built_in(kind)?, None),
            Adapter::Manifest { text, path } => (
                Manifest::parse(text, path)?,
                Path::new(path).parent().map(|parent| parent.to_string_lossy().into()),
            ),
        };
        let program = Program::Adapter { manifest: manifest.into(), directory };
        if register.replace {
            let replace = |record: &mut SessionRecord| {
                if record.manifest().is_none() || !record.state.name().is_idle() {
                    let message = "only the adapter of a registered session that is not running can be replaced";
                    return Err(Error::new(
                        Code::WrongState,
                        message,
                        format!("run `tendle show {}`", record.name),
                    ));
                }
                record.program = program;
                Ok((EventKind::SessionRegistered, "registered with a new adapter".into()))
            };
            let show = self
                .order(caller, &Target::Name(register.name), Order::Edit(Box::new(replace)))
                .await?;
            return self.store.sync().await.map(|()| show);
        }
        let record =
            self.draft(caller, register.name, program, None, register.config, &register.pools)?;
        let session = self.create(record, false, Vec::new(), Beginning::Afresh)?;
        self.store.sync().await?;
        Ok(self.present(&session))
    }

    pub(super) fn draft(
        &self,
        caller: Owner,
        name: Name,
        program: Program,
        sandbox: Option<SandboxRecord>,
        config: BTreeMap<String, String>,
        pools: &[Name],
    ) -> Result<SessionRecord> {
        let record = SessionRecord {
            id: random_id(),
            owner: caller,
            name,
            created_at: self.now(),
            program,
            sandbox,
            agent: None,
            state: State::Registered,
            overruled: None,
            starts: 0,
            restarts: 0,
            life: 0,
            streak: Streak::default(),
            started_at: Moment::default(),
            environment: Vec::new(),
            umask: 0,
            upstream_base_url: None,
            memory: None,
            memory_scope: None,
            foreground: false,
            config: config.try_into()?,
            pools: self.pool_ids(caller, pools)?,
            ancestors: Vec::new(),
            keys: BTreeMap::new(),
            token: Secret(format!("{}{}", random_id(), random_id())),
        };
        launch::check_config(&record).map(|()| record)
    }

    fn pool_ids(&self, caller: Owner, names: &[Name]) -> Result<Vec<Id>> {
        let (pages, all) = (self.books.lock(), Name::all());
        let find = |name| pages.pool(caller, name).map(|pool| pool.id).ok_or_else(|| no_pool(name));
        let mut ids = names.iter().chain([&all]).map(find).collect::<Result<Vec<_>>>()?;
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    pub(crate) fn is_free(&self, sessions: &Sessions, owner: Owner, name: &Name) -> bool {
        !sessions.contains_key(&(owner, name.clone()))
            && self.books.lock().pool(owner, name).is_none()
    }

    /// `stem`, with a number if it needs one.
    pub(crate) fn free_name(&self, sessions: &Sessions, owner: Owner, stem: &Name) -> Name {
        let numbered = (2u64..).filter_map(|number| format!("{stem}-{number}").parse().ok());
        let mut names = [stem.clone()].into_iter().chain(numbered);
        names.find(|name| self.is_free(sessions, owner, name)).expect("numbers do not run out")
    }

    /// Stores the session with the keys that are its alone, and gives it a supervisor. With
    /// `may_rename`, a name that is taken gets a number.
    pub(super) fn create(
        self: &Arc<Self>,
        mut record: SessionRecord,
        may_rename: bool,
        own_keys: Vec<KeyRecord>,
        beginning: Beginning,
    ) -> Result<Arc<Session>> {
        let (mut sessions, owner) = (self.sessions.lock(), record.owner);
        self.check_stored(&sessions, owner, 1)?;
        self.check_terms(
            &record,
            matches!(beginning, Beginning::Fork { .. }).then_some(&record.config),
        )?;
        if may_rename {
            record.name = self.free_name(&sessions, owner, &record.name);
        } else if !self.is_free(&sessions, owner, &record.name) {
            return Err(taken(&record.name));
        }
        if self.books.lock().accounts.contains_key(&record.id) {
            return Err(Error::new(
                Code::DuplicateName,
                "that id is taken",
                "choose a session's id at random",
            ));
        }

        let record = Arc::new(record);
        let (mut past, mut cursor) = (Past::default(), Cursor::default());
        if let Beginning::Fork { first, uses_gateway, desk, .. } = &beginning {
            past.desk = (**desk).clone();
            cursor.closed = *uses_gateway;
            (past.checkpoints, past.lines) =
                (vec![first.clone()], Lines::new(cursor.clone(), BTreeMap::new()));
        }
        let supervisor = Supervisor::new(self, record.clone(), past);
        let session = supervisor.session.clone();
        let mut changes: Vec<_> = own_keys
            .iter()
            .cloned()
            .map(Change::Key)
            .chain([Change::Session(record.clone())])
            .collect();
        if record.state == State::Registered {
            changes.push(session.event(
                self.now(),
                EventKind::SessionRegistered,
                "registered".into(),
                json!({}),
            ));
        }
        if let Beginning::Fork { first, message, desk, .. } = beginning {
            changes.extend(Change::between(record.id, &Desk::default(), &desk));
            changes.extend([
                Change::Checkpoint(record.id, first),
                Change::Cursor { session: record.id, cursor, sequences: Vec::new() },
                session.event(self.now(), EventKind::SessionForked, message, json!({})),
            ]);
        }
        let folders = [session.spool(), session.keepers_spool(), session.home()];
        let made = folders.iter().try_for_each(|folder| tendle_private::make_folder(folder));
        made.and_then(|()| self.store.propose(changes)).inspect_err(|_| {
            let _ = fs::remove_dir_all(&session.directory);
            self.books.lock().accounts.remove(&record.id);
        })?;
        own_keys.into_iter().for_each(|key| self.keys.put(key));
        sessions.insert((owner, record.name.clone()), session.clone());
        self.pulses.beat(owner);
        tokio::spawn(supervisor.run());
        Ok(session)
    }
}
