//! Spend stays within its limits, and uses them.

use std::{thread, time::Duration};

use serde_json::{Value, json};

use crate::support::*;

const BLOCK: &str = "--set budget.breach_action=block";

fn limit_of(request: &Value) -> Option<u64> {
    let fields = [
        "/max_tokens",
        "/max_completion_tokens",
        "/max_output_tokens",
        "/generationConfig/maxOutputTokens",
    ];
    fields.iter().find_map(|field| request.pointer(field)?.as_u64())
}

/// Slowly writes as much as it is allowed to, up to `most`.
fn talkative(most: u64) -> Provider {
    Provider::start(move |request, wire| {
        thread::sleep(Duration::from_millis(30));
        wire.json(&usage(
            request.body.len() as u64 / 4,
            limit_of(&request.json()).unwrap_or(most).min(most),
        ));
    })
}

fn tokens(tendle: &Tendle, name: &str) -> u64 {
    tendle.counts(name)[..2].iter().sum()
}

#[test]
fn sixty_four_calls_at_once_stay_within_a_budget_for_three() {
    let provider = talkative(u64::MAX);
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", &format!("--budget-tokens 6200 {BLOCK}"));
    let calls: Vec<_> = (0..64).map(|_| gateway.begin(json!({"max_tokens": 2000}))).collect();
    let served = calls.into_iter().map(Message::read).filter(|reply| reply.status() == 200).count();
    assert_eq!((served, provider.count()), (3, 3));
    assert!((6000..=6200).contains(&tokens(&tendle, "a")));
}

#[test]
fn calls_run_in_parallel_while_their_worst_case_fits() {
    let latch = Latch::default();
    let held = latch.clone();
    let provider = Provider::start(move |_, wire| (held.pass(), wire.json(&usage(10, 10))).1);
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-tokens 100000");
    let calls: Vec<_> = (0..12).map(|_| gateway.begin(json!({"max_tokens": 10_000}))).collect();
    until(|| provider.count() == 8);
    assert_eq!(tendle.json("usage a")["usage"]["open_calls"], 8);
    latch.open();
    assert!(calls.into_iter().all(|call| Message::read(call).status() == 200));
    assert!(provider.requests().iter().all(|request| request.json()["max_tokens"] == 10_000));
}

#[test]
fn calls_that_ask_for_more_than_the_budget_are_served_with_a_lower_limit() {
    let provider = talkative(100);
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-dollars 1");
    let calls = [json!({"max_tokens": 128_000}), json!({"max_tokens": 128_000}), json!({})]
        .map(|extra| gateway.begin(extra));
    assert_eq!(calls.map(|call| Message::read(call).status()), [200; 3]);
    for request in provider.requests() {
        assert!(
            (99_000..100_000).contains(&limit_of(&request.json()).unwrap()),
            "{}",
            request.text()
        );
    }
}

#[test]
fn each_api_gets_the_limit_in_its_own_field() {
    let provider = Provider::start(|_, wire| wire.reply(500, "", b""));
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-tokens 5000");
    let thinking = json!({"model": "m", "max_tokens": 32_000, "thinking": {"type": "enabled", "budget_tokens": 31_999}});
    let gemini = "POST /gemini/v1beta/models/m:generateContent";
    for (route, body, field, range) in [
        (Gateway::CHAT, json!({"model": "gpt-5"}), "/max_completion_tokens", 4900..5000),
        (
            Gateway::CHAT,
            json!({"model": "gpt-oss-20b", "max_completion_tokens": 9999}),
            "/max_tokens",
            4900..5000,
        ),
        (
            Gateway::CHAT,
            json!({"model": "local", "n_predict": -1, "max_tokens": 9}),
            "/n_predict",
            4900..5000,
        ),
        (
            Gateway::CHAT,
            json!({"model": "gpt-4o", "n": 2, "max_tokens": 4000}),
            "/max_tokens",
            2400..2500,
        ),
        ("POST /openai/v1/responses", json!({"model": "gpt-5"}), "/max_output_tokens", 4900..5000),
        ("POST /anthropic/v1/messages", thinking.clone(), "/max_tokens", 4900..5000),
        ("POST /anthropic/v1/messages", thinking, "/thinking/budget_tokens", 2400..2500),
        (
            gemini,
            json!({"generationConfig": {"topK": 3}}),
            "/generationConfig/maxOutputTokens",
            4900..5000,
        ),
        (
            gemini,
            json!({"generation_config": {"max_output_tokens": 9999}}),
            "/generation_config/max_output_tokens",
            4900..5000,
        ),
    ] {
        gateway.call(route, &body);
        let sent = provider.last().json();
        assert!(
            sent.pointer(field).and_then(Value::as_u64).is_some_and(|limit| range.contains(&limit)),
            "{field} in {sent}"
        );
    }
}

