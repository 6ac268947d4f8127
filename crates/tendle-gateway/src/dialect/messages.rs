//! Anthropic's Messages API.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;
use tendle_core::{
    Result,
    money::capped_sum,
    usage::{Tokens, Usage},
};

use super::{Ask, Dialect, Output, Reading, Seen, bill, few::Few, text, thinking};
use crate::{object::Object, prices::Host, refusal::bad_request};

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
    model: Option<&'a RawValue>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerTools>,
    speed: Option<&'a RawValue>,
    inference_geo: Option<&'a RawValue>,
    iterations: Option<Few<Counts<'a>>>,
    cost: Option<&'a RawValue>,
    is_byok: Option<bool>,
    cost_details: Option<&'a RawValue>,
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
            is_regional: old.is_regional || is_regional(self.inference_geo),
            ..old
        }
    }
}

fn is_regional(inference_geo: Option<&RawValue>) -> bool {
    text(inference_geo).is_some_and(|geo| geo.eq_ignore_ascii_case("us"))
}

/// Takes in the parts of a call that are billed, and are left out of its totals.
fn read_iterations(iterations: &[Counts], reading: &mut Reading) {
    // A stream has begun under the name of the model that then declined.
    let fallback = iterations.iter().rfind(|each| each.kind == Some("fallback_message"));
    let fallback = fallback.and_then(|each| text(each.model));
    reading.model = fallback.clone().or(reading.model.take());
    (reading.aside, reading.other_models) = Default::default();
    for each in iterations {
        let usage = each.over(Usage::default());
        match (each.kind, text(each.model)) {
            (Some("advisor_message"), Some(model)) => reading.other_models.push((model, usage)),
            (Some("message"), Some(model)) if fallback.as_ref().is_some_and(|it| *it != model) => {
                reading.other_models.push((model, usage))
            }
            (Some("compaction" | "advisor_message"), _) => {
                reading.aside = reading.aside.plus(usage)
            }
            _ => {}
        }
    }
}

/// The attempts that follow a refusal. Each may have an output limit of its own.
fn fallbacks(body: &Object) -> Result<Vec<Object>> {
    // It can also be the word "default".
    let list = body.get::<&RawValue>("fallbacks")?.filter(|it| it.get().starts_with('['));
    let Some(list) = list else { return Ok(Vec::new()) };
    let list: Few<&RawValue> = serde_json::from_str(list.get()).map_err(bad_request)?;
    list.iter().map(|it| Object::parse(&Bytes::copy_from_slice(it.get().as_bytes()))).collect()
}

/// Lowers the limit of one attempt, which has `inherited` unless it names its own.
fn limit_attempt(attempt: &mut Object, inherited: u64, limit: u64) -> Result<u64> {
    let limit = attempt.count("max_tokens")?.unwrap_or(inherited).min(limit);
    attempt.set("max_tokens", limit.to_string());
    thinking::ANTHROPIC.fit(attempt, limit).map(|()| limit)
}

impl Dialect for Messages {
    fn inspect(&self, body: &mut Object) -> Result<Ask> {
        // Here zero means none: such a call only fills the cache.
        let mut limit = body.count("max_tokens")?.or(body.has("max_tokens").then_some(0));
        let mut thinks = thinking::ANTHROPIC.is_in(body);
        for fallback in fallbacks(body)? {
            let own = fallback.count("max_tokens")?.unwrap_or(0);
            limit = limit.map(|limit| limit.max(own));
            thinks |= thinking::ANTHROPIC.is_in(&fallback);
        }
        Ok(Ask {
            output: Output::Limited(limit),
            minimum: if thinks { thinking::MINIMUM_LIMIT } else { 1 },
            streamed: body.get("stream")?.unwrap_or(false),
            tier: body.get("speed")?,
            is_regional: is_regional(body.get("inference_geo")?),
            continues: body.child("thread")?.has("previous_message_id"),
            ..Ask::default()
        })
    }

    fn limit_output(&self, body: &mut Object, limit: u64, _: Host) -> Result<()> {
        let first = limit_attempt(body, limit, limit)?;
        let mut limited = Vec::new();
        for mut fallback in fallbacks(body)? {
            limit_attempt(&mut fallback, first, limit)?;
            limited.push(fallback.render());
        }
        if !limited.is_empty() {
            body.set("fallbacks", [b"[", &limited.join(&b',')[..], b"]"].concat());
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
        reading.billed = bill::read(counts.cost, counts.is_byok, counts.cost_details);
        reading.usage = Some(counts.over(reading.usage.unwrap_or_default()));
        if let Some(iterations) = &counts.iterations {
            read_iterations(iterations, reading);
        }
        Ok(Seen::Other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fallback_cannot_write_more_than_the_limit() {
        let json = r#"{"max_tokens":500,"fallbacks":[{"max_tokens":9000,"thinking":{"budget_tokens":8000}},{}]}"#;
        let mut body = Object::parse(&json.into()).unwrap();
        assert!(matches!(Messages.inspect(&mut body).unwrap().output, Output::Limited(Some(9000))));
        Messages.limit_output(&mut body, 3000, Host::Other).unwrap();
        let limited = r#"{"max_tokens":500,"fallbacks":[{"max_tokens":3000,"thinking":{"budget_tokens":1500}},{"max_tokens":500}]}"#;
        assert_eq!(body.render(), limited);
    }
}
