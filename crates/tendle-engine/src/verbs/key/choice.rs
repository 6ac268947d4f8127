//! Which keys a new session gets, and what to do about one that it lacks.

use std::collections::BTreeMap;

use tendle_core::{Code, Error, Name, Owner, Provider, Result, provider::Credential};
use tendle_store::KeyRecord;

use crate::{Engine, session::Session};

/// Credit is a pool of the whole session, so all of its calls draw on it or none does.
pub(super) fn mixed_keys() -> Error {
    let message = "shared keys are chosen when a session begins, and do not mix with your own";
    Error::new(Code::Usage, message, "start a session with `--key` for keys of one sort")
}

/// The keys of a new session.
#[derive(Default)]
pub struct Bindings {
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
    fn stored_for(&self, owner: Owner, provider: Provider) -> Vec<(Name, KeyRecord)> {
        self.keys.named(owner).into_iter().filter(|(_, key)| key.provider == provider).collect()
    }

    /// Whoever has named no key, and has none of their own to use, gets the shared ones.
    fn fall_back_on_shared(
        &self,
        caller: Owner,
        alternatives: &[Provider],
        bindings: &mut Bindings,
    ) {
        let is_wanted = |provider| alternatives.is_empty() || alternatives.contains(&provider);
        let has_own = self.keys.named(caller).iter().any(|(_, key)| is_wanted(key.provider));
        let mut shared = self.keys.usable(caller);
        shared.retain(|(_, key)| key.owner != caller);
        if has_own || shared.is_empty() {
            return;
        }
        // A shell must start without credit too.
        if alternatives.is_empty() && !self.may_draw(caller) {
            return bindings.notices.push(
                "it gets no shared key, since you have no credit; see `tendle credit show`".into(),
            );
        }
        let is_only = |key: &KeyRecord| {
            shared.iter().filter(|(_, it)| it.provider == key.provider).count() == 1
        };
        for (name, key) in shared.iter().filter(|(_, key)| is_only(key)) {
            bindings.notices.push(format!("bound the shared key '{name}'"));
            bindings.by_provider.insert(key.provider, key.clone());
        }
    }

    /// For each provider: the key that was named, else the environment's, else the only one stored.
    pub(crate) fn choose_keys(
        &self,
        caller: Owner,
        names: &[Name],
        credentials: Vec<Credential>,
        alternatives: &[Provider],
        may_add: bool,
    ) -> Result<Bindings> {
        let mut bindings = Bindings::default();
        for name in names {
            let key = self.keys.find_usable(caller, name)?;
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
                self.check_upstream(caller, &key.base_url)?;
                bindings.notices.push(format!(
                    "{} calls go to {} as the environment says",
                    key.provider, key.base_url
                ));
                bindings.by_provider.insert(key.provider, key);
            }
        }
        if bindings.by_provider.is_empty() && may_add {
            self.fall_back_on_shared(caller, alternatives, &mut bindings);
        }
        bindings.let_openrouter_stand_in();
        let is_shared = |key: &KeyRecord| key.owner != caller;
        if bindings.by_provider.values().any(is_shared) {
            return bindings
                .by_provider
                .values()
                .all(is_shared)
                .then_some(bindings)
                .ok_or_else(mixed_keys);
        } else if !may_add {
            return Ok(bindings);
        }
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
        let is_on_shared = self.books.lock().credit_pool(&session.scope.pools).is_some();
        let owner = session.scope.owner;
        let shared = self
            .keys
            .usable(owner)
            .into_iter()
            .find(|(_, it)| it.owner != owner && it.provider == provider);
        let hint = match (&self.stored_for(owner, provider)[..], shared) {
            (_, Some((key, _))) if is_on_shared => format!("run `tendle key bind {name} {key}`"),
            _ if is_on_shared => format!(
                "it runs on shared keys; ask an administrator to share one for {provider}, or start a session with a key of your own"
            ),
            ([], Some((key, _))) => format!("start a new session with `--key {key}`"),
            ([], _) => format!(
                "run `tendle key add {provider} --provider {provider}`, then `tendle key bind {name} {provider}`, \
                 or start the session with `--key env`"
            ),
            ([(key, _)], _) => format!("run `tendle key bind {name} {key}`"),
            _ => {
                format!("choose one from `tendle key list`, then run `tendle key bind {name} KEY`")
            }
        };
        Error::new(Code::NoKey, format!("session '{name}' has no key bound for {provider}"), hint)
    }
}
