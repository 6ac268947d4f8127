//! The way into the web console: a link that works once, and the token that it buys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result};

use crate::{Client, Version};

/// Both are only for the daemon's own socket.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "OpenConsole")]
pub struct Open {
    /// On 127.0.0.1. Without one, the console stays where it is, or takes a free one.
    pub port: Option<u16>,
    /// Makes the link for this account, at the team's address.
    pub account: Option<Name>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ConsoleLink")]
pub struct Link {
    pub schema_version: Version<1>,
    /// The page's address, which is no secret.
    pub url: String,
    /// The same with the code, which is.
    pub link: String,
    pub expires_at: String,
    /// Whether only this machine can reach it.
    pub is_loopback: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ConsolesClosed")]
pub struct Closed {
    pub schema_version: Version<1>,
    /// How many browsers were signed in.
    pub signed_out: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ConsoleSignIn")]
pub struct SignIn {
    pub code: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ConsoleSignedIn")]
pub struct SignedIn {
    pub schema_version: Version<1>,
    pub token: String,
    pub expires: String,
}

impl Client {
    pub async fn open_console(&mut self, open: &Open) -> Result<Link> {
        self.post("console", open).await
    }

    pub async fn close_console(&mut self) -> Result<Closed> {
        self.delete("console", ()).await
    }
}
