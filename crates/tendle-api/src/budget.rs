//! The limits of pools and sessions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{
    Error, Money, Name, Result,
    budget::{Standing, Unit, Window},
    money::MAX_COUNT,
};

use crate::{Client, Version};

/// A quantity as the API gives it: tokens, or millionths of a dollar.
pub fn to_wire(unit: Unit, quantity: u64) -> u64 {
    if unit == Unit::Dollars { Money(quantity).micros() } else { quantity }
}

pub fn from_wire(unit: Unit, amount: u64) -> u64 {
    if unit == Unit::Dollars { Money::from_micros(amount).0 } else { amount.min(MAX_COUNT) }
}

tendle_core::words! {
    pub enum Holder {
        Pool = "pool",
        Session = "session",
/// An account's credit, which only a grant raises.
Credit = "credit",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    pub name: Name,
    pub kind: Holder,
    pub unit: Unit,
    pub per: Window,
    pub limit: u64,
    pub spent: u64,
    pub remaining: u64,
}

impl From<&Standing> for Budget {
    fn from(standing: &Standing) -> Self {
        let unit = standing.limit.unit;
        let (limit, spent) =
            (to_wire(unit, standing.limit.quantity), to_wire(unit, standing.spent));
        Self {
            name: standing.holder.clone(),
            kind: match standing {
                Standing { is_credit: true, .. } => Holder::Credit,
                Standing { is_pool: true, .. } => Holder::Pool,
                _ => Holder::Session,
            },
            unit,
            per: standing.limit.window,
            limit,
            spent,
            remaining: limit.saturating_sub(spent),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BudgetList")]
pub struct List {
    pub schema_version: Version<1>,
    pub budgets: Vec<Budget>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Set {
    pub unit: Unit,
    pub amount: u64,
    pub per: Window,
    #[serde(default)]
    pub auto_resume: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unset {
    /// Every limit, if this is not given.
    pub per: Option<Window>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Raise {
    pub unit: Unit,
    pub amount: u64,
    /// The limit with the least left, if this is not given.
    pub per: Option<Window>,
    #[serde(default)]
    pub resume: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Raised {
    pub schema_version: Version<1>,
    pub budgets: Vec<Budget>,
    pub resumed: Vec<Name>,
    /// Each session that stays paused, and what it needs.
    pub still_paused: Vec<StillPaused>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StillPaused {
    pub session: Name,
    /// `None` if nothing but `resume` is missing.
    pub cause: Option<Error>,
}

impl Client {
    pub async fn budgets(&mut self) -> Result<List> {
        self.get("budgets", ()).await
    }

    pub async fn set_budget(&mut self, pool: &Name, set: Set) -> Result<List> {
        self.post(format_args!("budgets/{pool}"), set).await
    }

    pub async fn unset_budget(&mut self, pool: &Name, unset: Unset) -> Result<List> {
        self.delete(format_args!("budgets/{pool}"), unset).await
    }

    pub async fn raise_budget(&mut self, holder: &Name, raise: Raise) -> Result<Raised> {
        self.post(format_args!("budgets/{holder}/raise"), raise).await
    }
}
