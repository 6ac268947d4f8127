//! Storing keys, and binding them to sessions.

mod choice;

pub(super) use choice::Bindings;
use choice::mixed_keys;
use serde_json::json;
use tendle_api::{
    Version,
    key::{Add, Bind, FROM_ENVIRONMENT, Key, List, One, Share},
    session::{Show, Target},
};
use tendle_core::{
    Code, Error, Name, Owner, Provider, Result, event::EventKind, manifest::Metering,
};
use tendle_store::{Change, KeyRecord, SessionRecord};

use crate::{Engine, session::Order};

impl Engine {
    pub fn keys(&self, caller: Owner) -> List {
        let keys = self
            .keys
            .usable(caller)
            .into_iter()
            .map(|(name, record)| self.describe(caller, name, &record));
        List { schema_version: Version, keys: keys.collect() }
    }

    pub async fn add_key(
        &self,
        caller: Owner,
        Add { name, credential, replace }: Add,
    ) -> Result<One> {
        if name.as_str() == FROM_ENVIRONMENT {
            let message = "a key cannot be named 'env', which stands for the environment";
            return Err(Error::new(Code::InvalidName, message, "choose another name"));
        }
        let mut record = self.keys.seal(caller, Some(name.clone()), credential, self.now())?;
        self.check_upstream(caller, &record.base_url)?;
        {
            let _naming = self.keys.naming.lock();
            let mut changes = Vec::new();
            if let Ok(old) = self.keys.find(caller, &name) {
                if !replace || old.provider != record.provider {
                    let message =
                        format!("a key for {} named '{name}' exists already", old.provider);
                    let hint = "choose another name, or add --replace to give it a new secret";
                    return Err(Error::new(Code::DuplicateName, message, hint));
                }
                (record.id, record.is_shared) = (old.id, old.is_shared);
                changes.push(Change::KeyRemoved(old.id));
            }
            let message = format!("stored key '{name}' for {}", record.provider);
            changes.extend([
                Change::Key(record.clone()),
                self.event(caller, EventKind::KeyAdded, message, json!({"key": name})),
            ]);
            self.store.propose(changes)?;
            self.keys.put(record.clone());
        }
        self.store.sync().await?;
        Ok(One { schema_version: Version, key: self.describe(caller, name, &record) })
    }

    /// Calls of the sessions that it was bound to are refused from now on.
    pub async fn remove_key(&self, caller: Owner, name: Name) -> Result<One> {
        let record = self.keys.find(caller, &name)?;
        let event = self.event(
            caller,
            EventKind::KeyRemoved,
            format!("removed key '{name}'"),
            json!({"key": name}),
        );
        self.store.record(vec![Change::KeyRemoved(record.id), event]);
        self.keys.remove(record.id);
        self.store.sync().await?;
        Ok(One { schema_version: Version, key: self.describe(caller, name, &record) })
    }

    pub async fn bind_key(
        &self,
        caller: Owner,
        target: &Target,
        Bind { key: name }: Bind,
    ) -> Result<Show> {
        let KeyRecord { id, provider, owner, .. } = self.keys.find_usable(caller, &name)?;
        let credit = self.account(caller).map(|it| it.credit_pool);
        let bind = move |record: &mut SessionRecord| {
            if credit.is_some_and(|pool| record.pools.contains(&pool)) != (owner != caller) {
                return Err(mixed_keys());
            }
            if record.manifest().is_some_and(|manifest| manifest.metering == Metering::SelfReported)
            {
                let message = format!(
                    "session '{}' reports its own usage and does not use the gateway, so a key would do nothing",
                    record.name
                );
                let hint = format!(
                    "give it a key of its own, as in `tendle config set {} agent.{} secret:NAME`",
                    record.name,
                    provider.stand_in_variable()
                );
                return Err(Error::new(Code::Unsupported, message, hint));
            }
            record.keys.insert(provider, id);
            if provider == Provider::OpenRouter {
                record.keys.insert(Provider::OpenAi, id);
            }
            Ok((EventKind::KeyBound, format!("bound key '{name}' for {provider}")))
        };
        let show = self.order(caller, target, Order::Edit(Box::new(bind))).await?;
        self.store.sync().await.map(|()| show)
    }

    fn describe(&self, caller: Owner, name: Name, key: &KeyRecord) -> Key {
        let records = self.sessions_of(caller).into_iter().map(|session| session.record());
        let users = records.filter(|record| {
            !record.state.name().is_idle() && record.keys.values().any(|id| *id == key.id)
        });
        Key {
            name,
            provider: key.provider,
            base_url: key.base_url.clone(),
            is_shared: key.is_shared,
            added_at: key.added_at.to_string(),
            sessions: users.map(|record| record.name.clone()).collect(),
        }
    }

    /// Only for an administrator. Sessions lose a key that is no longer shared at their next call.
    pub async fn share_key(
        &self,
        caller: Owner,
        name: Name,
        Share { is_shared }: Share,
    ) -> Result<One> {
        let record = {
            let _naming = self.keys.naming.lock();
            let record = KeyRecord { is_shared, ..self.keys.find(caller, &name)? };
            if is_shared
                && self
                    .keys
                    .shared()
                    .iter()
                    .any(|(other, key)| *other == name && key.id != record.id)
            {
                let message = format!("another key is shared as '{name}'");
                return Err(Error::new(
                    Code::DuplicateName,
                    message,
                    "add yours under another name",
                ));
            }
            self.store.propose(vec![Change::Key(record.clone())])?;
            self.keys.put(record.clone());
            record
        };
        self.store.sync().await?;
        Ok(One { schema_version: Version, key: self.describe(caller, name, &record) })
    }
}
