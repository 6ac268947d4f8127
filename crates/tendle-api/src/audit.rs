//! Who did what on a team's server. No entry holds a body or a secret.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result};

use crate::{Client, Version};

tendle_core::words! {
    pub enum Action {
        Request = "request",
        SignedIn = "signed_in",
        SignInFailed = "sign_in_failed",
        DeviceDenied = "device_denied",
        CodeRefused = "code_refused",
        TokenCreated = "token_created",
        TokenRevoked = "token_revoked",
        TokenRefused = "token_refused",
        Invited = "invited",
        LinkRefused = "link_refused",
        PasswordSet = "password_set",
        PasswordReset = "password_reset",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditEntry")]
pub struct Entry {
    pub at: String,
    /// Who did it, or whose password was tried.
    pub account: Option<Name>,
    /// Absent for the server's own socket.
    pub address: Option<String>,
    pub action: Action,
    pub detail: String,
    /// That of a request, unless its client left before the answer.
    pub status: Option<u16>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "AuditQuery")]
pub struct Query {
    pub account: Option<Name>,
    pub tail: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditLog")]
pub struct Log {
    pub schema_version: Version<1>,
    /// Oldest first.
    pub entries: Vec<Entry>,
}

impl Client {
    pub async fn audit(&mut self, query: &Query) -> Result<Log> {
        self.get("audit", query).await
    }
}
