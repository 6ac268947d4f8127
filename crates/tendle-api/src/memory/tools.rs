//! What an agent can do with one scope. A session's gateway serves this too.

use http::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tendle_core::{
    Result,
    memory::{Relation, Scope, Source, Tier},
};

use crate::{
    Client,
    client::{document, json},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "tool", rename_all = "snake_case", deny_unknown_fields)]
pub enum Call {
    Recall { cue: String, k: Option<usize>, tier: Option<Tier> },
    Write { text: String, tier: Option<Tier>, kind: Option<String>, sources: Vec<Source> },
    Reinforce { id: String },
    Revise { id: String, text: String, sources: Option<Vec<Source>> },
    Link { from: String, relation: Relation, to: String },
}

/// The daemon takes a scope. A gateway knows its session's, and takes its token.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Access {
    Scope { scope: Scope },
    Session { token: String },
}

impl Client {
    pub async fn use_memory<T: DeserializeOwned>(
        &mut self,
        access: &Access,
        call: &Call,
    ) -> Result<T> {
        document(self.send(Method::POST, "memory/tools", access, json(call)).await?).await
    }
}
