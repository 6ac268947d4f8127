//! Telling a person of what needs them, through a command or a webhook on loopback.

mod delivery;

use serde_json::{Value, json};

use crate::support::*;

const PATH: &str = "/hooks/made-up-T0KEN";

fn accepting() -> Provider {
    Provider::start(|_, wire| wire.reply(200, "", b"ok"))
}

/// Leaves its first request unanswered until the latch opens.
fn slow_at_first() -> (Provider, Latch) {
    let (latch, first) = (Latch::default(), std::sync::Once::new());
    let held = latch.clone();
    let hook = Provider::start(move |_, wire| {
        let mut is_first = false;
        first.call_once(|| is_first = true);
        is_first.then(|| held.pass());
        wire.reply(200, "", b"ok");
    });
    (hook, latch)
}

fn notifying(hook: &Provider, flags: &str) -> Tendle {
    let tendle = Tendle::new();
    tendle.ok(&format!("notify set --url {}{PATH} {flags}", hook.url));
    tendle
}

fn fail(tendle: &Tendle, name: &str) {
    assert_eq!(tendle.code(&format!("run --name {name} -- exit 3")), 3);
}

/// All that the hook has been sent, without repeats. Delivery is in order, so a last
/// failure shows that nothing else is on its way.
fn received(tendle: &Tendle, hook: &Provider) -> Vec<Value> {
    fail(tendle, "last");
    until(|| hook.count() > 0 && hook.last().json()["session"] == "last");
    let mut all: Vec<_> = hook.requests().iter().map(Message::json).collect();
    all.retain(|each| each["session"] != "last");
    all.dedup();
    all
}

fn column<'a>(notifications: &'a [Value], key: &str) -> Vec<&'a str> {
    notifications.iter().map(|each| each[key].as_str().unwrap()).collect()
}

#[test]
fn only_what_happens_between_set_and_unset_is_sent() {
    let (hook, tendle) = (accepting(), Tendle::new());
    let set = format!("notify set --url {}{PATH}", hook.url);
    fail(&tendle, "before");
    tendle.ok(&set);
    fail(&tendle, "during");
    until(|| hook.count() == 1);
    assert_eq!(tendle.json("notify unset")["notify"], Value::Null);
    fail(&tendle, "after");
    tendle.ok(&set);
    let sent = received(&tendle, &hook);
    assert_eq!(
        (column(&sent, "session"), column(&sent, "kind")),
        (vec!["during"], vec!["session.failed"])
    );
    assert_eq!(sent[0]["hint"], "see `tendle logs during --tail 20`");
    assert_eq!(hook.last().first_line, format!("POST {PATH} HTTP/1.1"));
}

#[test]
fn an_agent_that_asks_finishes_or_fails_is_told_of_but_not_a_persons_hold() {
    let hook = accepting();
    let tendle = notifying(&hook, "--when-done");
    let agent = tendle.agent("a", "");
    agent.tell("run true");
    agent.tell("say all is well");
    let id = agent.request();
    until(|| hook.count() == 1);
    tendle.ok(&format!("approve {id}"));
    until(|| hook.count() == 2);
    agent.tell("fail");
    until(|| hook.count() == 3);
    tendle.ok("queue hold a --finding later");
    let sent = received(&tendle, &hook);
    assert_eq!(column(&sent, "kind"), ["approval.requested", "instruction.ended", "queue.held"]);
    assert!(column(&sent, "hint")[0].contains(&format!("`tendle approve {id}`")));
    assert_eq!(sent[1]["message"], "done: all is well");
    assert_eq!(sent[2]["hint"], "run `tendle queue show a`");
}

#[test]
fn a_request_that_has_been_decided_by_its_turn_is_not_sent() {
    let (hook, latch) = slow_at_first();
    let tendle = notifying(&hook, "");
    fail(&tendle, "first");
    until(|| hook.count() == 1);
    let agent = tendle.agent("a", "");
    agent.tell("run true");
    tendle.ok(&format!("approve {}", agent.request()));
    until(|| !tendle.events("instruction.ended").is_empty());
    latch.open();
    assert_eq!(column(&received(&tendle, &hook), "session"), ["first"]);
}

#[test]
fn a_budget_that_pauses_or_stops_a_session_is_told_once() {
    for (action, verb) in [("pause", "paused"), ("stop", "stopped")] {
        let hook = accepting();
        let tendle = notifying(&hook, "");
        let (flags, spend) = (
            format!("--budget-tokens 10 --set budget.breach_action={action}"),
            usage_line("1", 20, 20),
        );
        tendle.ok(&format!("run --detach --name a {flags} -- {spend}; exec sleep 600"));
        tendle.ok(&format!("wait a --state {verb} --timeout 30"));
        let sent = received(&tendle, &hook);
        assert_eq!(column(&sent, "kind"), ["budget.breach"]);
        assert!(column(&sent, "message")[0].starts_with(verb), "{sent:?}");
        assert!(column(&sent, "hint")[0].contains("tendle budget raise a"), "{sent:?}");
    }
}

#[test]
fn a_budget_that_parks_a_sandbox_is_told_once() {
    let (hook, tendle) = (accepting(), Tendle::saving());
    tendle.ok(&format!("notify set --url {}", hook.url));
    let spend = usage_line("1", 20, 20);
    tendle.ok(&format!("run --detach --name a --budget-tokens 10 -- {spend}; exec sleep 600"));
    tendle.ok("wait a --state parked --timeout 30");
    assert_eq!(column(&received(&tendle, &hook), "kind"), ["budget.breach"]);
}

#[test]
fn a_flood_ends_in_one_summary_that_counts_the_rest() {
    let (hook, latch) = slow_at_first();
    let tendle = notifying(&hook, "");
    (0..20).for_each(|n| fail(&tendle, &format!("s{n}")));
    until(|| tendle.events("session.failed").len() == 20);
    latch.open();
    until(|| hook.count() > 0 && hook.last().json()["kind"] == "summary");
    let mut sent: Vec<_> = hook.requests().iter().map(Message::json).collect();
    sent.dedup();
    assert!(sent.len() <= 14, "{sent:?}");
    assert_eq!(sent.iter().map(|each| each["count"].as_u64().unwrap()).sum::<u64>(), 20);
}

#[test]
fn agent_text_cannot_run_mention_link_or_drive_a_terminal() {
    let (hook, tendle) = (accepting(), Tendle::new());
    let mut set = tendle.command(&format!("notify set --when-done --url {}", hook.url));
    assert!(
        set.args(["--command", r#"echo "$TENDLE_MESSAGE" >said"#])
            .output()
            .unwrap()
            .status
            .success()
    );
    let agent = tendle.agent("a", "");
    agent.tell("say $(touch ran) \x1b[2J \u{9b}2J \\033[2J <!channel> & @here https://a.example");
    until(|| hook.count() == 1 && tendle.read("said").ends_with('\n'));
    let (said, sent) = (tendle.read("said"), hook.last().json());
    assert!(said.contains("$(touch ran)") && !tendle.path("ran").exists());
    let text = sent["text"].as_str().unwrap();
    for shown in [said.trim(), text, sent["message"].as_str().unwrap()] {
        assert!(!shown.contains(char::is_control), "{shown:?}");
    }
    assert!(text.contains("&lt;!channel&gt; &amp;"), "{text}");
    assert!(["@here", "://", "a.example"].iter().all(|live| !text.contains(live)), "{text}");
    assert_eq!(sent["unfurl_links"], json!(false));
}
