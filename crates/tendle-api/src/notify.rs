//! Telling a person of what needs them. A webhook's URL goes in, and never comes out.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Error, Name, Result, provider::Secret};

use crate::{Client, Version, status::Checks};

/// Takes the place of whatever was set before.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Set {
    /// For `/bin/sh -c`.
    pub command: Option<String>,
    pub environment: BTreeMap<String, Secret>,
    pub url: Option<Secret>,
    /// Also when an agent's queue runs empty.
    pub when_done: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Notifier {
    pub command: Option<String>,
    /// Only enough of it to recognise the service.
    pub url: Option<String>,
    pub when_done: bool,
    /// What went wrong with the last delivery.
    pub failures: Vec<Error>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NotifierShown")]
pub struct Show {
    pub schema_version: Version<1>,
    pub notify: Option<Notifier>,
}

/// What the command reads and the webhook is sent. No field has a control character.
#[derive(Debug, Serialize, Deserialize)]
pub struct Notification {
    pub schema_version: Version<1>,
    /// The same when it is delivered again.
    pub id: String,
    pub at: String,
    /// That of its event, or `summary` or `test`.
    pub kind: String,
    pub session: Option<Name>,
    pub message: String,
    /// The next command.
    pub hint: String,
    /// How many events it stands for.
    pub count: u64,
    /// All of it in one line, escaped for Slack.
    pub text: String,
    /// False, as are the next two: Slack is to neither format `text` nor fetch what it names.
    pub mrkdwn: bool,
    pub unfurl_links: bool,
    pub unfurl_media: bool,
}

impl Client {
    pub async fn notifier(&mut self) -> Result<Show> {
        self.get("notify", ()).await
    }

    pub async fn set_notifier(&mut self, set: &Set) -> Result<Show> {
        self.post("notify", set).await
    }

    pub async fn unset_notifier(&mut self) -> Result<Show> {
        self.delete("notify", ()).await
    }

    /// Delivers a notification, with a check for the command and one for the webhook.
    pub async fn test_notifier(&mut self) -> Result<Checks> {
        self.post("notify/test", ()).await
    }
}
