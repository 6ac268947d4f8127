//! Google's Gemini API.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::value::RawValue;
use tendle_core::{
    Result,
    money::capped_sum,
    usage::{Tokens, Usage},
};

use super::{Ask, Dialect, Output, Reading, Seen, few::Few};
use crate::{object::Object, prices::Host, refusal::bad_request};

/// The API takes each field's name in either spelling.
type Spellings = [&'static str; 2];
const CONFIG: Spellings = ["generationConfig", "generation_config"];
const LIMIT: Spellings = ["maxOutputTokens", "max_output_tokens"];
const CHOICES: Spellings = ["candidateCount", "candidate_count"];
const TIER: Spellings = ["serviceTier", "service_tier"];
const CACHE: Spellings = ["cachedContent", "cached_content"];

pub enum Gemini {
    Whole,
    Streamed,
    Embedding,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk<'a> {
    #[serde(borrow)]
    model_version: Option<&'a RawValue>,
    candidates: Option<Few<Candidate<'a>>>,
    usage_metadata: Option<Counts<'a>>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    finish_reason: Option<&'a RawValue>,
    grounding_metadata: Option<Grounding<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Grounding<'a> {
    #[serde(borrow)]
    web_search_queries: Option<Few<&'a RawValue>>,
}

/// A count of zero is left out.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts<'a> {
    prompt_token_count: Option<u64>,
    tool_use_prompt_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    #[serde(borrow)]
    prompt_tokens_details: Option<Few<Share<'a>>>,
    cache_tokens_details: Option<Few<Share<'a>>>,
    candidates_tokens_details: Option<Few<Share<'a>>>,
    service_tier: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Share<'a> {
    modality: Option<&'a str>,
    token_count: Option<u64>,
}

impl Counts<'_> {
    fn usage(&self) -> Option<Usage> {
        let sum = |a: Option<u64>, b: Option<u64>| capped_sum(a.unwrap_or(0), b.unwrap_or(0));
        let share = |shares: &Option<Few<Share>>, modality| {
            let share = shares
                .as_deref()
                .unwrap_or_default()
                .iter()
                .find(|share| share.modality == Some(modality));
            share.and_then(|share| share.token_count).unwrap_or(0)
        };
        let tokens = Tokens {
            input: sum(Some(self.prompt_token_count?), self.tool_use_prompt_token_count),
            output: sum(self.candidates_token_count, self.thoughts_token_count),
            cache_read: self.cached_content_token_count.unwrap_or(0),
            cache_write: 0,
        };
        let audio_cache_read = share(&self.cache_tokens_details, "AUDIO");
        Some(Usage {
            audio_cache_read,
            audio_input: share(&self.prompt_tokens_details, "AUDIO")
                .saturating_sub(audio_cache_read),
            audio_output: share(&self.candidates_tokens_details, "AUDIO"),
            image_output: share(&self.candidates_tokens_details, "IMAGE"),
            ..tokens.into()
        })
    }
}

fn spelling(object: &Object, [camel, snake]: Spellings) -> Result<&'static str> {
    match (object.has(camel), object.has(snake)) {
        (true, true) => Err(bad_request(format_args!("`{camel}` is given twice"))),
        (false, true) => Ok(snake),
        (_, false) => Ok(camel),
    }
}

impl Dialect for Gemini {
    fn inspect(&self, body: &mut Object) -> Result<Ask> {
        if let Self::Embedding = self {
            return Ok(Ask::default());
        }
        let config = body.child(spelling(body, CONFIG)?)?;
        Ok(Ask {
            output: Output::Limited(config.count(spelling(&config, LIMIT)?)?),
            more_choices: config.count(spelling(&config, CHOICES)?)?.map_or(0, |count| count - 1),
            streamed: matches!(self, Self::Streamed),
            tier: body.get(spelling(body, TIER)?)?,
            continues: body.has(spelling(body, CACHE)?),
            ..Ask::default()
        })
    }

    fn limit_output(&self, body: &mut Object, limit: u64, _: Host) -> Result<()> {
        let name = spelling(body, CONFIG)?;
        let mut config = body.child(name)?;
        config.set(spelling(&config, LIMIT)?, limit.to_string());
        body.set(name, config.render());
        Ok(())
    }

    fn read(&self, json: &[u8], reading: &mut Reading) -> serde_json::Result<Seen> {
        let chunk: Chunk = serde_json::from_slice(json)?;
        reading.has_error |= chunk.error.is_some();
        reading.note_model(chunk.model_version);
        for candidate in chunk.candidates.as_deref().unwrap_or_default().iter() {
            reading.note_output(candidate.content, r#"{"parts":[{"text":""}]}"#.len());
            let queries = candidate
                .grounding_metadata
                .as_ref()
                .and_then(|each| each.web_search_queries.as_ref());
            // Gemini 3 bills each distinct query that is not empty, and earlier models each call that made any.
            let per_call =
                reading.model.as_ref().is_some_and(|model| model.starts_with("gemini-2"));
            let queries = queries.into_iter().flat_map(|all| all.iter().map(|query| query.get()));
            let distinct = BTreeSet::from_iter(queries.filter(|query| *query != r#""""#)).len();
            let searches = if per_call { distinct.min(1) } else { distinct };
            reading.aside.web_searches = reading.aside.web_searches.max(searches as u64);
        }
        // A prompt that was blocked has usage and no candidate.
        reading.is_final = match chunk.candidates.as_deref() {
            None | Some([]) => chunk.usage_metadata.is_some(),
            Some(candidates) => candidates.iter().all(|each| each.finish_reason.is_some()),
        };
        if let Some(counts) = &chunk.usage_metadata {
            reading.note_tier(counts.service_tier);
            reading.usage = counts.usage().or(reading.usage);
        }
        Ok(Seen::Other)
    }
}
