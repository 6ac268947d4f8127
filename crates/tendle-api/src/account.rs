//! The accounts of a team's server, their limits and their spend.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Name, Result, lifecycle::StateName};

use crate::{
    Client, Version,
    usage::{self, Row},
};

tendle_core::words! {
    pub enum Pending {
        Invited = "invited",
        Reset = "reset",
        /// Its link has expired or was revoked, so it needs another.
        NoLink = "no_link",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub name: Name,
    pub is_admin: bool,
    pub is_disabled: bool,
    /// Why it has no password yet.
    #[serde(default)]
    pub pending: Option<Pending>,
    pub created_at: String,
    pub sessions: BTreeMap<Name, StateName>,
    pub dollars: u64,
    /// `None` on a server without credit.
    pub credit: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AccountList")]
pub struct List {
    pub schema_version: Version<1>,
    pub accounts: Vec<Account>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OneAccount")]
pub struct One {
    pub schema_version: Version<1>,
    pub account: Account,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Whose {
    /// Without one, the caller's. For an administrator's limits, those of all members.
    pub account: Option<Name>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SetLimits {
    /// Without one, those of all members who have none of their own.
    pub account: Option<Name>,
    /// Null goes back to the default.
    pub limits: BTreeMap<String, Option<String>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub schema_version: Version<1>,
    pub account: Option<Name>,
    pub limits: BTreeMap<String, String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// Without any, all that have a process.
    pub sessions: Vec<Name>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    pub schema_version: Version<1>,
    pub rows: Vec<SpendRow>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpendRow {
    pub account: Name,
    #[serde(flatten)]
    pub row: Row,
    /// The part that went out on shared keys. `None` by session.
    pub shared_dollars: Option<u64>,
}

impl Client {
    pub async fn accounts(&mut self) -> Result<List> {
        self.get("accounts", ()).await
    }

    pub async fn set_disabled(&mut self, account: &Name, is_disabled: bool) -> Result<One> {
        let verb = if is_disabled { "disable" } else { "enable" };
        self.post(format_args!("accounts/{account}/{verb}"), ()).await
    }

    pub async fn stop_sessions_of(&mut self, account: &Name, stop: &Stop) -> Result<One> {
        self.post(format_args!("accounts/{account}/stop"), stop).await
    }

    pub async fn limits(&mut self, whose: &Whose) -> Result<Limits> {
        self.get("limits", whose).await
    }

    pub async fn set_limits(&mut self, set: &SetLimits) -> Result<Limits> {
        self.post("limits", set).await
    }

    pub async fn spend(&mut self, query: usage::Query) -> Result<Spend> {
        self.get("spend", query).await
    }
}
