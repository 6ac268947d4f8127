//! A session's settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::Result;

use crate::{Client, Version, session::Target};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ConfigEntry")]
pub struct Entry {
    pub key: String,
    pub value: String,
    pub source: String,
    /// It is passed to the program unchecked.
    pub unvalidated: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ConfigEntries")]
pub struct Entries {
    pub schema_version: Version<1>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub key: Option<String>,
    /// Shows `secret:NAME` as it was set, for the client to resolve.
    pub references: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub key: String,
    /// `None` unsets the key.
    pub value: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Allow {
    /// Added to `network.allow`.
    pub hosts: Vec<String>,
}

impl Client {
    pub async fn allow(&mut self, session: &Target, allow: &Allow) -> Result<Entries> {
        self.post(format_args!("sessions/{session}/allow"), allow).await
    }

    pub async fn config(&mut self, session: &Target, query: &Query) -> Result<Entries> {
        self.get(format_args!("sessions/{session}/config"), query).await
    }

    pub async fn configure(&mut self, session: &Target, change: &Change) -> Result<Entries> {
        self.post(format_args!("sessions/{session}/config"), change).await
    }
}
