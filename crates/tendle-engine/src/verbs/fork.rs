//! Makes sessions that go on from another's checkpoint, and spend its budget.

use std::{collections::BTreeMap, sync::Arc};

use tendle_api::{
    Version,
    checkpoint::{Fork, Forked},
    session::Target,
};
use tendle_core::{
    Code, Error, Name, Owner, Result,
    agent::Desk,
    checkpoint::{Cause, Checkpoint},
    config::{Config, PUBLISH_KEY},
    lifecycle::State,
    restart::Streak,
};
use tendle_store::{KeyRecord, SandboxRecord, SessionRecord};

use super::register::{Beginning, taken};
use crate::{
    Engine,
    books::spent_limit,
    launch, random_id,
    session::{Order, Session},
    supervisor::Then,
};

const MAX_FORKS: usize = 100;

impl Engine {
    /// A fork that cannot be woken stays parked.
    pub async fn fork(
        self: &Arc<Self>,
        caller: Owner,
        target: &Target,
        fork: Fork,
    ) -> Result<Forked> {
        let parent = self.find(caller, target)?;
        let config = self.check_fork(&parent, &fork)?;
        self.check_room_for_forks(caller, fork.names.len())?;
        let (_lease, view) = (self.snapshots.lease(), parent.view.borrow().clone());
        let checkpoint = match (&fork.checkpoint, &view.record.state) {
            (Some(id), _) => view.checkpoint(id)?,
            (None, State::Parked { checkpoint, .. }) => view.checkpoint(checkpoint)?,
            (None, _) => parent.obtain(|reply| Order::Save(Cause::Fork, Then::GoOn, reply)).await?,
        };
        // From before the save, after which the parent may have finished what the fork has not.
        let desk =
            if parent.is_agent { view.desk.for_fork(&view.record.name) } else { Desk::default() };
        let beget =
            |name| self.beget(&parent, name, config.clone(), &checkpoint, desk.clone().into());
        let forks = fork.names.into_iter().map(beget).collect::<Result<Vec<_>>>()?;
        let wake = async |fork: &Arc<Session>| fork.resume(false, Some(parent.checkout())).await;
        // The first may have to unpack a base, which the others then share.
        wake(&forks[0]).await?;
        let others = futures_util::future::join_all(forks[1..].iter().map(wake)).await;
        others.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        Ok(Forked {
            schema_version: Version,
            restored: checkpoint.holds(),
            checkpoint: (&checkpoint).into(),
            instances: forks.iter().map(|fork| self.present(fork).instance).collect(),
        })
    }

    /// Returns the forks' config.
    fn check_fork(&self, parent: &Session, fork: &Fork) -> Result<Config> {
        let record = parent.record();
        parent.sandbox(&record)?;
        if !(1..=MAX_FORKS).contains(&fork.names.len()) {
            let message = format!("one command makes from 1 to {MAX_FORKS} forks");
            return Err(Error::new(Code::Usage, message, "give another number"));
        }
        let sessions = self.sessions.lock();
        if let Some(name) =
            fork.names.iter().find(|name| !self.is_free(&sessions, record.owner, name))
        {
            return Err(taken(name));
        }
        self.check_stored(&sessions, record.owner, fork.names.len())?;
        if let Some(breach) =
            spent_limit(self.books_for(&parent.scope).of(&parent.scope), self.now().day())
        {
            return Err(breach.error(None));
        }
        // The parent's limits hold through the parent, and a port can be published only once.
        let mut values = record.config.values().clone();
        let limits: Vec<_> =
            record.config.settings().limits.iter().map(|it| it.config_key()).collect();
        values.retain(|key, _| key != PUBLISH_KEY && !limits.contains(key));
        values.extend(fork.config.clone());
        let draft = SessionRecord { config: values.try_into()?, ..(*record).clone() };
        self.check_terms(&draft, Some(&record.config))?;
        launch::check_config(&draft).map(|()| draft.config)
    }

    fn beget(
        self: &Arc<Self>,
        parent: &Session,
        name: Name,
        config: Config,
        from: &Checkpoint,
        desk: Box<Desk>,
    ) -> Result<Arc<Session>> {
        let (view, at) = (parent.view.borrow().clone(), self.now());
        let record = &view.record;
        // A key that came from the environment goes with its session, so each fork gets a copy.
        let copy = |id| Some((id, KeyRecord { id: random_id(), ..self.keys.get(id)? }));
        let own_keys: BTreeMap<_, _> = self
            .keys
            .nameless(record.keys.values().copied())
            .into_iter()
            .filter_map(copy)
            .collect();
        let keys = record
            .keys
            .iter()
            .map(|(provider, id)| (*provider, own_keys.get(id).map_or(*id, |key| key.id)));
        let fork = SessionRecord {
            id: random_id(),
            name,
            created_at: at,
            state: State::Parked { checkpoint: 1, breach: None, at },
            overruled: None,
            restarts: 0,
            streak: Streak::default(),
            started_at: at,
            foreground: false,
            config,
            ancestors: [record.id].into_iter().chain(record.ancestors.iter().copied()).collect(),
            keys: keys.collect(),
            sandbox: record
                .sandbox
                .clone()
                .map(|sandbox| SandboxRecord { last_deleted: 0, ..sandbox }),
            ..(**record).clone()
        };
        let first = Checkpoint { number: 1, cause: Cause::Fork, added_bytes: 0, ..from.clone() };
        let message = format!("forked from checkpoint {} of '{}'", from.number, record.name);
        let beginning = Beginning::Fork { first, message, uses_gateway: view.uses_gateway, desk };
        self.create(fork, false, own_keys.into_values().collect(), beginning)
    }
}
