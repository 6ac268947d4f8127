//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::value::RawValue;
use tendle_core::{
    Result,
    money::capped_sum,
    usage::{Tokens, Usage},
};

use super::{Ask, Dialect, Output, Reading, Seen, few::Few};
use crate::{object::Object, prices::Host};

/// `thinking.budget_tokens` must be at least this, and less than `max_tokens`.
const MINIMUM_THINKING: u64 = 1024;
const MINIMUM_ANSWER: u64 = 256;

pub struct Messages;

/// An event, or a message, which `message_start` holds.
#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a str>,
    delta: Option<&'a RawValue>,
    message: Option<Box<Document<'a>>>,
    model: Option<&'a RawValue>,
    usage: Option<Counts<'a>>,
}

#[derive(Deserialize)]
struct Counts<'a> {
    /// Of an iteration.
    #[serde(borrow, rename = "type")]
    kind: Option<&'a str>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerTools>,
    speed: Option<&'a RawValue>,
    iterations: Option<Few<Counts<'a>>>,
}

#[derive(Clone, Copy, Deserialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Clone, Copy, Deserialize)]
struct ServerTools {
    web_search_requests: Option<u64>,
}

impl Counts<'_> {
    /// The counts are running totals: each replaces the last, and a missing one keeps it.
    fn over(&self, old: Usage) -> Usage {
        let Tokens { input, output, cache_read, cache_write } = old.tokens;
        let fresh = self
            .input_tokens
            .unwrap_or(input.saturating_sub(cache_read).saturating_sub(cache_write));
        let cache_read = self.cache_read_input_tokens.unwrap_or(cache_read);
        let cache_write = self.cache_creation_input_tokens.unwrap_or(cache_write);
        let input = capped_sum(fresh, capped_sum(cache_read, cache_write));
        let long = self.cache_creation.and_then(|split| split.ephemeral_1h_input_tokens);
        let searches = self.server_tool_use.and_then(|tools| tools.web_search_requests);
        Usage {
            tokens: Tokens {
                input,
                output: self.output_tokens.unwrap_or(output),
                cache_read,
                cache_write,
            },
            long_cache_write: long.unwrap_or(old.long_cache_write),
            web_searches: searches.unwrap_or(old.web_searches),
            ..old
        }
    }
}

fn thinking_budget(body: &Object) -> Result<Option<u64>> {
    body.child("thinking")?.count("budget_tokens")
}

impl Dialect for Messages {
    fn inspect(&self, body: &mut Object) -> Result<Ask> {
        Ok(Ask {
            // Here zero means none: such a call only fills the cache.
            output: Output::Limited(
                body.count("max_tokens")?.or(body.has("max_tokens").then_some(0)),
            ),
            minimum: thinking_budget(body)?.map_or(1, |_| MINIMUM_THINKING + MINIMUM_ANSWER),
            streamed: body.get("stream")?.unwrap_or(false),
            tier: body.get("speed")?,
            continues: body.child("thread")?.has("previous_message_id"),
            ..Ask::default()
        })
    }

    fn limit_output(&self, body: &mut Object, limit: u64, _: Host) -> Result<()> {
        body.set("max_tokens", limit.to_string());
        if thinking_budget(body)?.is_some_and(|budget| budget >= limit) {
            let mut thinking = body.child("thinking")?;
            thinking.set("budget_tokens", (limit / 2).max(MINIMUM_THINKING).to_string());
            body.set("thinking", thinking.render());
        }
        Ok(())
    }

    fn read(&self, json: &[u8], reading: &mut Reading) -> serde_json::Result<Seen> {
        let document: Document = serde_json::from_slice(json)?;
        match document.kind {
            Some("content_block_delta") => {
                reading.note_output(document.delta, r#"{"type":"text_delta","text":""}"#.len())
            }
            Some("message_delta") => reading.is_final = document.usage.is_some(),
            Some("error") => reading.has_error = true,
            Some("message_stop") => reading.has_ended = true,
            _ => {}
        }
        let message = document.message.as_deref().unwrap_or(&document);
        reading.note_model(message.model);
        let has_counts = |counts: &&Counts| counts.input_tokens.or(counts.output_tokens).is_some();
        let Some(counts) = message.usage.as_ref().filter(has_counts) else {
            return Ok(Seen::Other);
        };
        reading.note_tier(counts.speed);
        reading.usage = Some(counts.over(reading.usage.unwrap_or_default()));
        if let Some(iterations) = &counts.iterations {
            // These two kinds are billed, and are left out of the totals above.
            let apart = iterations
                .iter()
                .filter(|each| matches!(each.kind, Some("compaction" | "advisor_message")));
            reading.aside =
                apart.fold(Usage::default(), |sum, each| sum.plus(each.over(Usage::default())));
        }
        Ok(Seen::Other)
    }
}
