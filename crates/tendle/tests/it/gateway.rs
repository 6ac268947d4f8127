//! What passes through the gateway, and what it is charged.

use std::{
    io::{Read, Write},
    net::TcpStream,
    os::unix::process::CommandExt,
    process::Command,
    sync::Arc,
};

use serde_json::json;

use crate::support::*;

#[test]
fn what_the_gateway_does_not_know_passes_unchanged() {
    let reply = br#"{ "usage": {"input_tokens": 3, "output_tokens": 4}, "invented": 1.10 }"#;
    let provider = Provider::start(|_, wire| wire.reply(200, "x-invented-reply: yes\r\n", reply));
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-dollars 10");

    let body =
        br#"{ "z_invented": [1.10, "\u00e9"], "model": "claude-sonnet-4-5", "max_tokens": 99 }"#;
    let headers = "x-invented: 1\r\nanthropic-beta: invented-2031-01-01,other\r\n";
    let got =
        Message::read(gateway.open("POST /anthropic/v1/messages?beta=true&x=%2F", headers, body));
    assert_eq!((&got.body[..], &got.headers["x-invented-reply"][..]), (&reply[..], "yes"));

    let sent = provider.last();
    assert_eq!(sent.first_line, "POST /v1/messages?beta=true&x=%2F HTTP/1.1");
    assert_eq!(sent.body, body);
    assert_eq!(
        [&sent.headers["x-invented"], &sent.headers["anthropic-beta"]],
        ["1", "invented-2031-01-01,other"]
    );
}

#[test]
fn each_api_is_priced_by_its_own_rules() {
    let provider = Provider::start(|request, wire| wire.json(&request.json()["reply"]));
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-dollars 100");
    let cached = json!({"cached_tokens": 400});
    let claude = json!({
        "input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 600, "cache_creation": {"ephemeral_1h_input_tokens": 200},
    });
    let gemini =
        json!({"promptTokenCount": 1000, "candidatesTokenCount": 40, "thoughtsTokenCount": 60});
    for (route, model, reply) in [
        (
            Gateway::CHAT,
            "gpt-4o",
            json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": cached}}),
        ),
        (
            "POST /openai/v1/responses",
            "gpt-4.1",
            json!({"usage": {"input_tokens": 1000, "output_tokens": 100, "input_tokens_details": cached}}),
        ),
        (
            "POST /openai/v1/embeddings",
            "text-embedding-3-small",
            json!({"usage": {"prompt_tokens": 1000, "total_tokens": 1000}}),
        ),
        ("POST /anthropic/v1/messages", "claude-sonnet-4-5", json!({"usage": claude})),
        (
            "POST /gemini/v1beta/models/gemini-2.5-flash:generateContent",
            "",
            json!({"usageMetadata": gemini}),
        ),
    ] {
        assert_eq!(gateway.call(route, &json!({"model": model, "reply": reply})).status(), 200);
    }
    let keys = [
        "group",
        "input_tokens",
        "cached_tokens",
        "cache_write_tokens",
        "output_tokens",
        "dollars",
    ];
    let rows = tendle.json("usage a --by model")["rows"].take();
    let rows: Vec<_> =
        rows.as_array().unwrap().iter().map(|row| json!(keys.map(|key| &row[key]))).collect();
    let expected = json!([
        ["claude-sonnet-4-5", 1700, 1000, 600, 10, 300 + 300 + 1500 + 1200 + 150],
        ["gemini-2.5-flash", 1000, 0, 0, 100, 300 + 250],
        ["gpt-4.1", 1000, 400, 0, 100, 1200 + 200 + 800],
        ["gpt-4o", 1000, 400, 0, 100, 1500 + 500 + 1000],
        ["text-embedding-3-small", 1000, 0, 0, 0, 20],
    ]);
    assert_eq!(json!(rows), expected);
    assert_eq!(tendle.json("usage --by day")["rows"][0]["dollars"], 9220);
}

