//! Saving a session, and going on from what was saved.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Error, Name, Result,
    checkpoint::{self, Cause, Holds},
};

use crate::{
    Client, Version,
    session::{Instance, Target},
};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    pub id: String,
    pub holds: Holds,
    pub at: String,
    pub cause: Cause,
    /// Why it holds only files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub bytes: u64,
    /// How much the store grew by it.
    pub added_bytes: u64,
}

impl From<&checkpoint::Checkpoint> for Checkpoint {
    fn from(stored: &checkpoint::Checkpoint) -> Self {
        Self {
            id: stored.number.to_string(),
            holds: stored.holds(),
            at: stored.at.to_string(),
            cause: stored.cause,
            reason: stored.reason().map(Into::into),
            bytes: stored.bytes,
            added_bytes: stored.added_bytes,
        }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Saved {
    pub schema_version: Version<1>,
    pub checkpoint: Checkpoint,
    pub instance: Instance,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CheckpointList")]
pub struct List {
    pub schema_version: Version<1>,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Extent {
    /// Drops the running work. The program starts again from the files.
    pub files_only: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub checkpoint: String,
    #[serde(default)]
    pub files_only: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Restored {
    pub schema_version: Version<2>,
    pub restored: Holds,
    /// Why only files came back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Of a restore: what it replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<Checkpoint>,
    pub instance: Instance,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    pub names: Vec<Name>,
    /// Without one, the session is saved first.
    #[serde(default)]
    pub checkpoint: Option<String>,
    /// On top of the parent's.
    #[serde(default)]
    pub config: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Forked {
    pub schema_version: Version<2>,
    pub restored: Holds,
    /// The parent's.
    pub checkpoint: Checkpoint,
    pub instances: Vec<Instance>,
}

/// Of the save, wake or restore that began last.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SaveProgress")]
pub struct Progress {
    pub schema_version: Version<1>,
    pub files: u64,
    pub bytes: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    pub session: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Verified {
    pub schema_version: Version<1>,
    pub checked: u64,
    pub damaged: Vec<Damage>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Damage {
    pub session: Name,
    pub checkpoint: String,
    pub error: Error,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Collected {
    pub schema_version: Version<1>,
    pub freed_bytes: u64,
    pub stored_bytes: u64,
}

impl Client {
    pub async fn save(&mut self, session: &Target) -> Result<Saved> {
        self.post(format_args!("sessions/{session}/checkpoints"), ()).await
    }

    pub async fn checkpoints(&mut self, session: &Target) -> Result<List> {
        self.get(format_args!("sessions/{session}/checkpoints"), ()).await
    }

    pub async fn delete_checkpoint(&mut self, session: &Target, choice: &Choice) -> Result<List> {
        self.delete(format_args!("sessions/{session}/checkpoints"), choice).await
    }

    pub async fn park(&mut self, session: &Target, extent: Extent) -> Result<Saved> {
        self.post(format_args!("sessions/{session}/park"), extent).await
    }

    /// Lets a paused session go on, or wakes a parked one.
    pub async fn resume(&mut self, session: &Target, extent: Extent) -> Result<Restored> {
        self.post(format_args!("sessions/{session}/resume"), extent).await
    }

    pub async fn restore(&mut self, session: &Target, choice: &Choice) -> Result<Restored> {
        self.post(format_args!("sessions/{session}/restore"), choice).await
    }

    pub async fn fork(&mut self, session: &Target, fork: &Fork) -> Result<Forked> {
        self.post(format_args!("sessions/{session}/forks"), fork).await
    }

    pub async fn progress(&mut self, session: &Target) -> Result<Progress> {
        self.get(format_args!("sessions/{session}/progress"), ()).await
    }

    pub async fn verify(&mut self, verify: &Verify) -> Result<Verified> {
        self.post("store/verify", verify).await
    }

    pub async fn collect(&mut self) -> Result<Collected> {
        self.post("store/collect", ()).await
    }
}
