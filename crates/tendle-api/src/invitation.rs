//! Links with which a person chooses the password of an account.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result};

use crate::{Client, Version};

/// Where a person changes their own password.
pub const PASSWORD_PAGE: &str = "/password";

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invite {
    pub name: Name,
    #[serde(default)]
    pub is_admin: bool,
    /// How long the link works: a week, unless this is less.
    pub seconds: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PasswordLink")]
pub struct Link {
    pub schema_version: Version<1>,
    pub account: Name,
    pub link: String,
    pub expires_at: String,
}

impl Client {
    pub async fn invite(&mut self, invite: &Invite) -> Result<Link> {
        self.post("invitations", invite).await
    }

    pub async fn reset_password(&mut self, account: &Name) -> Result<Link> {
        self.post(format_args!("accounts/{account}/reset-password"), ()).await
    }
}
