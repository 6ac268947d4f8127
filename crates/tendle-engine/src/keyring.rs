//! The stored keys, unsealed when a call first needs them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tendle_core::{
    Code, Error, Id, Moment, Name, Owner, Result,
    provider::{Credential, Secret},
};
use tendle_gateway::upstream::Upstream;
use tendle_store::{KeyRecord, Vault};

use crate::random_id;

struct Entry {
    record: KeyRecord,
    upstream: Option<Arc<Upstream>>,
}

pub struct Keyring {
    pub vault: Vault,
    entries: Mutex<HashMap<Id, Entry>>,
    /// Held from the check of a name until its key is stored.
    pub naming: Mutex<()>,
}

impl Keyring {
    pub fn new(vault: Vault, records: Vec<KeyRecord>) -> Self {
        let keyring = Self { vault, entries: Mutex::default(), naming: Mutex::default() };
        records.into_iter().for_each(|record| keyring.put(record));
        keyring
    }

    /// Checks a credential, and makes its record.
    pub fn seal(
        &self,
        owner: Owner,
        name: Option<Name>,
        credential: Credential,
        now: Moment,
    ) -> Result<KeyRecord> {
        let sealed = credential.secret.as_ref().map(|secret| self.vault.seal(secret));
        let (provider, bearer) = (credential.provider, credential.bearer);
        let base_url = Upstream::new(credential)?.base_url;
        Ok(KeyRecord {
            id: random_id(),
            owner,
            name,
            added_at: now,
            provider,
            base_url,
            bearer,
            sealed,
            is_shared: false,
        })
    }

    pub fn seal_variables(&self, variables: &BTreeMap<String, Secret>) -> Vec<u8> {
        self.vault.seal_json(variables)
    }

    pub fn unseal_variables<T: DeserializeOwned>(
        &self,
        sealed: &[u8],
    ) -> Result<BTreeMap<String, T>> {
        self.vault.unseal_json(sealed).ok_or_else(|| {
        let message = "the session's variables cannot be read, since vault.key in the state directory has changed";
        Error::new(Code::Damaged, message, "remove the session, and run its command again")
    })
    }

    pub fn put(&self, record: KeyRecord) {
        self.entries.lock().insert(record.id, Entry { record, upstream: None });
    }

    pub fn remove(&self, id: Id) {
        self.entries.lock().remove(&id);
    }

    pub fn get(&self, id: Id) -> Option<KeyRecord> {
        self.entries.lock().get(&id).map(|entry| entry.record.clone())
    }

    /// The owner's keys that have names, in their order.
    pub fn named(&self, owner: Owner) -> Vec<(Name, KeyRecord)> {
        self.select(|record| record.owner == owner)
    }

    pub fn shared(&self) -> Vec<(Name, KeyRecord)> {
        self.select(|record| record.is_shared)
    }

    /// Its own, and then those that others share under other names. The local user gets none of those.
    pub fn usable(&self, owner: Owner) -> Vec<(Name, KeyRecord)> {
        let (own, mut shared) = (self.named(owner), self.shared());
        shared.retain(|(name, _)| owner != Owner::LOCAL && own.iter().all(|(own, _)| own != name));
        [own, shared].concat()
    }

    pub fn find_usable(&self, owner: Owner, name: &Name) -> Result<KeyRecord> {
        let found = self.usable(owner).into_iter().find(|(each, _)| each == name);
        found.map_or_else(|| self.find(owner, name), |(_, record)| Ok(record))
    }

    fn select(&self, is_wanted: impl Fn(&KeyRecord) -> bool) -> Vec<(Name, KeyRecord)> {
        let entries = self.entries.lock();
        let records =
            entries.values().map(|entry| &entry.record).filter(|record| is_wanted(record));
        let mut named: Vec<_> =
            records.filter_map(|record| Some((record.name.clone()?, record.clone()))).collect();
        named.sort_by(|a, b| a.0.cmp(&b.0));
        named
    }

    pub fn find(&self, owner: Owner, name: &Name) -> Result<KeyRecord> {
        let found = self.named(owner).into_iter().find(|(each, _)| each == name);
        found.map(|(_, record)| record).ok_or_else(|| {
            Error::new(Code::NotFound, format!("there is no key '{name}'"), "run `tendle key list`")
        })
    }

    /// Those of `ids` that were taken from the environment, and so belong to one session.
    pub fn nameless(&self, ids: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let mut ids: Vec<_> = ids
            .into_iter()
            .filter(|id| self.get(*id).is_some_and(|key| key.name.is_none()))
            .collect();
        ids.sort();
        ids.dedup();
        ids
    }

    /// `None` if the key has been removed, or is no longer shared with `user`.
    pub fn upstream(&self, id: Id, user: Owner) -> Option<Result<Arc<Upstream>>> {
        let mut entries = self.entries.lock();
        let entry =
            entries.get_mut(&id).filter(|it| it.record.owner == user || it.record.is_shared)?;
        let upstream =
            entry.upstream.clone().map_or_else(|| self.unseal(&entry.record).map(Arc::new), Ok);
        entry.upstream = upstream.clone().ok();
        Some(upstream)
    }

    pub fn unseal(&self, record: &KeyRecord) -> Result<Upstream> {
        let KeyRecord { provider, bearer, base_url, .. } = record.clone();
        let unreadable = || {
            let name = record.name.as_ref().map_or("KEY", Name::as_str);
            let message = format!(
                "the {provider} key cannot be read, since vault.key in the state directory has changed"
            );
            Error::new(
                Code::NoKey,
                message,
                format!("run `tendle key add {name} --provider {provider} --replace`"),
            )
        };
        let secret =
            record.sealed.as_ref().map(|sealed| self.vault.unseal(sealed).ok_or_else(unreadable));
        Upstream::new(Credential { provider, base_url, secret: secret.transpose()?, bearer })
    }
}
