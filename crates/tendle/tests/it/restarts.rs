//! Restart policies, health and limits.

use std::{fs, io::Write};

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const QUICK: &str = "--set restart.backoff=0.01";

#[test]
fn failures_are_restarted_up_to_the_limit_and_a_clean_exit_is_not() {
    let tendle = Tendle::new();
    tendle.register(
        "crash",
        &manifest("echo life; exit 3", ""),
        &format!("{QUICK} --set restart.limit=3"),
    );
    tendle.register("done", &manifest("echo life", ""), "");
    tendle.ok("start --all");
    assert_eq!([tendle.code("wait crash"), tendle.code("wait done")], [3, 0]);
    assert_eq!([tendle.printed("crash", 4).len(), tendle.printed("done", 1).len()], [4, 1]);
    let shown = tendle.show("crash");
    assert_eq!((&shown["state"], &shown["restart_count"]), (&json!("failed"), &json!(3)));
    assert!(shown["failed_cause"].as_str().unwrap().contains("restart.limit"));
    assert_eq!(tendle.show("done")["state"], "stopped");
}

#[test]
fn healthy_uptime_resets_the_limit() {
    let tendle = Tendle::new();
    tendle.register(
        "a",
        &manifest("echo life; sleep 0.1; exit 1", ""),
        "--set restart.limit=1 --set restart.healthy_after=0.05",
    );
    tendle.ok("start a");
    tendle.printed("a", 4);
    assert_ne!(tendle.show("a")["state"], "failed");
}

#[test]
fn a_pending_restart_outlives_the_daemon_and_can_be_stopped() {
    let tendle = Tendle::new();
    tendle.register(
        "a",
        &manifest("echo life", ""),
        "--set restart.policy=always --set restart.backoff=50",
    );
    tendle.ok("start a");
    until(|| tendle.show("a")["restart_count"] == 2);
    tendle.kill_daemon();
    assert_eq!(tendle.show("a")["state"], "starting");
    assert!(tendle.ok("status").contains("restart 2 is due"));
    tendle.ok("stop a");
    assert_eq!((&tendle.show("a")["state"], tendle.printed("a", 2).len()), (&json!("stopped"), 2));
}

#[test]
fn a_crash_loop_cannot_renew_a_per_run_budget_but_a_person_can() {
    let tendle = Tendle::new();
    let script = format!("{}; exit 1", usage_line("0", 40, 0));
    let flags = format!("{QUICK} --set budget.tokens.per_run=100 --set budget.breach_action=stop");
    tendle.register("a", &manifest(&script, ""), &flags);
    for total in [120, 240] {
        tendle.ok("start a");
        assert_eq!(tendle.code("wait a"), 7);
        tendle.ok("daemon stop");
        let usage = tendle.usage("a");
        assert_eq!(
            [&usage["current_run_input_tokens"], &usage["cumulative_input_tokens"]],
            [120, total]
        );
    }
}

#[test]
fn killing_the_daemon_during_restarts_neither_loses_nor_doubles_a_life() {
    let tendle = Tendle::new();
    let script = format!(
        "mkdir alone || echo doubled >>lives; {}; echo life >>lives; sleep 0.01; rmdir alone; [ -e end ]",
        usage_line("0", 1, 0)
    );
    let home = tendle.register(
        "a",
        &manifest(&script, ""),
        "--set restart.backoff_max=0.01 --set restart.limit=1000000",
    );
    tendle.ok("start a");
    let lives = || fs::read_to_string(home.join("lives")).unwrap_or_default();
    for _ in 0..20 {
        let before = lives().len();
        until(|| lives().len() > before);
        tendle.kill_daemon();
    }
    fs::write(home.join("end"), "").unwrap();
    tendle.ok("wait a");
    let count = lives().lines().count() as u64;
    assert!(!lives().contains("doubled"));
    assert_eq!(
        (tendle.counts("a")[0], &tendle.show("a")["restart_count"]),
        (count, &json!(count - 1))
    );
}

#[test]
fn a_killed_program_or_a_removed_directory_is_told_truly() {
    let tendle = Tendle::new();
    fs::create_dir(tendle.path("work")).unwrap();
    let directory = format!("--set process.directory={}", tendle.path("work").display());
    tendle.register("a", &manifest("exec sleep 600", ""), &format!("{QUICK} {directory}"));
    tendle.ok("start a");
    let first = tendle.pid("a");
    signal(first, Signal::KILL);
    until(|| tendle.show("a")["pid"].as_u64().is_some_and(|pid| pid != first));

    fs::remove_dir(tendle.path("work")).unwrap();
    signal(tendle.pid("a"), Signal::KILL);
    tendle.ok("wait a --state failed");
    assert_eq!(tendle.json("list")["instances"][0], tendle.show("a"));
    assert!(tendle.show("a")["failed_cause"].as_str().unwrap().contains("cannot start 'sh' in"));
    assert!(tendle.fails("send a hello", 4, "wrong_state").contains("failed"));
}

