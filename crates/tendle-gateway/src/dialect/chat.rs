//! OpenAI's Chat Completions and Embeddings, which OpenRouter, Ollama, vLLM and llama.cpp speak too.

use serde::Deserialize;
use serde_json::value::RawValue;
use tendle_core::{
    Result,
    usage::{Tokens, Usage},
};

use super::{Ask, Dialect, Output, Reading, Seen, bill, few::Few, thinking};
use crate::{object::Object, prices::Host};

/// Servers differ in which of these wins. The last is llama.cpp's.
const LIMIT_FIELDS: [&str; 3] = ["max_completion_tokens", "max_tokens", "n_predict"];

pub enum Chat {
    Completion,
    Embedding,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    model: Option<&'a RawValue>,
    service_tier: Option<&'a RawValue>,
    choices: Option<Few<Choice<'a>>>,
    usage: Option<Counts>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    finish_reason: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    cost: Option<Box<RawValue>>,
    is_byok: Option<bool>,
    cost_details: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    cache_write_tokens_details: Option<Writes>,
    audio_tokens: Option<u64>,
}

#[derive(Clone, Copy, Deserialize)]
struct Writes {
    ttl_12h_tokens: Option<u64>,
}

/// OpenAI's two APIs count alike: input includes the cache, and output includes reasoning.
pub(super) fn usage(input: u64, output: u64, details: Option<Details>) -> Usage {
    let details = details.unwrap_or_default();
    let tokens = Tokens {
        cache_read: details.cached_tokens.unwrap_or(0),
        cache_write: details.cache_write_tokens.unwrap_or(0),
        ..Tokens::uncached(input, output)
    };
    let long = details.cache_write_tokens_details.and_then(|writes| writes.ttl_12h_tokens);
    Usage {
        long_cache_write: long.unwrap_or(0),
        audio_input: details.audio_tokens.unwrap_or(0),
        ..tokens.into()
    }
}

impl Counts {
    fn usage(&self) -> Option<Usage> {
        let input = self.prompt_tokens?;
        // Gemini's and xAI's versions of this API count reasoning only in the total.
        let beyond_input = self.total_tokens.unwrap_or(0).saturating_sub(input);
        let output = self.completion_tokens.unwrap_or(0).max(beyond_input);
        let audio_output = self.completion_tokens_details.and_then(|details| details.audio_tokens);
        Some(Usage {
            audio_output: audio_output.unwrap_or(0),
            ..usage(input, output, self.prompt_tokens_details)
        })
    }
}

impl Dialect for Chat {
    fn inspect(&self, body: &mut Object) -> Result<Ask> {
        if let Self::Embedding = self {
            return Ok(Ask::default());
        }
        let mut limits = Vec::new();
        for field in LIMIT_FIELDS.into_iter().filter(|field| body.has(field)) {
            limits.push(body.count(field)?);
        }
        let limit = limits.into_iter().reduce(|a, b| Some(a?.max(b?))).flatten();
        let streamed = body.get("stream")?.unwrap_or(false);
        let mut options = body.child("stream_options")?;
        let hides_usage = streamed && options.get("include_usage")? != Some(true);
        if hides_usage {
            options.set("include_usage", "true");
            body.set("stream_options", options.render());
        }
        Ok(Ask {
            output: Output::Limited(limit),
            more_choices: body.count("n")?.map_or(0, |count| count - 1),
            minimum: if thinking::OPENROUTER.is_in(body) { thinking::MINIMUM_LIMIT } else { 0 },
            tier: body.get("service_tier")?,
            streamed,
            hides_usage,
            ..Ask::default()
        })
    }

    fn limit_output(&self, body: &mut Object, limit: u64, host: Host) -> Result<()> {
        // OpenAI's reasoning models reject `max_tokens`, and Ollama ignores its successor.
        let field = match host {
            Host::Unknown => Some("max_tokens"),
            _ if LIMIT_FIELDS[..2].iter().any(|field| body.has(field)) => None,
            Host::OpenAi => Some("max_completion_tokens"),
            Host::Other => Some("max_tokens"),
        };
        for each in LIMIT_FIELDS {
            if body.has(each) || field == Some(each) {
                body.set(each, body.count(each)?.unwrap_or(limit).min(limit).to_string());
            }
        }
        thinking::OPENROUTER.fit(body, limit)
    }

    fn read(&self, json: &[u8], reading: &mut Reading) -> serde_json::Result<Seen> {
        let chunk: Chunk = serde_json::from_slice(json)?;
        let choices = chunk.choices.as_deref().unwrap_or_default();
        reading.has_error |= chunk.error.is_some();
        reading.note_model(chunk.model);
        reading.note_tier(chunk.service_tier);
        choices
            .iter()
            .for_each(|choice| reading.note_output(choice.delta, r#"{"content":""}"#.len()));
        let Some((counts, usage)) =
            chunk.usage.as_ref().and_then(|counts| Some((counts, counts.usage()?)))
        else {
            return Ok(Seen::Other);
        };
        // vLLM can send running totals with every chunk.
        reading.is_final = choices.iter().all(|choice| choice.finish_reason.is_some());
        reading.usage = Some(usage);
        reading.billed =
            bill::read(counts.cost.as_deref(), counts.is_byok, counts.cost_details.as_deref());
        Ok(if choices.is_empty() { Seen::OnlyUsage } else { Seen::Other })
    }
}
