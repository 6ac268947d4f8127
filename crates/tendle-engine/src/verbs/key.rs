//! Storing keys, and binding them to sessions.

use std::collections::BTreeMap;

use serde_json::json;
use tendle_api::{
    Version,
    key::{Add, Bind, FROM_ENVIRONMENT, Key, List, One},
    session::{Show, Target},
};
use tendle_core::{
    Code, Error, Name, Owner, Provider, Result, event::EventKind, manifest::Metering,
    provider::Credential,
};
use tendle_store::{Change, KeyRecord, SessionRecord};

use crate::{
    Engine,
    session::{Order, Session},
};

/// The keys of a new session.
#[derive(Default)]
pub(super) struct Bindings {
    pub by_provider: BTreeMap<Provider, KeyRecord>,
    pub notices: Vec<String>,
}

impl Bindings {
    /// Most programs reach OpenRouter through OpenAI's SDK, so its key serves that base URL too,
    /// unless there is a key for OpenAI.
    fn let_openrouter_stand_in(&mut self) {
        if let Some(key) = self.by_provider.get(&Provider::OpenRouter).cloned() {
            self.by_provider.entry(Provider::OpenAi).or_insert(key);
        }
    }
}

impl Engine {
    pub fn keys(&self, caller: Owner) -> List {
        let keys =
            self.keys.named(caller).into_iter().map(|(name, record)| self.describe(name, &record));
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
                record.id = old.id;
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
        Ok(One { schema_version: Version, key: self.describe(name, &record) })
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
        Ok(One { schema_version: Version, key: self.describe(name, &record) })
    }

    pub async fn bind_key(
        &self,
        caller: Owner,
        target: &Target,
        Bind { key: name }: Bind,
    ) -> Result<Show> {
        let KeyRecord { id, provider, .. } = self.keys.find(caller, &name)?;
        let bind = move |record: &mut SessionRecord| {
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

    fn describe(&self, name: Name, key: &KeyRecord) -> Key {
        let records = self.sessions_of(key.owner).into_iter().map(|session| session.record());
        let users = records.filter(|record| {
            !record.state.name().is_idle() && record.keys.values().any(|id| *id == key.id)
        });
        Key {
            name,
            provider: key.provider,
            base_url: key.base_url.clone(),
            added_at: key.added_at.to_string(),
            sessions: users.map(|record| record.name.clone()).collect(),
        }
    }

    fn stored_for(&self, owner: Owner, provider: Provider) -> Vec<(Name, KeyRecord)> {
        self.keys.named(owner).into_iter().filter(|(_, key)| key.provider == provider).collect()
    }

    /// For each provider: the key that was named, else the environment's, else the only one stored.
    pub(super) fn choose_keys(
        &self,
        caller: Owner,
        names: &[Name],
        credentials: Vec<Credential>,
        alternatives: &[Provider],
    ) -> Result<Bindings> {
        let mut bindings = Bindings::default();
        for name in names {
            let key = self.keys.find(caller, name)?;
            if let Some(other) = bindings
                .by_provider
                .insert(key.provider, key.clone())
                .filter(|other| other.id != key.id)
            {
                let message = format!("two keys are given for {}", other.provider);
                return Err(Error::new(Code::Usage, message, "give one --key for each provider"));
            }
        }
        bindings.let_openrouter_stand_in();
        for credential in credentials {
            if bindings.by_provider.contains_key(&credential.provider) {
                bindings.notices.push(format!(
                    "--key decides where {} calls go, and not the environment",
                    credential.provider
                ));
            } else {
                let key = self.keys.seal(caller, None, credential, self.now())?;
                bindings.notices.push(format!(
                    "{} calls go to {} as the environment says",
                    key.provider, key.base_url
                ));
                bindings.by_provider.insert(key.provider, key);
            }
        }
        bindings.let_openrouter_stand_in();
        // An agent uses one of its providers, and a stored key must not outrank a given one.
        let is_chosen = alternatives.iter().any(|it| bindings.by_provider.contains_key(it));
        for provider in Provider::ALL.iter().copied() {
            match &self.stored_for(caller, provider)[..] {
                _ if is_chosen && alternatives.contains(&provider) => {}
                _ if bindings.by_provider.contains_key(&provider) => {}
                [] => {}
                [(name, key)] => {
                    bindings
                        .notices
                        .push(format!("bound key '{name}', the only one stored for {provider}"));
                    bindings.by_provider.insert(provider, key.clone());
                }
                several => bindings.notices.push(format!(
                    "{} keys are stored for {provider}, so none is bound: choose with --key",
                    several.len()
                )),
            }
        }
        if self.stored_for(caller, Provider::OpenAi).is_empty() {
            bindings.let_openrouter_stand_in();
        }
        Ok(bindings)
    }

    pub(crate) fn no_key(&self, session: &Session, provider: Provider) -> Error {
        let name = &session.scope.name;
        let hint = match &self.stored_for(session.scope.owner, provider)[..] {
            [] => format!(
                "run `tendle key add {provider} --provider {provider}`, then `tendle key bind {name} {provider}`, \
                 or start the session with `--key env`"
            ),
            [(key, _)] => format!("run `tendle key bind {name} {key}`"),
            _ => {
                format!("choose one from `tendle key list`, then run `tendle key bind {name} KEY`")
            }
        };
        Error::new(Code::NoKey, format!("session '{name}' has no key bound for {provider}"), hint)
    }
}
