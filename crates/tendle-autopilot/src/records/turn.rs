//! One turn, from its choice to its outcome.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_api::usage::Usage;
use tendle_core::Id;
use tendle_policy::Violation;

use super::{Job, Source, numbered};

tendle_core::words! {
    pub enum Outcome {
        Shipped = "shipped",
        Planned = "planned",
        Answered = "answered",
        Dreamt = "dreamt",
        Declined = "declined",
        NoChange = "no_change",
        Refused = "refused",
        CheckFailed = "check_failed",
        OverBudget = "over_budget",
        Failed = "failed",
        /// By `--fresh`.
        Abandoned = "abandoned",
    }
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        use Outcome::*;
        matches!(self, NoChange | Refused | CheckFailed | OverBudget | Failed)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "TurnSpend")]
pub struct Spend {
    pub dollars: u64,
    pub calls: u64,
    /// Their cost is missing from the dollars.
    pub unpriced_calls: u64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

impl Spend {
    pub fn plus(self, usage: &Usage) -> Self {
        Self {
            dollars: self.dollars + usage.cumulative_dollars.unwrap_or(0),
            calls: self.calls + usage.calls,
            unpriced_calls: self.unpriced_calls + usage.unpriced_calls,
            input_tokens: self.input_tokens + usage.cumulative_input_tokens,
            cached_tokens: self.cached_tokens + usage.cumulative_cached_tokens,
            output_tokens: self.output_tokens + usage.cumulative_output_tokens,
        }
    }
}

/// A session, and the last thing that it has been or is about to be told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    pub session: Id,
    pub has_started: bool,
    /// The commit that its workspace began as.
    pub base: String,
    pub request: Id,
    pub text: String,
    /// Its budget in dollars.
    pub limit: Option<u64>,
    /// By the turn's earlier conversations.
    pub spent_before: Spend,
    /// How far its transcript has been passed on.
    pub relayed: Option<u64>,
}

/// What the prompt had from memory. With `expected` it is a case for `eval`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recall {
    pub cue: String,
    pub shown: Vec<Source>,
    pub drafts: Vec<String>,
    /// The entries that helped, and those that the turn wrote.
    pub expected: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub number: u64,
    pub job: Job,
    pub began_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    pub reason: String,
    /// All that it had to say, if it answered or declined.
    pub answer: String,
    /// Of the commit that it is to make.
    pub parents: Vec<String>,
    pub conflicts: Vec<String>,
    pub conversation: Option<Conversation>,
    pub recall: Recall,
    /// Its work, even if that was not shipped.
    pub commit: Option<String>,
    pub change: Option<u64>,
    pub spend: Spend,
    /// How often its work was sent back, and for which of these reasons.
    pub returns: u32,
    pub failed_checks: u32,
    pub refusals: Vec<Violation>,
    pub overflows: u32,
    /// After a failure of the provider, and of the agent's process.
    pub retries: u32,
    pub crashes: u32,
    pub retry_at: Option<Timestamp>,
    /// Of our own steps.
    pub errors: u32,
    pub lessons: Vec<String>,
}

numbered!(Turn, "turn", |it| it.outcome.is_none());
