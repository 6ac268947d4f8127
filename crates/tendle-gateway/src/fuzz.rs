//! What must hold whatever a program asks, and whatever a provider answers.

use bytes::Bytes;
use serde_json::Value;
use tendle_core::{Moment, money::MAX_COUNT};

use crate::{
    dialect::{Chat, Dialect, Gemini, Messages, Output, Responses},
    estimate::{Precedent, Size},
    meter::{
        Meter,
        tests::{CHAT, CHAT_USAGE, DONE, GEMINI, MESSAGES, RESPONSES, pass},
    },
    object::Object,
    prices::Host,
};

const DIALECTS: [&dyn Dialect; 4] =
    [&Chat::Completion, &Responses::Creation, &Messages, &Gemini::Streamed];

/// Returns what the client gets.
fn check_reply(meter: impl Fn() -> Meter, reply: &[u8]) -> Option<Vec<u8>> {
    let whole = pass(meter(), [reply]);
    assert_eq!(format!("{:?}", pass(meter(), tendle_fuzz::pieces(reply))), format!("{whole:?}"));
    let (shown, reading) = whole.ok()?;
    if let Some(usage) = reading.so_far() {
        assert!(
            usage.tokens.input.max(usage.tokens.output) <= MAX_COUNT,
            "too much for the ledger"
        );
        // The next call's estimate rests on these counts.
        let precedent = Precedent::after(None, Size::of(reply, false), usage, Moment(0));
        Size::of(b"{}", false).estimate(Some(precedent), Moment(0));
    }
    assert!(reading.billed.is_none_or(|cost| cost.0 <= MAX_COUNT));
    Some(shown)
}

#[test]
fn a_stream_is_passed_on_and_read_the_same_however_it_arrives() {
    let chat = [CHAT, CHAT_USAGE, DONE].concat();
    let seeds = [&chat, &chat.replace('\n', "\r\n"), RESPONSES, MESSAGES, GEMINI];
    tendle_fuzz::run(&seeds, 1 << 20, |stream| {
        for dialect in DIALECTS {
            let shown = check_reply(|| Meter::for_events(dialect, false), stream);
            assert!(shown.is_none_or(|shown| shown == stream));
        }
        let shown = check_reply(|| Meter::for_events(&Chat::Completion, true), stream);
        let mut sent = stream.iter();
        assert!(shown.iter().flatten().all(|byte| sent.any(|it| it == byte)), "bytes were made up");
    });
}

#[test]
fn a_whole_reply_is_passed_on_and_read_the_same_however_it_arrives() {
    let events = [RESPONSES, MESSAGES, GEMINI].into_iter().flat_map(str::lines);
    let mut seeds: Vec<_> = events.filter_map(|line| line.strip_prefix("data:")).collect();
    seeds.push(r#"{"usage":{"input_tokens":1,"iterations":[{"type":"message","model":"a","input_tokens":2},{"type":"fallback_message","model":"b"}]}}"#);
    seeds.push(r#"[{"usage":{"prompt_tokens":1,"total_tokens":9,"cost":1e-3,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}}]"#);
    tendle_fuzz::run(&seeds, 1 << 20, |reply| {
        for dialect in DIALECTS {
            let shown = check_reply(|| Meter::for_document(dialect), reply);
            assert!(shown.is_none_or(|shown| shown == reply));
        }
    });
}

#[test]
fn a_request_goes_out_within_its_limit_and_otherwise_unchanged() {
    const LIMIT: u64 = 2000;
    let seeds = [
        r#"{"messages":[{"content":"é\"}"}],"stream":true,"stream_options":{"a":1},"max_tokens":9e3,"n_predict":-1,"n":2}"#,
        r#"{"max_\u0074okens":"4096","max_completion_tokens":null,"thinking":{"budget_tokens":3000}}"#,
        r#"{"max_tokens":9,"fallbacks":[{"model":"m","max_tokens":4096},{}]}"#,
        r#"{"max_output_tokens":5000,"previous_response_id":"r","reasoning":{"max_tokens":3000},"input":[{"url":"data:;base64,AA"}]}"#,
        r#"{"generation_config":{"maxOutputTokens":9000,"candidate_count":2},"cachedContent":"c"}"#,
    ];
    let others = |json: &[u8]| {
        let mut all: serde_json::Map<String, Value> = serde_json::from_slice(json).ok()?;
        let ours = [
            "max_",
            "n_predict",
            "stream_options",
            "thinking",
            "reasoning",
            "generation",
            "fallbacks",
        ];
        all.retain(|name, _| !ours.iter().any(|it| name.starts_with(it)));
        Some(all)
    };
    tendle_fuzz::run(&seeds, 1 << 20, |body| {
        let size = Size::of(body, false);
        assert!(size.bound(0, size.estimate(None, Moment(0)).tokens.input) >= body.len() as u64);
        for (dialect, host) in
            DIALECTS.into_iter().flat_map(|it| [(it, Host::OpenAi), (it, Host::Unknown)])
        {
            let Ok(mut object) = Object::parse(&Bytes::copy_from_slice(body)) else { return };
            let Ok(ask) = dialect.inspect(&mut object) else { continue };
            dialect.limit_output(&mut object, LIMIT, host).unwrap();
            let sent = object.render();
            let again = dialect.inspect(&mut Object::parse(&sent).unwrap()).unwrap();
            assert!(matches!(again.output, Output::Limited(Some(..=LIMIT))));
            assert!(!again.hides_usage && again.more_choices == ask.more_choices);
            assert!(others(body).is_none_or(|before| Some(before) == others(&sent)));
        }
    });
}