#[test]
fn a_failing_health_check_restarts_the_program_but_not_a_paused_one() {
    let tendle = Tendle::new();
    let flags = "--set health.command=./healthy --set health.interval=0.05 --set health.failures=2";
    let home = tendle.register(
        "a",
        &manifest("ln -s /bin/true healthy; echo up; exec sleep 600", ""),
        flags,
    );
    tendle.ok("start a");
    tendle.printed("a", 1);
    tendle.ok("pause a");
    fs::remove_file(home.join("healthy")).unwrap();
    tendle.fails("wait a --timeout 0.5", 6, "timed_out");
    assert_eq!(tendle.show("a")["restart_count"], 0);
    tendle.ok("resume a");
    until(|| tendle.ok("logs a").matches("\nup\n").count() == 2);
    assert!(tendle.ok("logs a").contains("./healthy: not found"));
    assert!(
        tendle.events("session.restarting")[0]["message"]
            .as_str()
            .unwrap()
            .contains("health check failed 2 times")
    );
}

#[test]
fn only_a_silent_program_has_stalled() {
    let tendle = Tendle::new();
    let flags = "--set health.stall_timeout=1.5 --set restart.policy=never";
    tendle.register("chatty", &manifest("while :; do echo .; sleep 0.1; done", ""), flags);
    tendle.ok("start chatty");
    tendle.register("silent", &manifest("exec sleep 600", ""), flags);
    tendle.ok("start silent");
    tendle.ok("wait silent --state failed --timeout 30");
    assert!(tendle.show("silent")["failed_cause"].as_str().unwrap().contains("stalled"));
    assert_eq!(tendle.show("chatty")["state"], "running");
}

#[test]
fn memory_and_process_limits_hold_or_the_start_is_refused() {
    let tendle = Tendle::new();
    let hungry = tendle.output("run --name a --set process.memory=32M -- x=$(head -c 200000000 /dev/zero | tr '\\0' x); echo survived");
    if hungry.status.code() == Some(5) {
        assert!(text(&hungry.stderr).contains("control group") && hungry.stdout.is_empty());
        // Written past the capture of test output, so that it is seen.
        return std::io::stderr()
            .write_all(b"NOT CHECKED: limits; this user cannot make control groups\n")
            .unwrap();
    }
    assert_eq!((hungry.status.code(), text(&hungry.stdout)), (Some(137), String::new()));
    assert!(tendle.show("a")["failed_cause"].as_str().unwrap().contains("process.memory"));
    let forks = tendle
        .output("run --set process.count=4 -- for n in 1 2 3 4 5 6; do sleep 5 & echo $n; done");
    assert_eq!(text(&forks.stdout), "1\n2\n3\n");
}

#[test]
fn neither_a_restart_nor_a_grace_period_gets_round_a_budget() {
    let tendle = Tendle::new();
    let flags = "--set restart.policy=always --set budget.dollars.cumulative=1 --set budget.breach_action=stop";
    tendle.register("unpriced", &manifest(&usage_line("0", 1, 1), ""), flags);
    tendle.ok("start unpriced");
    assert_eq!((tendle.code("wait unpriced"), tendle.counts("unpriced")[2]), (7, 1));

    let script = format!(
        "trap 'n=1' TERM; echo up; while :; do sleep 0.02; [ $n ] && n=$((n+1)) && {}; done",
        usage_line("$n", 10, 0)
    );
    tendle.register("stubborn", &manifest(&script, ""), "--set budget.tokens.cumulative=30");
    tendle.ok("start stubborn");
    tendle.printed("stubborn", 1);
    tendle.ok("stop stubborn --timeout 3000");
    assert_eq!(tendle.show("stubborn")["breach"]["code"], "budget_spent");
}

#[test]
fn a_program_that_is_never_healthy_reaches_the_limit() {
    let tendle = Tendle::new();
    let health = "--set health.command=false --set health.interval=0.05";
    tendle.register(
        "a",
        &manifest("exec sleep 600", ""),
        &format!("{health} --set restart.healthy_after=0.1 --set restart.limit=1"),
    );
    tendle.ok("start a");
    tendle.ok("wait a --state failed --timeout 30");
}
