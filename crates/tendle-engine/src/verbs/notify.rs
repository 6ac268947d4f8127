//! Where an owner is told of what needs them.

use std::sync::Arc;

use serde_json::json;
use tendle_api::{
    Version,
    notify::{Notifier, Set, Show},
    status::{Check, Checks, Concern},
};
use tendle_core::{Code, Error, Name, Owner, Result, event::EventKind};
use tendle_store::{Change, NotifierRecord};

use crate::{
    Engine,
    notifier::{
        channels::{Channels, Purpose},
        wording::{SEE_STATUS, compose},
    },
    random_id,
};

const MAX_COMMAND_BYTES: usize = 16 << 10;
const HOW_TO_SET: &str = "run `tendle notify set --command SHELL` or `tendle notify set --url -`";

impl Engine {
    pub fn notifier(&self, caller: Owner) -> Result<Show> {
        let present = |record: NotifierRecord| {
            let channels = Channels::unseal(&self.keys.vault, &record)?;
            let url = channels.webhook()?.map(|webhook| webhook.to_string());
            let NotifierRecord { when_done, failures, .. } = record;
            Ok::<_, Error>(Notifier { command: channels.command, url, when_done, failures })
        };
        Ok(Show {
            schema_version: Version,
            notify: self.notifier_of(caller).map(present).transpose()?,
        })
    }

    pub async fn set_notifier(self: &Arc<Self>, caller: Owner, set: Set) -> Result<Show> {
        let Set { command, environment, url, when_done } = set;
        let channels = Channels { command, environment, url };
        check(&channels)?;
        self.check_channels(caller, &channels)?;
        // Everything that has happened so far is to lie behind the cursor.
        self.store.sync().await?;
        let record = NotifierRecord {
            id: random_id(),
            owner: caller,
            sealed: channels.seal(&self.keys.vault),
            when_done,
            cursor: self.store.last_event().await?,
            failures: Vec::new(),
        };
        let event =
            self.event(caller, EventKind::NotifyChanged, "notifications are set".into(), json!({}));
        self.store.propose(vec![Change::Notifier(record.clone()), event])?;
        self.start_notifier(record);
        self.store.sync().await?;
        self.notifier(caller)
    }

    pub async fn unset_notifier(&self, caller: Owner) -> Result<Show> {
        if self.notifier_of(caller).is_some() {
            let event = self.event(
                caller,
                EventKind::NotifyChanged,
                "notifications are unset".into(),
                json!({}),
            );
            self.store.propose(vec![Change::NotifierRemoved(caller), event])?;
            self.notifiers.lock().remove(&caller);
        }
        self.store.sync().await?;
        self.notifier(caller)
    }

    pub async fn test_notifier(&self, caller: Owner) -> Result<Checks> {
        let unset = || Error::new(Code::WrongState, "notifications are not set", HOW_TO_SET);
        let record = self.notifier_of(caller).ok_or_else(unset)?;
        let (id, message) = (random_id().to_string(), "this is a test of notifications");
        let notification = compose(id, self.now(), "test", None, message, SEE_STATUS);
        let channels = Channels::unseal(&self.keys.vault, &record)?;
        self.check_channels(caller, &channels)?;
        let outcomes = channels.deliver(self, &notification, Purpose::Test).await;
        if outcomes.iter().all(|(_, outcome)| outcome.is_ok()) {
            self.update_notifier(&record, Vec::new(), |kept| kept.failures.clear());
        }
        let checks = outcomes
            .into_iter()
            .map(|(name, outcome)| Check::of(name, outcome.map(|()| "delivered")));
        Ok(Checks { schema_version: Version, checks: checks.collect() })
    }

    pub(super) fn failed_deliveries(&self, caller: Owner) -> impl Iterator<Item = Concern> {
        self.notifier_of(caller).into_iter().flat_map(|record| record.failures).map(|error| {
            Concern {
                name: Name::resembling("notify"),
                message: format!("the last notification was not delivered: {}", error.message),
                hint: error.hint,
            }
        })
    }

    fn notifier_of(&self, caller: Owner) -> Option<NotifierRecord> {
        self.notifiers.lock().get(&caller).map(|notifier| notifier.record.clone())
    }
}

fn check(channels: &Channels) -> Result<()> {
    match (&channels.command, channels.webhook()?) {
        (None, None) => {
            Err(Error::new(Code::Usage, "neither a command nor a URL is given", HOW_TO_SET))
        }
        (Some(it), _)
            if it.trim().is_empty() || it.contains('\0') || it.len() > MAX_COMMAND_BYTES =>
        {
            let message = "the command is empty, longer than 16 KiB, or has a NUL";
            Err(Error::new(
                Code::InvalidValue,
                message,
                "give --command a line of shell, or a script's path",
            ))
        }
        _ => Ok(()),
    }
}
