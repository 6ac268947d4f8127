//! Requests that wait for a person.

use serde::{Deserialize, Serialize};
use tendle_core::{
    Name, Result,
    agent::{Decision, ToolKind},
};

use crate::{Client, Version};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    pub session: Name,
    pub kind: ToolKind,
    pub summary: String,
    /// The agent's own wording.
    pub title: String,
    /// The diff, the whole of a long command, or the tool's input.
    pub detail: String,
    pub at: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub session: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct List {
    pub schema_version: Version<1>,
    /// Those that an agent waits for come first, and then hosts. Each oldest first.
    pub approvals: Vec<Approval>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    pub allow: bool,
    /// Adds a rule that decides the same request alike from now on.
    #[serde(default)]
    pub always: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Decided {
    pub schema_version: Version<1>,
    pub approval: Approval,
    pub decision: Decision,
    pub by: String,
    pub rules: Vec<String>,
}

impl Client {
    pub async fn approvals(&mut self, query: &Query) -> Result<List> {
        self.get("approvals", query).await
    }

    pub async fn decide(&mut self, id: &Name, decide: Decide) -> Result<Decided> {
        self.post(format_args!("approvals/{id}"), decide).await
    }
}
