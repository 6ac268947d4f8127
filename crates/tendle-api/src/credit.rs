//! Prepaid money for calls on shared keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result, credit::CreditKind};

use crate::{Client, Version, account::Whose};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Give {
    pub account: Name,
    /// Such as a payment's. A second grant with it adds nothing.
    pub id: String,
    pub kind: CreditKind,
    pub dollars: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refund {
    pub account: Name,
    pub id: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub is_on: bool,
    #[serde(default)]
    pub top_up_url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Switched {
    pub schema_version: Version<1>,
    pub is_on: bool,
    pub top_up_url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub id: String,
    pub kind: CreditKind,
    pub at: String,
    pub dollars: u64,
    pub left: u64,
    pub expires_at: Option<String>,
    pub refundable_until: Option<String>,
    pub refunded: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Balance {
    pub schema_version: Version<1>,
    pub account: Name,
    pub balance: u64,
    /// By how much a last call overdrew it. The next grant pays that.
    pub owed: u64,
    pub grants: Vec<Grant>,
    pub top_up_url: Option<String>,
}

impl Client {
    pub async fn credit(&mut self, whose: &Whose) -> Result<Balance> {
        self.get("credit", whose).await
    }

    pub async fn grant(&mut self, give: &Give) -> Result<Balance> {
        self.post("credit/grants", give).await
    }

    pub async fn refund(&mut self, refund: &Refund) -> Result<Balance> {
        self.post("credit/refunds", refund).await
    }

    pub async fn switch_credit(&mut self, setting: &Setting) -> Result<Switched> {
        self.post("credit/setting", setting).await
    }
}
