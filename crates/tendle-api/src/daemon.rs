//! The daemon itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::Result;

use crate::{Client, Version};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DaemonStatus")]
pub struct Status {
    pub schema_version: Version<1>,
    pub running: bool,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub home: String,
}

/// Anyone may read it, so it names no cause.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub schema_version: Version<1>,
    pub healthy: bool,
}

impl Client {
    pub async fn daemon(&mut self) -> Result<Status> {
        self.get("daemon", ()).await
    }

    /// Returns as soon as the stop has begun. The connection closes when it is done.
    pub async fn stop_daemon(&mut self) -> Result<Status> {
        self.post("daemon/stop", ()).await
    }
}