#[test]
fn a_limit_of_ours_that_the_model_cannot_take_is_lowered_until_it_can() {
    let provider = Provider::start(|request, wire| match limit_of(&request.json()) {
        Some(16_385..) => {
            wire.reply(400, "", br#"{"error":{"message":"max_tokens is too large"}}"#)
        }
        _ => wire.json(&usage(10, 10)),
    });
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "--budget-dollars 0.5");
    assert_eq!([gateway.chat(json!({})).status(), gateway.chat(json!({})).status()], [200, 200]);
    let limits: Vec<_> =
        provider.requests().iter().map(|request| limit_of(&request.json()).unwrap()).collect();
    assert_eq!(limits[1..], [32_000, 16_384, 16_384]);
    assert_eq!(
        gateway.chat(json!({"max_tokens": 20_000})).status(),
        400,
        "the client's own limit is its own mistake"
    );
    assert_eq!(tendle.counts("a"), [20, 20, 2, 0]);
}

#[test]
fn a_shared_pool_is_used_almost_fully_and_never_passed() {
    let provider = talkative(700);
    let tendle = Tendle::with_keys(&provider);
    tendle.ok("budget set night --dollars 0.2");
    let gateways =
        ["a", "b", "c"].map(|name| tendle.session(name, &format!("--pool night {BLOCK}")));
    thread::scope(|scope| {
        for gateway in gateways.iter().cycle().take(9) {
            scope.spawn(|| while gateway.chat(json!({"max_tokens": 2000})).status() == 200 {});
        }
    });
    let pool = tendle.json("budget list")["budgets"][0].take();
    assert!((197_000..=200_000).contains(&pool["spent"].as_u64().unwrap()), "{pool}");
    assert_eq!(tendle.json("usage")["totals"]["total_dollars"], pool["spent"]);
    assert_eq!(tendle.events("budget.warning").len(), 1);
    assert_eq!(tendle.session("outside", "").chat(json!({})).status(), 200);
}

#[test]
fn a_reply_that_the_budget_cut_short_is_reported() {
    let provider = talkative(u64::MAX);
    let tendle = Tendle::with_keys(&provider);
    tendle.session("a", "--budget-tokens 1000").chat(json!({}));
    assert_eq!(tendle.events("call.truncated").len(), 1);
    until(|| tendle.ok("logs a").contains("cut short"));
}

#[test]
fn a_model_without_a_price_is_refused_under_a_dollar_budget_until_it_has_one() {
    let provider = Provider::fixed(1000, 100);
    let tendle = Tendle::with_keys(&provider);
    let (gateway, misspelt) =
        (tendle.session("a", "--budget-dollars 1"), || json!({"model": "gtp-4o"}));
    let said = gateway.chat(misspelt()).refusal(402, "model_unpriced");
    assert!(
        said.contains("gtp-4o") && said.contains("cost.rate.input") && provider.count() == 0,
        "{said}"
    );

    tendle.ok("config set a cost.rate.input 2");
    tendle.ok("config set a cost.rate.output 30");
    gateway.chat(misspelt());
    tendle.ok("config set a cost.rate.output 0");
    gateway.chat(json!({}));
    assert_eq!(tendle.usage("a")["cumulative_dollars"], 5000 + 2000, "history keeps its price");

    tendle.session("b", "--budget-tokens 9000").chat(misspelt());
    let totals = tendle.json("list")["totals"].take();
    assert_eq!(
        [&totals["total_dollars"], &totals["dollars_partial"], &totals["unpriced_count"]],
        [&json!(7000), &json!(true), &json!(1)]
    );
}

#[test]
fn spend_outlives_its_session_and_a_spent_pool_starts_nothing() {
    let provider = Provider::fixed(900, 100);
    let tendle = Tendle::with_keys(&provider);
    tendle.ok("budget set all --tokens 1000 --per day");
    tendle.session("a", "").chat(json!({}));
    tendle.ok("remove a --force --delete");
    tendle.ok("daemon stop");

    assert_eq!(tendle.json("usage --by session")["rows"][0]["group"], "a (removed)");
    let said = tendle.fails("run -- touch ran", 7, "budget_spent");
    assert!(
        said.contains("tendle budget raise all --tokens 1000 --per day")
            && !tendle.path("ran").exists(),
        "{said}"
    );
    tendle.ok("budget unset all");
    tendle.ok("run -- true");
}

#[test]
fn raise_adds_to_the_limit_with_the_least_left() {
    let tendle = Tendle::new();
    tendle.session("a", "--budget-dollars 5 --set budget.dollars.per_day=1");
    tendle.ok("budget raise a --dollars 0.5");
    tendle.ok("budget raise a --dollars 2 --per total");
    let budget = tendle.show("a")["budget"].take();
    assert_eq!(
        [&budget["per_day_cost_cap"], &budget["cumulative_cost_cap"]],
        [1_500_000, 7_000_000]
    );

    tendle.fails("budget raise a --tokens 5", 4, "wrong_state");
    tendle.fails("budget raise nobody --tokens 5", 3, "not_found");
    tendle.fails("budget raise a --dollars -1", 1, "invalid_value");
    tendle.fails("budget set a --dollars 1", 2, "duplicate_name");
    tendle.fails("run --pool misspelt -- true", 3, "not_found");
}
