//! Adapters that are metered at the gateway.

use serde_json::json;

use crate::support::*;

fn observed(tendle: &Tendle, flags: &str) {
    let script = format!("echo $LLM_URL; {}; exec sleep 600", usage_line("0", 5000, 0));
    let text = manifest(&script, "[config.\"metering.base_url\"]\nenv = \"LLM_URL\"");
    tendle.register("a", &text.replace("self-reported", "engine-observed"), flags);
}

fn call(tendle: &Tendle, path: &str) -> Message {
    let url = tendle.printed("a", 2).remove(0);
    let route = format!("POST /{}{path}", url.rsplit('/').next().unwrap());
    Message::read(Gateway::at(&url).open(
        &route,
        "authorization: Bearer its-own\r\n",
        chat(json!({})).to_string().as_bytes(),
    ))
}

#[test]
fn calls_go_to_the_upstream_with_the_agents_own_key_until_one_is_bound() {
    let (upstream, keyed) = (Provider::fixed(100, 10), Provider::fixed(1, 1));
    let tendle = Tendle::with_keys(&keyed);
    observed(&tendle, "");
    assert!(tendle.fails("start a", 1, "start_failed").contains("metering.upstream_base_url"));
    tendle.ok(&format!("config set a metering.upstream_base_url {}/base/", upstream.url));
    tendle.ok("start a");
    assert!(
        tendle.usage("a")["explanation"].as_str().unwrap().contains("never contacted the gateway")
    );

    call(&tendle, "/v1/chat/completions?x=1");
    let sent = upstream.last();
    assert_eq!(
        [&sent.first_line, &sent.headers["authorization"]],
        ["POST /base/v1/chat/completions?x=1 HTTP/1.1", "Bearer its-own"]
    );
    assert_eq!(tendle.counts("a"), [100, 10, 1, 0], "its usage lines do not count as well");

    tendle.ok("key bind a openai");
    call(&tendle, "/v1/chat/completions");
    let sent = keyed.last();
    assert_eq!(
        [&sent.first_line, &sent.headers["authorization"]],
        ["POST /v1/chat/completions HTTP/1.1", &format!("Bearer {SECRET}")]
    );
    assert_eq!(upstream.count(), 1);
}

#[test]
fn a_budget_holds_an_observed_adapter() {
    let (upstream, tendle) = (Provider::fixed(400, 500), Tendle::new());
    let budget = "--set budget.tokens.cumulative=1000 --set budget.breach_action=block";
    observed(&tendle, &format!("{budget} --set metering.upstream_base_url={}/v1", upstream.url));
    tendle.ok("start a");
    assert_eq!(call(&tendle, "/chat/completions").status(), 200);
    call(&tendle, "/chat/completions").refusal(402, "budget_spent");
    call(&tendle, "/images/generations").refusal(402, "route_refused");
    assert!(tendle.ok("status").contains("its last model call failed"));
}
