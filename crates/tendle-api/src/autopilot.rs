//! What is asked of an autopilot. Its documents are its records, in `tendle-autopilot`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result};

use crate::{Client, Version};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    /// A draft's, or a dream's for all of its drafts that are staged.
    pub id: String,
    pub accept: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unpin {
    pub number: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Announced {
    pub schema_version: Version<1>,
}

impl Client {
    /// Has the daemon send `autopilot.changed`.
    pub async fn announce_autopilot(&mut self, name: &Name) -> Result<Announced> {
        self.post(format_args!("autopilots/{name}/changed"), &()).await
    }
}