#[test]
fn a_long_cache_a_region_and_cached_audio_have_their_own_prices() {
    let provider = Provider::start(|request, wire| wire.json(&request.json()["reply"]));
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "");
    let spent = || tendle.usage("a")["cumulative_dollars"].as_u64().unwrap_or(0);
    let cost = |route, body| {
        let before = spent();
        assert_eq!(gateway.call(route, &body).status(), 200);
        spent() - before
    };

    // Against the same tokens as plain input, since list prices change by date.
    let written = |details| {
        let usage =
            json!({"input_tokens": 10_000, "output_tokens": 0, "input_tokens_details": details});
        cost(
            "POST /openai/v1/responses",
            json!({"model": "gpt-5.6-sol", "reply": {"usage": usage}}),
        )
    };
    let long = json!({"cache_write_tokens": 10_000, "cache_write_tokens_details": {"ttl_12h_tokens": 4000}});
    assert_eq!(written(long) * 1000, written(json!({})) * (6 * 125 + 4 * 250));

    let claude = |asked: &str, served: &str| {
        let usage = json!({"input_tokens": 1000, "output_tokens": 1000, "inference_geo": served, "server_tool_use": {"web_search_requests": 1}});
        let body =
            json!({"model": "claude-opus-4-6", "inference_geo": asked, "reply": {"usage": usage}});
        cost("POST /anthropic/v1/messages", body)
    };
    let regions = [claude("global", "global"), claude("us", ""), claude("", "us")];
    assert_eq!(regions, [30_000 + 10_000, 33_000 + 10_000, 33_000 + 10_000]);

    let audio = json!([{"modality": "AUDIO", "tokenCount": 1000}]);
    let usage = json!({"promptTokenCount": 2000, "cachedContentTokenCount": 1000, "promptTokensDetails": audio, "cacheTokensDetails": audio});
    let route = "POST /gemini/v1beta/models/gemini-2.5-flash-lite:generateContent";
    assert_eq!(cost(route, json!({"reply": {"usageMetadata": usage}})), 100 + 30);
}

