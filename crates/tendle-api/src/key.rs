//! Provider keys. A secret goes in, and never comes out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Provider, Result, provider::Credential};

use crate::{
    Client, Version,
    session::{Show, Target},
};

/// Stands for the caller's environment wherever a key is named.
pub const FROM_ENVIRONMENT: &str = "env";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub name: Name,
    pub provider: Provider,
    pub base_url: String,
    pub added_at: String,
    /// An administrator lets every account use it.
    #[serde(default)]
    pub is_shared: bool,
    /// Those that it is bound to and that have not ended.
    pub sessions: Vec<Name>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OneKey")]
pub struct One {
    pub schema_version: Version<1>,
    pub key: Key,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "KeyList")]
pub struct List {
    pub schema_version: Version<1>,
    pub keys: Vec<Key>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    pub name: Name,
    pub credential: Credential,
    /// Takes the place of the key of that name, in the sessions that it is bound to as well.
    #[serde(default)]
    pub replace: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bind {
    pub key: Name,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Share {
    pub is_shared: bool,
}

impl Client {
    pub async fn share_key(&mut self, key: &Name, share: &Share) -> Result<One> {
        self.post(format_args!("keys/{key}/share"), share).await
    }

    pub async fn keys(&mut self) -> Result<List> {
        self.get("keys", ()).await
    }

    pub async fn add_key(&mut self, add: &Add) -> Result<One> {
        self.post("keys", add).await
    }

    pub async fn remove_key(&mut self, key: &Name) -> Result<One> {
        self.delete(format_args!("keys/{key}"), ()).await
    }

    pub async fn bind_key(&mut self, session: &Target, bind: &Bind) -> Result<Show> {
        self.post(format_args!("sessions/{session}/keys"), bind).await
    }
}
