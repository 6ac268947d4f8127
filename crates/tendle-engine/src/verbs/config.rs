//! Reading and changing a session's settings.

use tendle_api::{
    Version,
    config::{Allow, Change, Entries, Entry, Query},
    session::Target,
};
use tendle_core::{
    Code, Error, Owner, Result,
    config::{ALLOW_KEY, MASKED_SECRET, check_key, secret_of, variable_of},
    event::EventKind,
};
use tendle_store::SessionRecord;

use crate::{
    Engine, launch,
    session::{Edit, Order},
};

impl Engine {
    pub fn config(
        &self,
        caller: Owner,
        target: &Target,
        Query { key: wanted, references }: Query,
    ) -> Result<Entries> {
        let record = self.find(caller, target)?.record();
        let values = record.config.values();
        if let Some(key) = wanted.as_ref().filter(|key| !values.contains_key(*key)) {
            check_key(key)?;
            let (name, message) =
                (&record.name, format!("{key} is not set for session '{}'", record.name));
            return Err(Error::new(
                Code::UnsetConfigKey,
                message,
                format!("run `tendle config get {name}` to see what is"),
            ));
        }
        let entries =
            values.iter().filter(|(key, _)| wanted.as_ref().is_none_or(|wanted| wanted == *key));
        let entries = entries.map(|(key, value)| Entry {
            key: key.clone(),
            value: if secret_of(value).is_some() && !references {
                MASKED_SECRET.into()
            } else {
                value.clone()
            },
            source: "instance".into(),
            unvalidated: variable_of(key).is_some(),
        });
        Ok(Entries { schema_version: Version, entries: entries.collect() })
    }

    pub async fn configure(
        &self,
        caller: Owner,
        target: &Target,
        Change { key, value }: Change,
    ) -> Result<Entries> {
        let edit = move |record: &mut SessionRecord| {
            record.config = record.config.with(&key, value.as_deref())?;
            launch::check_config(record)?;
            let message = match value {
                None => format!("unset {key}"),
                // A value meant for the program may be a secret.
                Some(value) if variable_of(&key).or(secret_of(&value)).is_some() => {
                    format!("set {key}")
                }
                Some(value) => format!("set {key} to {value:.200}"),
            };
            Ok((EventKind::ConfigChanged, message))
        };
        self.edit_config(caller, target, Box::new(edit)).await
    }

    /// Adds to the hosts that a sandbox may reach, at once.
    pub async fn allow(
        &self,
        caller: Owner,
        target: &Target,
        Allow { hosts }: Allow,
    ) -> Result<Entries> {
        let session = self.find(caller, target)?;
        session.sandbox(&session.record())?;
        let edit = move |record: &mut SessionRecord| {
            let known =
                record.config.values().get(ALLOW_KEY).into_iter().flat_map(|list| list.split(','));
            let mut all: Vec<_> = known.map(str::trim).filter(|host| !host.is_empty()).collect();
            for host in &hosts {
                all.extend((!all.contains(&host.as_str())).then_some(host.as_str()));
            }
            record.config = record.config.with(ALLOW_KEY, Some(&all.join(",")))?;
            Ok((EventKind::ConfigChanged, format!("allowed {:.200}", hosts.join(", "))))
        };
        self.edit_config(caller, target, Box::new(edit)).await
    }

    pub(super) async fn edit_config(
        &self,
        caller: Owner,
        target: &Target,
        edit: Edit,
    ) -> Result<Entries> {
        self.order(caller, target, Order::Edit(edit)).await?;
        self.store.sync().await?;
        self.config(caller, target, Query::default())
    }
}
