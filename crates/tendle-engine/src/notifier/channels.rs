//! The command and the webhook, as they are sealed and as they are used.

use std::collections::BTreeMap;

use futures_util::future::OptionFuture;
use serde::{Deserialize, Serialize};
use tendle_api::notify::Notification;
use tendle_core::{Code, Error, Result, provider::Secret};
use tendle_gateway::webhook::Webhook;
use tendle_store::{NotifierRecord, Vault};

use super::command;
use crate::Engine;

const RETRIES: u32 = 3;

/// The command is sealed too, since it may well hold a token.
#[derive(Serialize, Deserialize)]
pub struct Channels {
    pub command: Option<String>,
    pub environment: BTreeMap<String, Secret>,
    pub url: Option<Secret>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Real,
    /// A person waits for the outcome, so nothing is retried, and they get the command's stderr.
    Test,
}

impl Channels {
    pub fn seal(&self, vault: &Vault) -> Vec<u8> {
        vault.seal_json(self)
    }

    pub fn unseal(vault: &Vault, record: &NotifierRecord) -> Result<Self> {
        vault.unseal_json(&record.sealed).ok_or_else(|| {
            let message = "where to notify cannot be read, since vault.key in the state directory has changed";
            Error::new(Code::Damaged, message, "run `tendle notify set` again")
        })
    }

    pub fn webhook(&self) -> Result<Option<Webhook>> {
        self.url.as_ref().map(Webhook::new).transpose()
    }

    /// The name and outcome of each channel that is set.
    pub async fn deliver(
        &self,
        engine: &Engine,
        notification: &Notification,
        purpose: Purpose,
    ) -> Vec<(&'static str, Result<()>)> {
        let json = serde_json::to_string(notification).expect("the keys are strings") + "\n";
        let (json, is_test) = (json.as_bytes(), purpose == Purpose::Test);
        let command = self.command.as_ref().map(|script| async move {
            let shell =
                command::shell(script, &self.environment, &engine.options.home, notification);
            ("command", command::run(shell, json, is_test).await)
        });
        let retries = if is_test { 0 } else { RETRIES };
        let webhook = self.url.as_ref().map(|url| async move {
            (
                "webhook",
                async { Webhook::new(url)?.post(&engine.gateway, json, retries).await }.await,
            )
        });
        let (command, webhook) =
            tokio::join!(OptionFuture::from(command), OptionFuture::from(webhook));
        command.into_iter().chain(webhook).collect()
    }
}
