//! The tools that a server gives its sandboxes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tendle_core::sandbox::{Programs, Toolbox};
use tendle_core::{Error, Result};

use crate::{Client, Version};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Offered {
    pub schema_version: Version<1>,
    /// The kinds of agent that the server has.
    pub agents: Vec<String>,
    /// Why no member's session could start.
    #[serde(default)]
    pub obstacle: Option<Error>,
}

impl Client {
    pub async fn set_toolbox(&mut self, toolbox: &Toolbox) -> Result<Offered> {
        self.post("toolbox", toolbox).await
    }
}
