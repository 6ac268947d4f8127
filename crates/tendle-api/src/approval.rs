//! Requests that wait for a person.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Name, Result,
    agent::{Decision, ToolKind},
};

use crate::{Client, Version, session::Target, transcript::Form};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: String,
    pub session: Name,
    pub kind: ToolKind,
    pub summary: String,
    /// The agent's own wording.
    pub title: String,
    /// The diff, the whole of a long command, or the tool's input.
    pub detail: String,
    /// If `detail` holds a diff, what each of its lines is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forms: Vec<Form>,
    /// The request is longer than all this shows.
    #[serde(default)]
    pub is_cut: bool,
    pub at: String,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub session: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApprovalList")]
pub struct List {
    pub schema_version: Version<1>,
    /// Those that an agent waits for come first, and then hosts. Each oldest first.
    pub approvals: Vec<Approval>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Decide {
    pub allow: bool,
    /// Adds a rule that decides the same request alike from now on.
    #[serde(default)]
    pub always: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Decided {
    pub schema_version: Version<1>,
    pub approval: Approval,
    pub decision: Decision,
    pub by: String,
    pub rules: Vec<String>,
}

/// A step that the program of a session wants a person's leave for. It outlasts the program.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// The same for the same step, and for no other.
    pub id: Name,
    pub action: String,
    /// What follows "asks to".
    pub title: String,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndGate {
    pub id: Name,
    pub expired: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// Ids with commas between. The answer comes once one of them does not wait.
    pub waiting: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Gates {
    pub schema_version: Version<1>,
    /// By id. One that waits has no decision.
    pub gates: BTreeMap<String, Option<Decision>>,
}

impl Client {
    pub async fn gates(&mut self, session: &Target, watch: &Watch) -> Result<Gates> {
        self.get(format_args!("sessions/{session}/gates"), watch).await
    }

    pub async fn open_gate(&mut self, session: &Target, gate: &Gate) -> Result<Gates> {
        self.post(format_args!("sessions/{session}/gates"), gate).await
    }

    pub async fn end_gate(&mut self, session: &Target, end: &EndGate) -> Result<Gates> {
        self.delete(format_args!("sessions/{session}/gates"), end).await
    }

    pub async fn approvals(&mut self, query: &Query) -> Result<List> {
        self.get("approvals", query).await
    }

    pub async fn decide(&mut self, id: &Name, decide: Decide) -> Result<Decided> {
        self.post(format_args!("approvals/{id}"), decide).await
    }
}
