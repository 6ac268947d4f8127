//! Sessions that are made from an adapter, and started later.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result};

use crate::{Client, session::Show};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Adapter {
    Kind(String),
    /// `path` is absolute. A relative `exec` may be found beside it.
    Manifest {
        text: String,
        path: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Register {
    pub name: Name,
    pub adapter: Adapter,
    #[serde(default)]
    pub config: BTreeMap<String, String>,
    #[serde(default)]
    pub pools: Vec<Name>,
    /// Gives the idle session of this name the new adapter. Its home, config and spend stay.
    #[serde(default)]
    pub replace: bool,
}

impl Client {
    pub async fn register(&mut self, register: &Register) -> Result<Show> {
        self.post("adapters", register).await
    }
}
