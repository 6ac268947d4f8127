//! The tokens of an account. A token's secret is in one document, that which reports its creation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Id, Name, Result};

use crate::{Client, Version, account::Whose};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CreateToken")]
pub struct Create {
    pub name: Name,
    /// How long it is valid: 90 days, unless this says otherwise.
    pub seconds: Option<u64>,
    /// Only on the server's own socket, whose account can have no token.
    pub account: Option<Name>,
    /// It can only show, grant and refund credit.
    #[serde(default)]
    pub only_credit: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub id: Id,
    pub account: Option<Name>,
    /// Absent for one that came from signing in.
    pub name: Option<Name>,
    pub created_at: String,
    pub expires_at: String,
    /// Whether this request was made with it.
    pub is_current: bool,
    /// Whether it is that of a browser with the web console.
    #[serde(default)]
    pub is_console: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TokenCreated")]
pub struct Created {
    pub schema_version: Version<1>,
    pub token: String,
    pub id: Id,
    pub name: Name,
    pub expires_at: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub schema_version: Version<1>,
    pub tokens: Vec<Token>,
}

impl Client {
    pub async fn create_token(&mut self, create: &Create) -> Result<Created> {
        self.post("tokens", create).await
    }

    pub async fn tokens(&mut self, whose: &Whose) -> Result<Tokens> {
        self.get("tokens", whose).await
    }

    /// By its name or its id. Reports the one that it revoked.
    pub async fn revoke_token(&mut self, token: &Name, whose: &Whose) -> Result<Tokens> {
        self.delete(format_args!("tokens/{token}"), whose).await
    }
}
