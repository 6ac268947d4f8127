//! What needs a person, and whether the installation is sound.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result, agent::Activity, lifecycle::StateName};

use crate::{Client, Version, usage::Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Concern {
    /// The session or pool.
    pub name: Name,
    pub message: String,
    pub hint: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub schema_version: Version<1>,
    /// How many sessions are in each state.
    pub states: BTreeMap<StateName, u64>,
    pub attention: Vec<Concern>,
    pub agents: Vec<Agent>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    pub name: Name,
    pub state: StateName,
    pub activity: Activity,
    /// How many instructions have not ended.
    pub unfinished: u64,
    /// The beginning of its last answer.
    pub answer: Option<String>,
    /// As of its last checkpoint. `None` on the host, or if that cannot be read.
    pub diff: Option<DiffSize>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DiffSize {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

tendle_core::words! {
    pub enum Verdict {
        Ok = "ok",
        Warning = "warning",
        Failed = "failed",
        /// The check could not run, or saw nothing to judge.
        Unknown = "unknown",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub name: String,
    pub status: Verdict,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Check {
    pub fn new(name: &str, status: Verdict, message: impl Into<String>) -> Self {
        Self { name: name.into(), status, message: message.into(), hint: None }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Passed with the message, or failed with the error.
    pub fn of(name: &str, outcome: Result<impl Into<String>>) -> Self {
        match outcome {
            Ok(message) => Self::new(name, Verdict::Ok, message),
            Err(error) => Self::new(name, Verdict::Failed, error.message).with_hint(error.hint),
        }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checks {
    pub schema_version: Version<1>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "StatusQuery")]
pub struct Query {
    /// Leaves `agents` empty, so that no diff is measured.
    pub without_agents: bool,
}

impl Client {
    pub async fn status(&mut self) -> Result<Status> {
        self.get("status", ()).await
    }

    /// The part of the status that says what needs a person.
    pub async fn attention(&mut self) -> Result<Vec<Concern>> {
        let status: Status = self.get("status", Query { without_agents: true }).await?;
        Ok(status.attention)
    }

    /// The checks that only the daemon can make.
    pub async fn checks(&mut self) -> Result<Checks> {
        self.get("checks", ()).await
    }
}
