//! Looking at sessions, and changing their state.

use std::{collections::BTreeMap, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Error, Id, Name, Provider, Result,
    agent::Activity,
    budget::{BreachAction, Unit, Window},
    headroom::Headroom,
    lifecycle::{Isolation, StateName},
    manifest::{MemoryKind, Metering},
    restart::Policy,
};

use crate::{
    Client, Version,
    usage::{Totals, Usage},
};

/// A session in a path: its name, or `@` and its id, which no later session can take over.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Name(Name),
    Id(Id),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Id(id) => write!(f, "@{id}"),
        }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix('@').and_then(|id| id.parse().ok()) {
            Some(id) => Ok(Self::Id(id)),
            None => text.parse().map(Self::Name),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Instance {
    pub id: Id,
    pub name: Name,
    pub kind: String,
    pub state: StateName,
    /// Of an agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
    pub isolation: Isolation,
    pub command: Vec<String>,
    pub directory: String,
    /// Where a sandbox has its workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// Its program writes to a terminal, which `attach` shows.
    pub terminal: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<Name>,
    pub created_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// As a shell reports it: 128 and the signal, if one killed the program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_cause: Option<String>,
    /// Why a budget paused or stopped it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breach: Option<Error>,
    /// `detached` while it has a process, since that depends on no command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supervision: Option<String>,
    pub restart_count: u32,
    pub restart_policy: Policy,
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemoryKind>,
    pub budget: Option<Budget>,
    pub pools: Vec<Name>,
    /// The name of each bound key: `env` if it came from the environment.
    pub keys: BTreeMap<Provider, String>,
    pub usage: Usage,
    /// Of an agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limits: Option<Headroom>,
    pub metering_source: Metering,
    pub agent_home: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SessionBudget")]
pub struct Budget {
    pub breach_action: BreachAction,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate_label: Option<String>,
    /// Two keys for each limit, such as `cumulative_limit` and `cumulative_remaining`.
    #[serde(flatten)]
    pub limits: BTreeMap<String, u64>,
}

impl Budget {
    /// The keys of a limit, and of what remains of it.
    pub fn keys(unit: Unit, window: Window) -> [String; 2] {
        let endings = match unit {
            Unit::Tokens => ["limit", "remaining"],
            Unit::Dollars => ["cost_cap", "dollars_remaining"],
        };
        endings.map(|ending| format!("{}_{ending}", window.in_keys()))
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Each `NAME` or `NAME=VALUE`, with commas between. A session must have them all.
    pub labels: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SessionList")]
pub struct List {
    pub schema_version: Version<2>,
    pub totals: Totals,
    pub instances: Vec<Instance>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SessionShown")]
pub struct Show {
    pub schema_version: Version<2>,
    pub instance: Instance,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// From SIGTERM to SIGKILL.
    pub grace_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// The wait ends in this state. For any but `running`, it also ends when there is no program.
    pub state: Option<StateName>,
    /// It ends instead when an agent has nothing to do, or needs a person.
    #[serde(default)]
    pub idle: bool,
}

impl Wait {
    /// A budget's pause is a park wherever it can be, so a wait for the one takes the other.
    pub fn is_met(self, state: StateName) -> bool {
        Some(state) == self.state || (self.state == Some(StateName::Paused) && state.is_suspended())
    }

    pub fn is_over(self, state: StateName) -> bool {
        self.is_met(state) || (state.is_idle() && self.state != Some(StateName::Running))
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Remove {
    pub force: bool,
    pub delete: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Removed {
    pub schema_version: Version<1>,
    pub instance: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retained_home: Option<String>,
}

impl Client {
    pub async fn list(&mut self, filter: &Filter) -> Result<List> {
        self.get("sessions", filter).await
    }

    pub async fn show(&mut self, session: &Target) -> Result<Show> {
        self.get(format_args!("sessions/{session}"), ()).await
    }

    /// Returns as soon as the stop has begun.
    pub async fn stop(&mut self, session: &Target, stop: Stop) -> Result<Show> {
        self.post(format_args!("sessions/{session}/stop"), stop).await
    }

    pub async fn pause(&mut self, session: &Target) -> Result<Show> {
        self.post(format_args!("sessions/{session}/pause"), ()).await
    }

    pub async fn wait(&mut self, session: &Target, wait: Wait) -> Result<Show> {
        self.get(format_args!("sessions/{session}/wait"), wait).await
    }

    pub async fn remove(&mut self, session: &Target, remove: Remove) -> Result<Removed> {
        self.delete(format_args!("sessions/{session}"), remove).await
    }
}
