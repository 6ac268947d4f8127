use proptest::{prelude::*, test_runner::RngSeed};
use tendle_core::usage::{Tokens, Usage};

use super::*;
use crate::dialect::{Chat, Gemini, Messages, Responses};

pub const CHAT: &str = r#"data: {"model":"m","choices":[{"delta":{"content":"é日本"}}],"usage":null}

: keep-alive

data: {"choices":[{"delta":{},"finish_reason":"stop"}],"usage":null}

"#;
pub const CHAT_USAGE: &str = r#"data: {"choices":[],
data: "usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}

"#;
pub const DONE: &str = "data: [DONE]\n\n";

pub const RESPONSES: &str = r#"event: response.created
data: {"type":"response.created","response":{"usage":null,"output":[]}}

event: response.output_text.delta
data: {"type":"response.output_text.delta","delta":"é日本"}

event: response.incomplete
data: {"type":"response.incomplete","response":{"output":[{"type":"web_search_call"}],"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}}

"#;

pub const MESSAGES: &str = r#"event: message_start
data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":4,"output_tokens":1,"cache_read_input_tokens":60,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":20}}}}

event: content_block_delta
data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"é日本"}}

event: message_delta
data: {"type":"message_delta","delta":{},"usage":{"output_tokens":3}}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":null,"output_tokens":5,"server_tool_use":{"web_search_requests":1},"iterations":[{"type":"compaction","input_tokens":6,"output_tokens":2},{"type":"message","input_tokens":4,"output_tokens":5}]}}

event: message_stop
data: {"type":"message_stop"}

"#;

pub const GEMINI: &str = r#"data: {"candidates":[{"content":{"parts":[{"text":"é日本"}]}}],"usageMetadata":{"promptTokenCount":90}}

data: {"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":90,"toolUsePromptTokenCount":10,"cachedContentTokenCount":60,"candidatesTokenCount":4,"thoughtsTokenCount":3}}

"#;

const USED: Tokens = Tokens { input: 100, output: 7, cache_read: 60, cache_write: 30 };

pub fn pass<'a>(
    mut meter: Meter,
    parts: impl IntoIterator<Item = &'a [u8]>,
) -> Result<(Vec<u8>, Reading), Garbage> {
    let mut shown = Vec::new();
    for part in parts {
        shown.extend(meter.feed(Bytes::copy_from_slice(part))?);
    }
    shown.extend(meter.finish()?);
    Ok((shown, meter.reading))
}

fn check_every_cut(
    dialect: &'static dyn Dialect,
    hiding: bool,
    sent: &str,
    shown: &str,
    usage: Usage,
) {
    for newline in ["\n", "\r\n", "\r"] {
        let (sent, shown) =
            (sent.replace('\n', newline).into_bytes(), shown.replace('\n', newline));
        let halves = (0..=sent.len()).map(|cut| vec![&sent[..cut], &sent[cut..]]);
        for parts in halves.chain([sent.chunks(1).collect()]) {
            let (bytes, reading) = pass(Meter::for_events(dialect, hiding), parts).unwrap();
            assert_eq!(String::from_utf8(bytes).unwrap(), shown);
            assert_eq!(reading.exact(), Some(usage));
        }
    }
}

#[test]
fn a_stream_cut_at_any_byte_gives_the_same_usage_and_bytes() {
    let chat = [CHAT, CHAT_USAGE, DONE].concat();
    check_every_cut(&Chat::Completion, false, &chat, &chat, USED.into());
    let searched = Usage { web_searches: 1, ..USED.into() };
    check_every_cut(&Responses::Creation, false, RESPONSES, RESPONSES, searched);
    check_every_cut(
        &Messages,
        false,
        MESSAGES,
        MESSAGES,
        Usage { long_cache_write: 20, ..searched },
    );
    check_every_cut(
        &Gemini::Streamed,
        false,
        GEMINI,
        GEMINI,
        Tokens { cache_write: 0, ..USED }.into(),
    );
}

