//! What sessions have spent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::{Money, Name, Result, usage::Tally};

use crate::{Client, Version, session::Target};

/// Dollars come from a price list and not from an invoice, so they always carry this label.
pub const ESTIMATED: &str = "estimated";

fn label(tally: &Tally) -> Option<String> {
    (tally.known_cost().is_some() || tally.estimated_calls > 0).then(|| ESTIMATED.into())
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub cumulative_input_tokens: u64,
    pub cumulative_output_tokens: u64,
    pub cumulative_cached_tokens: u64,
    pub cumulative_cache_write_tokens: u64,
    pub current_run_input_tokens: u64,
    pub current_run_output_tokens: u64,
    pub current_run_cached_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cumulative_dollars: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_run_dollars: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate_label: Option<String>,
    pub calls: u64,
    /// Calls whose tokens are our estimate.
    pub estimated_calls: u64,
    /// Calls whose cost is unknown, and is missing from the dollars.
    pub unpriced_calls: u64,
    /// Calls that have gone out and are not in these figures yet.
    pub open_calls: u64,
    pub malformed_lines: u64,
    /// Usage lines that did not count, since their sequence number had been used.
    pub repeated_lines: u64,
    /// Why nothing has been counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
}

impl Usage {
    pub fn new(total: &Tally, run: &Tally, open_calls: u64, malformed_lines: u64) -> Self {
        Self {
            cumulative_input_tokens: total.tokens.input,
            cumulative_output_tokens: total.tokens.output,
            cumulative_cached_tokens: total.tokens.cache_read,
            cumulative_cache_write_tokens: total.tokens.cache_write,
            current_run_input_tokens: run.tokens.input,
            current_run_output_tokens: run.tokens.output,
            current_run_cached_tokens: run.tokens.cache_read,
            cumulative_dollars: total.known_cost().map(Money::micros),
            current_run_dollars: run.known_cost().map(Money::micros),
            estimate_label: label(total),
            calls: total.calls,
            estimated_calls: total.estimated_calls,
            unpriced_calls: total.unpriced_calls,
            open_calls,
            malformed_lines,
            repeated_lines: 0,
            explanation: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub total_input_tokens: u64,
    pub total_output_tokens: u64,
    pub total_cached_tokens: u64,
    pub total_cache_write_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_dollars: Option<u64>,
    /// There are dollars, and some calls are missing from them.
    pub dollars_partial: bool,
    /// Sessions with calls whose cost is unknown.
    pub unpriced_count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate_label: Option<String>,
    pub calls: u64,
    pub estimated_calls: u64,
    pub unpriced_calls: u64,
}

impl Totals {
    /// `has_rates`: some session has rates of its own, so no calls mean no cost.
    pub fn new(total: &Tally, unpriced_count: u64, has_rates: bool) -> Self {
        let cost = total.known_cost().or((has_rates && total.calls == 0).then(Money::default));
        Self {
            total_input_tokens: total.tokens.input,
            total_output_tokens: total.tokens.output,
            total_cached_tokens: total.tokens.cache_read,
            total_cache_write_tokens: total.tokens.cache_write,
            total_dollars: cost.map(Money::micros),
            dollars_partial: total.known_cost().is_some() && total.unpriced_calls > 0,
            unpriced_count,
            estimate_label: label(total).or(cost.map(|_| ESTIMATED.into())),
            calls: total.calls,
            estimated_calls: total.estimated_calls,
            unpriced_calls: total.unpriced_calls,
        }
    }
}

tendle_core::words! {
    pub enum Grouping {
        Session = "session",
        Model = "model",
        Day = "day",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// The session, model or day.
    pub group: String,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dollars: Option<u64>,
    pub calls: u64,
    pub estimated_calls: u64,
    pub unpriced_calls: u64,
}

impl Row {
    pub fn new(group: String, tally: &Tally) -> Self {
        Self {
            group,
            input_tokens: tally.tokens.input,
            output_tokens: tally.tokens.output,
            cached_tokens: tally.tokens.cache_read,
            cache_write_tokens: tally.tokens.cache_write,
            dollars: tally.known_cost().map(Money::micros),
            calls: tally.calls,
            estimated_calls: tally.estimated_calls,
            unpriced_calls: tally.unpriced_calls,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub by: Option<Grouping>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OfSession {
    pub schema_version: Version<2>,
    pub instance: Name,
    pub usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<Row>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OfAll {
    pub schema_version: Version<2>,
    pub totals: Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<Row>>,
}

impl Client {
    pub async fn usage(&mut self, session: &Target, query: Query) -> Result<OfSession> {
        self.get(format_args!("sessions/{session}/usage"), query).await
    }

    pub async fn total_usage(&mut self, query: Query) -> Result<OfAll> {
        self.get("usage", query).await
    }
}
