//! Whether and where the daemon listens for a team.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::Result;

use crate::{Client, Version};

/// Takes the place of the stored setting. An empty one repeats it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Serve {
    /// An IP address and a port.
    pub listen: Option<String>,
    pub tls: Option<Tls>,
    pub behind_proxy: bool,
    /// The address by which people reach the server.
    pub url: Option<String>,
}

/// Absolute paths of PEM files, which each new daemon reads again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub certificate: String,
    pub key: String,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Serving {
    pub schema_version: Version<1>,
    pub listen: Option<String>,
    pub url: Option<String>,
    /// Makes the first administrator, for as long as there is none.
    pub setup_link: Option<String>,
}

impl Client {
    pub async fn serve(&mut self, serve: &Serve) -> Result<Serving> {
        self.post("serve", serve).await
    }

    pub async fn stop_serving(&mut self) -> Result<Serving> {
        self.delete("serve", ()).await
    }
}