#[test]
fn a_usage_chunk_that_only_the_gateway_asked_for_is_not_passed_on() {
    let (sent, shown) = ([CHAT, CHAT_USAGE, DONE].concat(), [CHAT, DONE].concat());
    check_every_cut(&Chat::Completion, true, &sent, &shown, USED.into());
}

#[test]
fn running_totals_are_not_taken_for_the_final_ones() {
    let so_far = |dialect, stream: &str, until: &str| {
        let sent = &stream[..stream.find(until).unwrap()];
        pass(Meter::for_events(dialect, false), [sent.as_bytes()]).unwrap().1
    };
    for reading in [
        so_far(&Messages, MESSAGES, "event: message_delta"),
        so_far(&Gemini::Streamed, GEMINI, "data: {\"candidates\":[{\"finish"),
    ] {
        assert!(reading.so_far().is_some() && reading.written_bytes > 0);
        assert_eq!(reading.exact(), None);
    }
}

#[test]
fn gemini_without_sse_is_an_array_whose_last_usage_counts() {
    let json = br#" [{"usageMetadata":{"promptTokenCount":1}},{"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":9}}]"#;
    let reading = pass(Meter::for_document(&Gemini::Streamed), json.chunks(7)).unwrap().1;
    assert_eq!(reading.exact(), Some(Tokens::uncached(1, 9).into()));
}

#[test]
fn reasoning_that_only_the_total_includes_is_output() {
    let json = br#"{"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":115}}"#;
    let reading = pass(Meter::for_document(&Chat::Completion), [&json[..]]).unwrap().1;
    assert_eq!(reading.exact(), Some(Tokens::uncached(10, 105).into()));
}

#[test]
fn an_error_behind_a_good_status_is_a_rejection() {
    let error = b"{\n  \"error\": {\n    \"code\": 503\n  }\n}\n";
    for meter in
        [Meter::for_events(&Gemini::Streamed, false), Meter::for_document(&Responses::Creation)]
    {
        let (shown, reading) = pass(meter, error.chunks(5)).unwrap();
        assert!(shown == error && reading.is_rejection());
    }
}

#[test]
fn geminis_empty_and_repeated_searches_are_free() {
    let json = br#"{"candidates":[{"groundingMetadata":{"webSearchQueries":["a","","b","a"]}}],"usageMetadata":{"promptTokenCount":1}}"#;
    let reading = pass(Meter::for_document(&Gemini::Whole), [&json[..]]).unwrap().1;
    assert_eq!(reading.exact().unwrap().web_searches, 2);
}

#[test]
fn openrouters_bill_is_read_in_every_api() {
    let json = br#"{"usage":{"prompt_tokens":1,"input_tokens":1,"output_tokens":1,"cost":0.5,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}}"#;
    for dialect in [&Chat::Completion as &dyn Dialect, &Responses::Creation, &Messages] {
        let reading = pass(Meter::for_document(dialect), [&json[..]]).unwrap().1;
        assert_eq!(reading.billed, "2.5".parse().ok());
    }
}

#[test]
fn garbage_is_named() {
    let document = |bytes: &[u8]| pass(Meter::for_document(&Messages), [bytes]).err();
    let events = |bytes: &[u8]| pass(Meter::for_events(&Messages, false), [bytes]).err();
    assert_eq!(document(b"<html>"), Some("its reply is not JSON"));
    assert_eq!(document(b"{\"usage\":"), Some("its reply is not the JSON of this API"));
    assert_eq!(events(b"data: \xff\n\n"), Some("its stream held no event of this API"));
    assert_eq!(events(b"data: {}\n\ndata: {\"ty"), Some("its stream ended inside an event"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn holding_events_back_loses_no_byte(text in "(data:|\\{\\}|[ x:\r\n]){0,60}", size in 1..9usize) {
        let sent = format!("data: {{}}\n\n{text}\n\n");
        let shown = pass(Meter::for_events(&Chat::Completion, true), sent.as_bytes().chunks(size));
        prop_assert_eq!(shown.unwrap().0, sent.as_bytes());
    }
}
