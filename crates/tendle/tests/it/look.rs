//! The documents and text that commands print.

use std::{
    fs,
    io::{BufRead, BufReader},
};

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_has(document: &Value, keys: &str) {
    keys.split_whitespace()
        .for_each(|key| assert!(document.get(key).is_some(), "{key} in {document}"));
}

#[test]
fn documents_have_the_keys_that_scripts_rely_on() {
    let tendle = Tendle::new();
    let limits = "--budget-tokens 900 --budget-dollars 1 --set budget.tokens.per_run=800 --set budget.dollars.per_run=2";
    tendle.ok(&format!("run --name a {limits} --set model=gpt-4o -- {}", usage_line("0", 100, 10)));
    tendle.ok("run --name b -- true");

    let list = tendle.json("agent list");
    assert_eq!((&list["schema_version"], &list["instances"][0]), (&json!(2), &tendle.show("a")));
    assert_has(
        &list["totals"],
        "total_input_tokens total_output_tokens total_cached_tokens total_dollars dollars_partial unpriced_count estimate_label",
    );
    let (limited, plain) = (&list["instances"][0], &list["instances"][1]);
    assert_has(
        plain,
        "name kind state restart_count restart_policy budget usage metering_source agent_home isolation",
    );
    assert_has(
        &limited["usage"],
        "cumulative_cached_tokens current_run_input_tokens current_run_output_tokens current_run_cached_tokens current_run_dollars",
    );
    assert_eq!((&plain["budget"], plain["usage"].get("cumulative_dollars")), (&Value::Null, None));
    let budget = json!({
        "per_run_limit": 800, "per_run_remaining": 690, "cumulative_limit": 900, "cumulative_remaining": 790,
        "per_run_cost_cap": 2_000_000, "per_run_dollars_remaining": 1_999_650,
        "cumulative_cost_cap": 1_000_000, "cumulative_dollars_remaining": 999_650,
        "estimate_label": "estimated", "breach_action": "pause",
    });
    assert_eq!(limited["budget"], budget);
    assert_eq!(
        tendle.json("usage a"),
        json!({"schema_version": 2, "instance": "a", "usage": limited["usage"]})
    );
    assert_eq!(tendle.json("usage"), json!({"schema_version": 2, "totals": list["totals"]}));
    assert_has(&tendle.json_lines("logs a")[0], "schema_version instance stream at text");
}

#[test]
fn a_bad_config_change_changes_nothing() {
    let tendle = Tendle::new();
    tendle.ok("run --name a --set agent.X=1 -- true");
    tendle.ok("config set a budget.breach_action stop");
    assert!(
        tendle
            .fails("config set a budget.breach_acton warn", 2, "unknown_config_key")
            .contains("'budget.breach_action'")
    );
    assert!(
        tendle
            .fails("config set a budget.breach_action halt", 1, "invalid_value")
            .contains("pause, stop, warn, block")
    );
    tendle.fails("config get a model", 2, "unset_config_key");
    tendle.ok("daemon stop");

    let entry = |key, value, unvalidated| json!({"key": key, "value": value, "source": "instance", "unvalidated": unvalidated});
    let entries = [entry("agent.X", "1", true), entry("budget.breach_action", "stop", false)];
    assert_eq!(tendle.json("config get a"), json!({"schema_version": 1, "entries": entries}));
    assert_eq!(tendle.ok("config get a budget.breach_action"), "stop\n");
    tendle.ok("config unset a budget.breach_action");
    assert_eq!(tendle.ok("config get a"), "agent.X  1\n");
}

#[test]
fn logs_are_lines_of_plain_text() {
    let tendle = Tendle::new();
    tendle.output(r"run --name a -- printf 'one\r\n\033[2Jtw'; sleep 0.1; echo err >&2; sleep 0.1; printf 'o\377\nlast'");
    let lines = tendle.json_lines("logs a").into_iter().filter(|line| line["stream"] != "engine");
    let lines: Vec<_> = lines.map(|line| json!([line["stream"], line["text"]])).collect();
    let expected = json!([
        ["agent-out", "one"],
        ["agent-err", "err"],
        ["agent-out", "\u{1b}[2Jtwo\u{fffd}"],
        ["agent-out", "last"]
    ]);
    assert_eq!(json!(lines), expected);
    assert!(
        tendle.ok("logs a").ends_with("\ntwo\u{fffd}\nlast\n[tendle] stopped with exit code 0\n")
    );
    assert_eq!(
        (tendle.ok("logs a --since 1h"), tendle.ok("logs a --since 2999-01-01T00:00:00Z")),
        (tendle.ok("logs a"), String::new())
    );
}

#[test]
fn tail_and_long_lines_work_across_segments() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name a -- yes 日本語 | head -n 300000 | tr -d '\\n'; echo; seq 200000");
    tendle.ok("wait a");
    assert_eq!(tendle.ok("logs a --tail 3"), "199999\n200000\n[tendle] stopped with exit code 0\n");
    assert_eq!(tendle.ok("logs a --tail 0"), "");
    let all = tendle.ok("logs a --tail 999999");
    assert_eq!((all.matches('語').count(), all.contains('\u{fffd}')), (300_000, false));
    assert!(all.lines().all(|line| line.len() < 66_000));
    assert!(tendle.ok("logs a --tail 200001").starts_with("1\n2\n"));
}

#[test]
fn followers_miss_and_repeat_nothing_when_the_daemon_dies() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name a -- echo early; until [ -e go ]; do sleep 0.02; done; echo late");
    let [mut logs, mut events] =
        ["logs a -f", "events -f --json"].map(|line| tendle.command(line).spawn().unwrap());
    let [mut log_lines, mut event_lines] = [&mut logs, &mut events]
        .map(|child| BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap));
    let mut seen: Vec<_> = log_lines.by_ref().take(3).collect();
    assert!(event_lines.next().unwrap().contains("session.started"));

    tendle.kill_daemon();
    fs::write(tendle.path("go"), "").unwrap();
    seen.extend(log_lines);
    assert_eq!(seen.join("\n") + "\n", tendle.ok("logs a"));
    assert!(event_lines.next().unwrap().contains("session.stopped"));
    assert!(logs.wait().unwrap().success());
    events.kill().unwrap();
    events.wait().unwrap();
    assert_eq!(tendle.json_lines("events a --after 1").len(), 1);
}

#[test]
fn usage_events_are_coalesced() {
    let tendle = Tendle::new();
    tendle
        .ok(&format!("run --name a -- for n in $(seq 2000); do {}; done", usage_line("$n", 1, 0)));
    let tokens: Vec<_> = tendle
        .events("usage")
        .iter()
        .map(|event| event["data"]["input_tokens"].as_u64().unwrap())
        .collect();
    assert!(tokens.len() < 50 && tokens.iter().sum::<u64>() == 2000, "{tokens:?}");
}
