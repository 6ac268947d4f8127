//! What turns memories into vectors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Error, Name, Result};

use crate::{Client, Version};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "source", rename_all = "snake_case", deny_unknown_fields)]
pub enum Model {
    /// The one that a command downloads.
    #[default]
    Default,
    Folder {
        path: String,
    },
    /// An OpenAI-compatible API: at `url`, or else at the address of a stored key.
    Endpoint {
        name: String,
        url: Option<String>,
        key: Option<Name>,
    },
    Off,
}

/// How recall by meaning stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Meaning {
    pub model: Model,
    /// Entries that have no vector yet, in any scope.
    pub pending: u64,
    /// Why only keywords count, or why those entries wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Error>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Embedding {
    pub schema_version: Version<1>,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Patience {
    /// The answer comes when no entry is left that can be embedded now, or after this long.
    pub wait_ms: u64,
}

impl Client {
    pub async fn embedded(&mut self, patience: Patience) -> Result<Embedding> {
        self.get("memory/model", patience).await
    }

    /// Fails, and changes nothing, unless the model works.
    pub async fn choose_model(&mut self, model: &Model) -> Result<Embedding> {
        self.post("memory/model", model).await
    }

    pub async fn reindex(&mut self) -> Result<Embedding> {
        self.post("memory/reindex", ()).await
    }
}
