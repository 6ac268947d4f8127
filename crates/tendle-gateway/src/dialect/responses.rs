//! OpenAI's Responses API.

use serde::Deserialize;
use serde_json::value::RawValue;
use tendle_core::{Result, usage::Usage};

use super::{Ask, Dialect, Output, Reading, Seen, bill, chat, few::Few, thinking};
use crate::{object::Object, prices::Host};

const MINIMUM_LIMIT: u64 = 16;
/// Compaction takes no output limit. This much is set aside for its summary.
const COMPACTION_OUTPUT: u64 = 8192;

pub enum Responses {
    Creation,
    Compaction,
}

/// An event, or a response, which the events that end a stream hold whole.
#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a str>,
    delta: Option<&'a RawValue>,
    response: Option<Box<Document<'a>>>,
    model: Option<&'a RawValue>,
    service_tier: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    usage: Option<Counts<'a>>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a str>,
}

#[derive(Deserialize)]
struct Counts<'a> {
    input_tokens: u64,
    output_tokens: u64,
    input_tokens_details: Option<chat::Details>,
    #[serde(borrow)]
    cost: Option<&'a RawValue>,
    is_byok: Option<bool>,
    cost_details: Option<&'a RawValue>,
}

impl Dialect for Responses {
    fn inspect(&self, body: &mut Object) -> Result<Ask> {
        Ok(Ask {
            output: match self {
                Self::Creation => Output::Limited(body.count("max_output_tokens")?),
                Self::Compaction => Output::Fixed(COMPACTION_OUTPUT),
            },
            minimum: if thinking::OPENROUTER.is_in(body) {
                thinking::MINIMUM_LIMIT
            } else {
                MINIMUM_LIMIT
            },
            streamed: body.get("stream")?.unwrap_or(false),
            tier: body.get("service_tier")?,
            continues: body.has("previous_response_id") || body.has("conversation"),
            in_background: body.get("background")?.unwrap_or(false),
            ..Ask::default()
        })
    }

    fn limit_output(&self, body: &mut Object, limit: u64, _: Host) -> Result<()> {
        body.set("max_output_tokens", limit.to_string());
        thinking::OPENROUTER.fit(body, limit)
    }

    fn read(&self, json: &[u8], reading: &mut Reading) -> serde_json::Result<Seen> {
        let document: Document = serde_json::from_slice(json)?;
        reading.has_error |=
            document.error.is_some() || matches!(document.kind, Some("error" | "response.failed"));
        reading.note_output(document.delta, 2);
        if let Some("response.completed" | "response.incomplete" | "response.failed") =
            document.kind
        {
            (reading.is_final, reading.has_ended) = (true, true);
        }
        let response = document.response.as_deref().unwrap_or(&document);
        reading.note_model(response.model);
        reading.note_tier(response.service_tier);
        if let Some(counts) = &response.usage {
            let items = response
                .output
                .and_then(|output| serde_json::from_str::<Few<Item>>(output.get()).ok());
            let count = |kind| {
                items
                    .as_deref()
                    .unwrap_or_default()
                    .iter()
                    .filter(|item| item.kind == Some(kind))
                    .count() as u64
            };
            reading.billed = bill::read(counts.cost, counts.is_byok, counts.cost_details);
            reading.usage = Some(Usage {
                web_searches: count("web_search_call"),
                file_searches: count("file_search_call"),
                ..chat::usage(
                    counts.input_tokens,
                    counts.output_tokens,
                    counts.input_tokens_details,
                )
            });
        }
        Ok(Seen::Other)
    }
}