#[test]
fn openrouter_serves_the_openai_base_url_and_its_own_bill_counts() {
    let provider = Provider::start(|_, wire| {
        wire.json(
            &json!({"usage": {"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.000_321}}),
        );
    });
    let tendle = Tendle::new();
    tendle.add_key("router", "openrouter", &format!("{}/api/v1", provider.url), SECRET);
    tendle.session("a", "--budget-dollars 1").chat(json!({"model": "openai/gpt-4o"}));
    assert_eq!(provider.last().first_line, "POST /api/v1/chat/completions HTTP/1.1");
    assert_eq!(tendle.usage("a")["cumulative_dollars"], 321);
}

#[test]
fn bytes_are_passed_on_as_they_arrive() {
    let latch = Latch::default();
    let held = latch.clone();
    let provider = Provider::start(move |_, wire| {
        wire.begin_stream();
        wire.words("first");
        held.pass();
        wire.event(usage(11, 22));
        wire.end_stream();
    });
    let tendle = Tendle::with_keys(&provider);
    let mut stream = tendle.session("a", "").begin(json!({"stream": true}));
    let mut early = Vec::new();
    while !text(&early).contains("first") {
        (&mut stream).take(1).read_to_end(&mut early).unwrap();
    }
    latch.open();
    let reply = Message::read(early.chain(stream));

    assert_eq!(provider.last().json()["stream_options"], json!({"include_usage": true}));
    assert!(
        reply.is_whole && reply.text().ends_with("[DONE]\n\n") && !reply.text().contains("usage"),
        "{reply:?}"
    );
    assert_eq!(tendle.counts("a"), [11, 22, 1, 0]);
}

#[test]
fn a_stream_sent_byte_by_byte_arrives_whole() {
    let sent = format!(
        "data: {{\"choices\":[{{\"delta\":{{\"content\":\"é日\"}}}}]}}\r\n\r\ndata: {}\r\n\r\ndata: [DONE]\r\n\r\n",
        usage(5, 6)
    );
    let script = sent.clone();
    let provider = Provider::start(move |_, wire| {
        wire.begin_stream();
        script.as_bytes().chunks(1).chain([&[][..]]).for_each(|byte| wire.chunk(byte));
    });
    let tendle = Tendle::with_keys(&provider);
    let reply = tendle
        .session("a", "")
        .chat(json!({"stream": true, "stream_options": {"include_usage": true}}));
    assert_eq!((reply.text(), tendle.counts("a")), (sent, [5, 6, 1, 0]));
}

fn compress(encoding: &str, bytes: &[u8]) -> Vec<u8> {
    if encoding == "zstd" {
        return zstd::encode_all(bytes, 1).unwrap();
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Unpacks to 65 MiB of blanks.
fn bomb(encoding: &str) -> Vec<u8> {
    compress(encoding, &[b' '; 1 << 20]).repeat(65)
}

#[test]
fn compressed_bodies_are_metered_within_a_bound() {
    let provider = Provider::start(|request, wire| {
        let encoding = &request.headers["x-answer-in"];
        let is_bomb = request.headers.contains_key("x-bomb");
        let body = if is_bomb {
            bomb(encoding)
        } else {
            compress(encoding, usage(100, 1).to_string().as_bytes())
        };
        wire.reply(200, &format!("content-encoding: {encoding}\r\n"), &body);
    });
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-dollars 100");
    for encoding in ["gzip", "zstd"] {
        let headers = format!("content-encoding: {encoding}\r\nx-answer-in: {encoding}\r\n");
        let call =
            |headers: &str, body: &[u8]| Message::read(gateway.open(Gateway::CHAT, headers, body));
        let body = compress(encoding, chat(json!({"max_tokens": 5})).to_string().as_bytes());
        assert_eq!(call(&headers, &body).json(), usage(100, 1));
        assert_eq!(provider.last().body, body);

        call(&headers, &bomb(encoding)).refusal(413, "request_too_large");
        call(&headers, b"not compressed").refusal(400, "bad_request");
        let reply = call(&format!("{headers}x-bomb: 1\r\n"), &body);
        assert!(reply.status() == 502 || !reply.is_whole, "{}", reply.first_line);
    }
    assert_eq!(tendle.counts("a")[2..], [4, 2]);
}

#[test]
fn a_bad_request_is_refused_and_costs_nothing() {
    let provider = Provider::fixed(1, 1);
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "");
    let unclosed = format!(r#"{{"model":"gpt-4o","x":{}"#, "[".repeat(1_000_000));
    for body in [
        "",
        "nonsense",
        "[]",
        r#"{"model":5}"#,
        r#"{"max_tokens":1,"max_tokens":9}"#,
        r#"{"n":"many"}"#,
        &unclosed,
    ] {
        Message::read(gateway.open(Gateway::CHAT, "", body.as_bytes())).refusal(400, "bad_request");
    }
    let said = Message::read(gateway.open(Gateway::CHAT, "", &vec![b' '; (64 << 20) + 1]))
        .refusal(413, "request_too_large");
    assert!(said.contains("64 MiB"), "{said}");
    assert_eq!((provider.count(), tendle.counts("a")), (0, [0; 4]));

    let mut largest = chat(json!({})).to_string().into_bytes();
    largest.resize(64 << 20, b' ');
    assert_eq!(Message::read(gateway.open(Gateway::CHAT, "", &largest)).status(), 200);
}

#[test]
fn under_a_budget_only_metered_and_free_routes_pass() {
    let provider = Provider::start(|_, wire| wire.json(&json!({"input_tokens": 5})));
    let tendle = Tendle::with_keys(&provider);
    let (limited, unlimited) =
        (tendle.session("limited", "--budget-tokens 9000"), tendle.session("unlimited", ""));
    for route in [
        "GET /openai/v1/models",
        "POST /anthropic/v1/messages/count_tokens",
        "POST /gemini/v1beta/models/m:countTokens",
    ] {
        assert_eq!(limited.call(route, &json!({})).status(), 200);
    }
    let images = "POST /openai/v1/images/generations";
    limited.call(images, &json!({})).refusal(402, "route_refused");
    limited
        .call("POST /openai/v1/responses", &json!({"model": "gpt-4o", "background": true}))
        .refusal(400, "route_refused");
    Message::read(limited.open("GET /openai/v1/responses", "upgrade: websocket\r\n", b""))
        .refusal(426, "unsupported");
    assert_eq!((provider.count(), tendle.counts("limited")), (3, [0; 4]));

    assert_eq!(unlimited.call(images, &json!({})).status(), 200);
    let usage = tendle.usage("unlimited");
    assert_eq!((&usage["unpriced_calls"], usage.get("cumulative_dollars")), (&json!(1), None));
}

#[test]
fn https_is_used_only_with_a_trusted_certificate() {
    let serve = || {
        let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = certified.signing_key.serialize_der().try_into().unwrap();
        let config = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config =
            Arc::new(config.with_single_cert(vec![certified.cert.der().clone()], key).unwrap());
        let accept = move || rustls::ServerConnection::new(config.clone()).unwrap();
        let provider = Provider::behind(
            "https",
            move |stream| Box::new(rustls::StreamOwned::new(accept(), stream)),
            |_, wire| wire.json(&usage(7, 8)),
        );
        (provider, certified.cert.pem())
    };
    let ((trusted, root), (impostor, _), mut tendle) = (serve(), serve(), Tendle::new());
    std::fs::write(tendle.path("roots.pem"), root).unwrap();
    tendle.variables.push(("SSL_CERT_FILE", tendle.path("roots.pem").into()));
    tendle.add_key("trusted", "openai", &trusted.url, SECRET);
    tendle.add_key("impostor", "openai", &impostor.url, SECRET);

    assert_eq!(tendle.session("a", "--key trusted").chat(json!({})).json(), usage(7, 8));
    let said =
        tendle.session("b", "--key impostor").chat(json!({})).refusal(502, "upstream_failed");
    assert!(said.contains("certificate"), "{said}");
    assert_eq!(
        (impostor.count(), tendle.counts("a"), tendle.counts("b")),
        (0, [7, 8, 1, 0], [0; 4])
    );
}

#[test]
fn a_gateway_serves_only_its_own_session_and_user() {
    let provider = Provider::fixed(1, 1);
    let tendle = Tendle::with_keys(&provider);
    let (ours, other) = (tendle.session("a", ""), tendle.session("b", ""));
    let guesser = Gateway { address: ours.address.clone(), token: other.token };
    guesser.chat(json!({})).refusal(403, "not_permitted");
    let mut bare = TcpStream::connect(&ours.address).unwrap();
    bare.write_all(b"GET /v1/models HTTP/1.1\r\nhost: x\r\n\r\n").unwrap();
    Message::read(bare).refusal(403, "not_permitted");

    if rustix::process::geteuid().is_root() {
        let request = text(&ours.request(Gateway::CHAT, "connection: close\r\n", b"{}"));
        let script = format!(
            "exec 3<>/dev/tcp/{}; printf %s \"$0\" >&3; cat <&3",
            ours.address.replace(':', "/")
        );
        let stranger = Command::new("bash")
            .args(["-c", &script, &request])
            .uid(65534)
            .current_dir("/")
            .output();
        Message::read(&stranger.unwrap().stdout[..]).refusal(403, "not_permitted");
    } else {
        // Written past the capture of test output, so that it is seen.
        std::io::stderr()
            .write_all(b"NOT CHECKED: another user with the token; only root can be one\n")
            .unwrap();
    }
    assert_eq!(provider.count(), 0);
}
