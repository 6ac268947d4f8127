//! What happens to a call that does not fit.

use std::net::TcpStream;

use serde_json::json;

use crate::support::*;

/// A session that has spent 900 of 1,000 tokens, so that its next call does not fit.
fn nearly_spent(flags: &str) -> (Provider, Tendle, Gateway) {
    let provider = Provider::fixed(400, 500);
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", &format!("--budget-tokens 1000 {flags}"));
    assert_eq!(gateway.chat(json!({})).status(), 200);
    (provider, tendle, gateway)
}

fn hold(tendle: &Tendle, gateway: &Gateway) -> TcpStream {
    let held = gateway.begin(json!({}));
    tendle.ok("wait a --state paused --timeout 30");
    held
}

#[test]
fn pause_holds_the_call_and_freezes_the_program_until_raise_and_resume() {
    let (provider, tendle, gateway) = nearly_spent("");
    let held = hold(&tendle, &gateway);
    until(|| is_frozen(tendle.pid("a")));
    assert_eq!((provider.count(), tendle.counts("a")), (1, [400, 500, 1, 0]));

    let said = tendle.fails("resume a", 7, "budget_spent");
    assert!(
        said.contains("`tendle budget raise a --tokens 1000`, then `tendle resume a`"),
        "{said}"
    );
    let raised = tendle.json("budget raise a --tokens 10 --resume");
    assert_eq!(raised["still_paused"][0]["cause"]["code"], "budget_spent");
    tendle.ok("budget raise a --tokens 5000");
    assert_eq!((provider.count(), &tendle.show("a")["state"]), (1, &json!("paused")));

    tendle.ok("resume a");
    assert_eq!(Message::read(held).status(), 200);
    assert!(!is_frozen(tendle.pid("a")));
    assert_eq!(tendle.counts("a"), [800, 1000, 2, 0], "spend never falls");
    assert_eq!(
        [tendle.events("budget.warning").len(), tendle.events("budget.breach").len()],
        [1, 1]
    );
    tendle.fails("resume a", 4, "wrong_state");
}

#[test]
fn resume_needs_room_in_every_limit() {
    let (_provider, tendle, gateway) = nearly_spent("--budget-dollars 0.007");
    let _held = hold(&tendle, &gateway);
    let said = tendle.ok("budget raise a --dollars 1 --resume");
    assert!(said.contains("a cannot go on") && said.contains("--tokens"), "{said}");
    assert_eq!(tendle.show("a")["state"], "paused");
}

#[test]
fn a_held_call_whose_client_has_gone_is_never_sent() {
    let (provider, tendle, gateway) = nearly_spent("");
    let (early, late) = (hold(&tendle, &gateway), gateway.begin(json!({})));
    drop(early);
    tendle.ok("budget raise a --tokens 50000 --resume");
    // A frozen client notices that its time is up only once it runs again.
    drop(late);
    assert_eq!(gateway.chat(json!({"user": "retry"})).status(), 200);
    assert_eq!((provider.count(), &provider.last().json()["user"]), (2, &json!("retry")));
}

#[test]
fn a_held_call_is_not_sent_when_its_session_is_stopped() {
    let (provider, tendle, gateway) = nearly_spent("");
    let held = hold(&tendle, &gateway);
    tendle.ok("budget raise a --tokens 50000");
    tendle.ok("stop a");
    assert_ne!(Message::read(held).status(), 200);
    assert_eq!((provider.count(), &tendle.show("a")["exit_code"]), (1, &json!(143)));
}

#[test]
fn a_pause_outlives_the_daemon() {
    let (_provider, tendle, gateway) = nearly_spent("");
    let _held = hold(&tendle, &gateway);
    tendle.kill_daemon();
    assert!(is_frozen(tendle.pid("a")));
    tendle.fails("resume a", 7, "budget_spent");
    tendle.ok("budget raise a --tokens 5000 --resume");
    assert_eq!(gateway.chat(json!({})).status(), 200);
}

#[test]
fn block_refuses_with_a_status_that_each_client_does_not_retry() {
    let (provider, tendle, gateway) = nearly_spent("--set budget.breach_action=block");
    for (route, status, field, value) in [
        (Gateway::CHAT, 402, "code", json!("insufficient_quota")),
        ("POST /openai/v1/responses", 429, "code", json!("insufficient_quota")),
        ("POST /anthropic/v1/messages", 402, "type", json!("billing_error")),
        ("POST /gemini/v1beta/models/m:generateContent", 402, "code", json!(402)),
    ] {
        let reply = gateway.call(route, &chat(json!({})));
        assert!(reply.refusal(status, "budget_spent").contains("tendle budget raise a"));
        assert_eq!(
            (&reply.json()["error"][field], &reply.headers["x-should-retry"][..]),
            (&value, "false")
        );
    }
    assert_eq!((provider.count(), &tendle.show("a")["state"]), (1, &json!("running")));
}

#[test]
fn stop_ends_the_program() {
    let (provider, tendle, gateway) = nearly_spent("--set budget.breach_action=stop");
    let pid = tendle.pid("a");
    assert_ne!(gateway.chat(json!({})).status(), 200);
    tendle.fails("wait a", 7, "budget_spent");
    assert_eq!(
        (provider.count(), is_alive(pid), &tendle.show("a")["state"]),
        (1, false, &json!("stopped"))
    );
}

#[test]
fn warn_only_records_and_does_not_lift_a_pool() {
    let (provider, tendle, gateway) = nearly_spent("--set budget.breach_action=warn");
    assert_eq!(gateway.chat(json!({})).status(), 200);
    assert_eq!(provider.last().json(), chat(json!({})));
    assert_eq!(tendle.events("budget.breach")[0]["data"]["action"], "warn");

    tendle.ok("budget set all --tokens 1800");
    let held = hold(&tendle, &gateway);
    assert_eq!(tendle.json("budget raise all --tokens 5000 --resume")["resumed"], json!(["a"]));
    assert_eq!(Message::read(held).status(), 200);
}
