//! The daemon, the agent or the machine dies in the middle of things.

use std::{thread, time::Duration};

use rustix::process::Signal;

use crate::support::*;

#[test]
fn in_a_hundred_runs_with_a_kill_nothing_is_lost_or_run_twice_without_a_decision() {
    let (tendle, mut dice, mut unknown) = (Tendle::saving(), 5_u64, 0);
    for run in 0..100 {
        dice = dice.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (name, kills_daemon) = (format!("a{run}"), run % 2 == 0);
        let agent = tendle.agent(&name, "--approve sandbox");
        let victim = if kills_daemon { tendle.daemon_pid().unwrap() } else { tendle.pid(&name) };
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_micros((dice >> 33) % 90_000));
                signal(victim, Signal::KILL);
            });
            (1..=3).for_each(|n| {
                _ = agent.tell(&format!("run echo {n} >>ran ;; say <{n}> ;; do sleep 0.01"))
            });
        });
        until(|| {
            !is_alive(victim) && tendle.show(&name)["pid"].as_u64().is_some_and(|pid| pid != victim)
        });
        if agent.rest() == "recovery_required" {
            // A person looks, and decides.
            let (blocker, ran) = (agent.queue()["blocker"].take(), agent.read("ran"));
            assert!(
                !kills_daemon && ran.lines().all(|line| line <= blocker.as_str().unwrap()),
                "run {run}"
            );
            let has_run = ran.contains(blocker.as_str().unwrap());
            tendle.ok(&if has_run {
                format!("queue resume {name} --finding ran")
            } else {
                format!("queue retry {name}")
            });
            unknown += 1;
        }
        assert_eq!(
            (agent.rest(), agent.read("ran")),
            ("ready".into(), "1\n2\n3\n".into()),
            "run {run}"
        );
        if kills_daemon {
            let log = agent.log();
            assert!(
                (1..=3).all(|n| log
                    .matches(&format!("\n  <{n}>\n= instruction {n} succeeded\n"))
                    .count()
                    == 1),
                "{log}"
            );
            assert_eq!(
                (log.matches("\n> run").count(), log.matches("approved by").count()),
                (3, 3),
                "{log}"
            );
        }
        tendle.ok(&format!("remove {name} --force --delete"));
    }
    assert!(unknown > 0, "no kill met a turn");
    println!("{unknown} of 50 kills of the agent left an unknown outcome");
}

#[test]
fn a_waiting_tell_sits_out_the_daemon_and_misses_no_word() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    let script =
        "say before ;; do touch begun; until [ -e go ]; do sleep 0.01; done ;; say , after";
    let waiting = tendle.command("tell a --wait").arg(script).spawn().unwrap();
    until(|| agent.log().contains("\n  before"));
    tendle.kill_daemon();
    tendle.ok("exec a -- (sleep 0.3; touch go) &");
    tendle.ok("daemon stop");
    tendle.ok("daemon start");
    let output = waiting.wait_with_output().unwrap();
    assert_eq!((text(&output.stdout), output.status.code()), ("before, after\n".into(), Some(0)));
}

#[test]
fn after_a_reboot_the_files_the_conversation_and_the_queue_are_back() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    agent.reply("do echo kept >file");
    agent.tell("write file x").tell("history").request();
    let keeper = keeper_of(tendle.pid("a"));
    for pid in [parent(keeper), tendle.daemon_pid().unwrap(), keeper] {
        signal(pid, Signal::KILL);
        until(|| !is_alive(pid));
    }
    assert_eq!((agent.rest(), agent.read("file")), ("recovery_required".into(), "kept\n".into()));
    assert_eq!(
        (agent.states(), agent.approvals().len()),
        (["succeeded", "unknown", "queued"].map(String::from).into(), 0)
    );
    tendle.ok("queue resume a --finding unwritten");
    agent.rest();
    assert!(agent.log().contains("\n  [do echo kept >file]\n"));
}
