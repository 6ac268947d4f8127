//! Creates a session and starts its program.

use std::{collections::BTreeMap, sync::Arc};

use tendle_api::{
    Version,
    run::{Run, Started},
    session::Target,
};
use tendle_core::{
    Code, Error, Id, Name, Owner, Result,
    account::Spent,
    config::Config,
    lifecycle::{Isolation, State},
    provider::Secret,
};
use tendle_keeper::{protocol::Launch, tree::MARKER_VARIABLE};
use tendle_store::{Change, SessionRecord};

use super::{budget::no_pool, key::Bindings};
use crate::{
    Engine,
    books::{account_for, spent_limit},
    random_id,
    session::Session,
    supervisor::{Lines, Supervisor},
    wiring::{STAND_IN_KEY, wire},
};

const DEFAULT_UMASK: u32 = 0o022;

impl Engine {
    /// Returns once the program has started.
    pub async fn run(self: &Arc<Self>, caller: Owner, mut run: Run) -> Result<Started> {
        // A repeat of a request whose answer was lost.
        if let Some(session) = run.id.and_then(|id| self.find(caller, &Target::Id(id)).ok()) {
            session.until(|view| view.record.state != State::Starting).await?;
            return Ok(self.started(&session, Vec::new()));
        }
        let mut bindings =
            self.choose_keys(caller, &run.keys, std::mem::take(&mut run.credentials))?;
        self.withhold_keys(&mut run, &mut bindings)?;
        let (supervisor, record) = self.create(caller, &run, &bindings)?;
        let (session, open_files) = (supervisor.session.clone(), self.options.open_files);
        let mut environment: BTreeMap<_, _> =
            run.environment.into_iter().map(|(name, value)| (name, value.0)).collect();
        environment
            .extend(record.config.variables().map(|(name, value)| (name.into(), value.into())));
        // Python holds output to a pipe back for minutes, and with it the usage lines that a budget needs.
        environment.entry("PYTHONUNBUFFERED".into()).or_insert_with(|| "1".into());
        environment.insert(MARKER_VARIABLE.into(), record.id.to_string());
        let mut launch = Launch {
            environment,
            command: run.command,
            directory: run.directory,
            umask: run.umask.unwrap_or(DEFAULT_UMASK),
            terminal_input: run.terminal_input,
            open_files,
        };
        let launched = supervisor.launch(move |gateway| {
            wire(&mut launch, gateway, &record.token);
            launch
        });
        launched.await.unwrap_or_else(|_| Err(session.wrong_state("start")))?;
        Ok(self.started(&session, bindings.notices))
    }

    fn started(&self, session: &Session, notices: Vec<String>) -> Started {
        Started { schema_version: Version, instance: self.present(session).instance, notices }
    }

    /// Puts the stand-in wherever a bound key is, under whatever name or as an argument.
    fn withhold_keys(&self, run: &mut Run, bindings: &mut Bindings) -> Result<()> {
        let mut any_replaced = false;
        for key in bindings.by_provider.values() {
            let upstream = self.keys.unseal(key)?;
            let Some(secret) = upstream.real_secret() else { continue };
            let variables = run.environment.values_mut().map(|value| &mut value.0);
            for text in variables.chain(&mut run.command).chain(run.config.values_mut()) {
                any_replaced |= text.contains(secret);
                *text = text.replace(secret, STAND_IN_KEY);
            }
        }
        bindings.notices.extend(
            any_replaced.then(|| {
                "a bound key was given to the program, which gets a stand-in instead".into()
            }),
        );
        Ok(())
    }

    fn create(
        self: &Arc<Self>,
        caller: Owner,
        run: &Run,
        bindings: &Bindings,
    ) -> Result<(Supervisor, Arc<SessionRecord>)> {
        let Some(program) = run.command.first().filter(|_| run.directory.starts_with('/')) else {
            let message = "a session needs a command, and an absolute directory to run it in";
            return Err(Error::new(Code::Usage, message, "run `tendle run -- COMMAND`"));
        };
        if run.isolation == Some(Isolation::Sandbox) {
            let hint =
                "use `--isolation none`, which runs the program on this host with your rights";
            return Err(Error::new(
                Code::Unsupported,
                "this version of tendle has no sandbox",
                hint,
            ));
        }
        let config = Config::try_from(run.config.clone())?;
        let pools = self.pool_ids(caller, &run.pools)?;

        let mut sessions = self.sessions.lock();
        let is_free = |name: &Name| {
            !sessions.contains_key(&(caller, name.clone()))
                && self.books.lock().pool(caller, name).is_none()
        };
        let name = match &run.name {
            Some(name) if is_free(name) => name.clone(),
            Some(name) => {
                let message = format!("a session or pool named '{name}' exists already");
                let hint = format!(
                    "choose another name, or remove the session with `tendle remove {name}`"
                );
                return Err(Error::new(Code::DuplicateName, message, hint));
            }
            None => {
                let stem = Name::resembling(program.rsplit('/').next().unwrap_or(program));
                let numbered =
                    (2u64..).filter_map(|number| format!("{stem}-{number}").parse().ok());
                [stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or(stem)
            }
        };
        let record = Arc::new(SessionRecord {
            id: run.id.unwrap_or_else(random_id),
            owner: caller,
            name: name.clone(),
            created_at: self.now(),
            command: run.command.clone(),
            directory: run.directory.clone(),
            isolation: Isolation::None,
            state: State::Starting,
            run: 1,
            foreground: run.foreground,
            config,
            pools,
            keys: bindings.by_provider.iter().map(|(provider, key)| (*provider, key.id)).collect(),
            token: Secret(format!("{}{}", random_id(), random_id())),
        });
        self.check_room(&record)?;

        let own_keys: BTreeMap<_, _> = bindings
            .by_provider
            .values()
            .filter(|key| key.name.is_none())
            .map(|key| (key.id, key))
            .collect();
        let changes = own_keys.values().map(|key| Change::Key((*key).clone()));
        self.store.propose(changes.chain([Change::Session(record.clone())]).collect())?;
        own_keys.into_values().for_each(|key| self.keys.put(key.clone()));
        let supervisor = Supervisor::new(self, record.clone(), Spent::default(), Lines::default());
        sessions.insert((caller, name), supervisor.session.clone());
        Ok((supervisor, record))
    }

    fn pool_ids(&self, caller: Owner, names: &[Name]) -> Result<Vec<Id>> {
        let (pages, all) = (self.books.lock(), Name::all());
        let find = |name| pages.pool(caller, name).map(|pool| pool.id).ok_or_else(|| no_pool(name));
        let mut ids = names.iter().chain([&all]).map(find).collect::<Result<Vec<_>>>()?;
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    /// A spent budget starts nothing.
    fn check_room(&self, record: &SessionRecord) -> Result<()> {
        let (pages, today) = (self.books.lock(), self.now().day());
        if pages.accounts.contains_key(&record.id) {
            return Err(Error::new(
                Code::DuplicateName,
                "that id is taken",
                "choose a session's id at random",
            ));
        }
        if let Some(breach) = spent_limit([&account_for(record, Spent::default())], today) {
            let hint = "give it a budget above zero".into();
            return Err(Error { hint, ..breach.error(None) });
        }
        let pools = record.pools.iter().map(|id| &pages.accounts[id]);
        spent_limit(pools, today).map_or(Ok(()), |breach| Err(breach.error(None)))
    }
}
