//! What is stored about sessions, pools and keys. These types are a format: add fields only with
//! a default.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use tendle_core::{
    Digest, Id, Moment, Name, Owner, Provider,
    budget::{Breach, Limit},
    config::Config,
    credit::Credit,
    exec::Size,
    lifecycle::{Isolation, State},
    limits::Values,
    manifest::{Manifest, MemoryKind, Metering},
    provider::Secret,
    restart::{Policy, Streak},
    sandbox::{Mount, Toolbox},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionRecord {
    pub id: Id,
    pub owner: Owner,
    pub name: Name,
    pub created_at: Moment,
    pub program: Program,
    /// `None` for a program on the host.
    pub sandbox: Option<SandboxRecord>,
    /// `None` for a plain session.
    pub agent: Option<AgentRecord>,
    pub state: State,
    /// How an administrator has held it up, until it next runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruled: Option<String>,
    /// How often a person has started it.
    pub starts: u32,
    /// Restarts since then.
    pub restarts: u32,
    /// The keeper's number for the program's current life, or for the next while it is restarting.
    pub life: u32,
    pub streak: Streak,
    pub started_at: Moment,
    /// The variables that it was started with, as the [`Vault`](crate::Vault) sealed their JSON.
    pub environment: Vec<u8>,
    pub umask: u32,
    /// `metering.upstream_base_url` as it was at the start. The program's own key is meant for it.
    pub upstream_base_url: Option<String>,
    pub memory: Option<MemoryKind>,
    /// The one that its `recall` memory reaches.
    pub memory_scope: Option<tendle_core::memory::Scope>,
    /// A client passes the output on, so none of it may be rotated away unseen.
    pub foreground: bool,
    pub config: Config,
    /// The pools that it spends from, `all` among them.
    pub pools: Vec<Id>,
    /// The sessions that it was forked from, its parent first. It spends their budgets too.
    pub ancestors: Vec<Id>,
    /// The key that calls to each provider's base URL go out on.
    pub keys: BTreeMap<Provider, Id>,
    /// The first part of every path at the session's gateway.
    pub token: Secret,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Command {
        command: Vec<String>,
        directory: String,
        terminal_input: bool,
        /// The size that its terminal starts with, if it has one for output too.
        terminal: Option<Size>,
    },
    /// `directory` is where the manifest was read.
    Adapter { manifest: Arc<Manifest>, directory: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SandboxRecord {
    /// Where the workspace and the home are inside.
    pub workspace: String,
    pub home: String,
    /// The workspace has an original, at the same path on the client's machine.
    pub is_copy: bool,
    /// The session's files as they were uploaded, and as of the last `apply`.
    pub origin: Digest,
    pub applied: Digest,
    pub mounts: Vec<Mount>,
    /// The highest number of a deleted checkpoint, which is not used again.
    pub last_deleted: u64,
    /// What its `secret:` values refer to, sealed. A wake has nobody to ask for them.
    pub secrets: Vec<u8>,
}

/// Makes a command an agent that is driven over ACP.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentRecord {
    pub kind: String,
    /// The agent's own executable, for a bridge to start.
    pub program: Option<String>,
}

impl SessionRecord {
    pub fn isolation(&self) -> Isolation {
        if self.sandbox.is_some() { Isolation::Sandbox } else { Isolation::None }
    }

    pub fn terminal(&self) -> Option<Size> {
        if let Program::Command { terminal, .. } = self.program { terminal } else { None }
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        match &self.program {
            Program::Adapter { manifest, .. } => Some(manifest),
            Program::Command { .. } => None,
        }
    }

    /// Then having used nothing is known to have cost nothing.
    pub fn has_own_rates(&self) -> bool {
        self.config.settings().rates.over(None).is_some()
    }

    /// Whether it is an adapter that is metered at the gateway.
    pub fn is_observed(&self) -> bool {
        self.manifest().is_some_and(|manifest| manifest.metering == Metering::Observed)
    }

    pub fn restart_policy(&self) -> Policy {
        let is_service = self.manifest().is_some() || self.agent.is_some();
        let default = if is_service { Policy::OnFailure } else { Policy::Never };
        self.config.settings().restart.policy.unwrap_or(default)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolRecord {
    pub id: Id,
    pub owner: Owner,
    pub name: Name,
    pub limits: Vec<Limit>,
    /// Sessions that a daily limit paused go on when it renews.
    pub auto_resume: bool,
    /// With this it is the pool that its owner's calls on shared keys spend from, and nobody's to edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credit: Option<Credit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AccountRecord {
    pub id: Owner,
    pub name: Name,
    pub created_at: Moment,
    pub is_admin: bool,
    pub is_disabled: bool,
    /// Where they differ from the team's.
    pub limits: Values,
    pub credit_pool: Id,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TeamRecord {
    pub limits: Values,
    pub has_credit: bool,
    pub top_up_url: Option<String>,
    pub toolbox: Toolbox,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyRecord {
    pub id: Id,
    pub owner: Owner,
    /// `None` for a key that was taken from the environment for one session, and goes with it.
    pub name: Option<Name>,
    pub added_at: Moment,
    pub provider: Provider,
    pub base_url: String,
    pub bearer: bool,
    /// The secret, as the [`Vault`](crate::Vault) sealed it.
    pub sealed: Option<Vec<u8>>,
    /// Every account may use it.
    #[serde(default)]
    pub is_shared: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotifierRecord {
    pub id: Id,
    pub owner: Owner,
    /// The command, its variables and the webhook, as the [`Vault`](crate::Vault) sealed them.
    pub sealed: Vec<u8>,
    pub when_done: bool,
    /// Every event up to this sequence number has been dealt with.
    pub cursor: u64,
    /// What went wrong with the last delivery.
    pub failures: Vec<tendle_core::Error>,
}

/// How far a session's output has been searched for usage lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub offset: u64,
    /// The start of the line that is unfinished at `offset`.
    pub carry: Vec<u8>,
    pub counted_lines: u64,
    pub malformed_lines: u64,
    pub repeated_lines: u64,
    /// A line had no price, which a dollar budget cannot let pass.
    pub unpriced: Option<Breach>,
    /// The program has called the gateway, so further lines would count its calls twice.
    pub closed: bool,
}
