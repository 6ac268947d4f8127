//! Instructions and their outcomes.

use std::io::{BufRead, BufReader};

use rustix::process::Signal;

use crate::support::*;

#[test]
fn a_new_agent_waits_and_then_takes_its_instructions_in_order() {
    each_user(|tendle| {
        let agent = tendle.agent("a", "");
        assert_eq!((tendle.state("a"), agent.rest()), ("running".into(), "starting".into()));
        (1..=5).for_each(|number| {
            _ = agent.tell(&format!("do echo {number} >>file ;; say did {number}"))
        });
        assert_eq!((agent.rest(), agent.read("file")), ("ready".into(), "1\n2\n3\n4\n5\n".into()));
        assert_eq!(agent.states(), ["succeeded"; 5]);
        assert!(
            agent
                .log()
                .contains("> do echo 5 >>file ;; say did 5\n  did 5\n= instruction 5 succeeded\n")
        );
        let status = tendle.json("status")["agents"][0].take();
        assert_eq!((&status["answer"], &status["diff"]["added"]), (&"did 5".into(), &5.into()));
        assert!(tendle.ok("status").contains("1 file, +5 -0"));
    });
}

#[test]
fn tell_streams_the_reply_and_exits_with_the_outcome() {
    let tendle = Tendle::saving();
    let task = format!("run --name a --agent acp --task history --\t{}", tendle.scripted_agent());
    assert_eq!(tendle.json(&task)["instruction"]["state"], "succeeded");
    let agent = Agent::of(&tendle, "a");
    let mut waiting = tendle.command("tell a --wait").arg("say begun ;; wait").spawn().unwrap();
    assert_eq!(BufReader::new(waiting.stdout.as_mut().unwrap()).fill_buf().unwrap(), b"begun");
    agent.tell("say next");
    tendle.ok("interrupt a");
    assert_eq!(waiting.wait().unwrap().code(), Some(1));
    assert_eq!(
        (agent.rest(), agent.states()),
        ("ready".into(), ["succeeded", "cancelled", "succeeded"].map(String::from).into())
    );
    tendle.fails("interrupt a", 4, "wrong_state");

    assert_eq!(text(&tendle.with_input("tell a --wait -", b"say piped").stdout), "piped\n");
    assert_eq!(tendle.json("tell a --wait history")["reply"], "[history][say next][say piped]");
    assert!(text(&agent.told("", " \n").stderr).contains("empty"));
    assert!(text(&tendle.with_input("tell a -", &[b'x'; 300_000]).stderr).contains("256 KiB"));
    ["send a x", "attach a"].iter().for_each(|line| drop(tendle.fails(line, 5, "unsupported")));
}

#[test]
fn a_crash_in_the_first_of_three_holds_the_others_which_later_run_once() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    agent.tell("say working ;; wait").tell("do echo 2 >>file").tell("do echo 3 >>file");
    until(|| agent.log().contains("\n  working"));
    signal(tendle.pid("a"), Signal::KILL);
    until(|| agent.states()[0] == "unknown");
    assert_eq!(
        (agent.rest(), agent.states()),
        ("recovery_required".into(), ["unknown", "queued", "queued"].map(String::from).into())
    );
    let shown = tendle.ok("queue show a");
    assert!(
        shown.contains("killed by signal 9") && shown.contains("tendle queue retry a"),
        "{shown}"
    );
    assert!(tendle.ok("status").contains("tendle queue show a"));
    assert!(text(&agent.told("--wait", "say behind").stderr).contains("stays queued"));
    tendle.ok("queue cancel a 4");

    tendle.fails("queue resume a", 2, "usage");
    tendle.ok("queue hold a --finding unsure");
    tendle.kill_daemon();
    assert_eq!(
        (&agent.queue()["held"], &agent.queue()["finding"], agent.read("file")),
        (&true.into(), &"unsure".into(), "".into())
    );
    tendle.ok("queue resume a --finding harmless");
    assert_eq!((agent.rest(), agent.read("file")), ("ready".into(), "2\n3\n".into()));
    assert_eq!(tendle.events("queue.resumed")[0]["data"]["finding"], "harmless");
    tendle.fails("queue retry a", 4, "wrong_state");
}

#[test]
fn a_turn_whose_call_failed_is_a_failure_whatever_the_agent_reports() {
    let (tendle, provider) = (Tendle::saving(), Provider::fixed(1, 1));
    let agent = tendle.agent("a", "");
    assert!(
        tendle
            .fails("tell a --wait call", 1, "instruction_failed")
            .contains("no key bound for openai")
    );
    agent.tell("say behind");
    assert_eq!(
        (agent.rest(), agent.states()),
        ("failed".into(), ["failed", "queued"].map(String::from).into())
    );

    let rejecting = Provider::start(|_, wire| wire.reply(401, "", b"no such key"));
    for (key, provider, activity) in [("bad", &rejecting, "failed"), ("good", &provider, "ready")] {
        tendle.add_key(key, "openai", &provider.url, SECRET);
        tendle.ok(&format!("key bind a {key}"));
        tendle.ok("queue retry a");
        assert_eq!((agent.rest(), provider.count()), (activity.into(), 1));
    }
    assert!(agent.log().contains("401 Unauthorized: no such key"));
    for script in ["fail", "end max_tokens", "end refusal", "end cancelled", "end what"] {
        assert!(
            !agent.told("--wait", script).status.success() && agent.queue()["held"] == true,
            "{script}"
        );
        tendle.ok("queue resume a --finding seen");
    }
}

#[test]
fn a_failed_or_cut_off_call_still_fails_its_turn_under_the_next_daemon() {
    let tendle = Tendle::saving();
    let silent = Provider::start(|_, _| std::thread::sleep(std::time::Duration::from_secs(20)));
    let agent = tendle.agent("a", "");
    agent.tell("call ;; say called ;; do until [ -e go ]; do sleep 0.02; done");
    until(|| agent.log().contains("\n  called"));
    tendle.kill_daemon();
    tendle.ok("exec a -- touch go");
    assert_eq!(agent.rest(), "failed");

    tendle.add_key("silent", "openai", &silent.url, SECRET);
    tendle.ok("key bind a silent");
    tendle.ok("queue retry a");
    until(|| silent.count() == 1);
    tendle.kill_daemon();
    assert_eq!(agent.rest(), "failed");
    assert!(agent.log().contains("cut off when the daemon ended"), "{}", agent.log());
}

#[test]
fn the_waiting_call_of_an_interrupted_turn_is_not_made() {
    let (tendle, provider) = (Tendle::saving(), Provider::fixed(990, 10));
    tendle.add_key("openai", "openai", &provider.url, SECRET);
    let agent = tendle.agent("a", "--budget-tokens 1000");
    assert_eq!(agent.told("--wait", "say [tendle] done ;; call ;; call").status.code(), Some(7));
    tendle.ok("interrupt a");
    tendle.ok("budget raise a --tokens 9000 --resume");
    agent.rest();
    assert_eq!((agent.states(), provider.count()), (vec!["cancelled".to_string()], 1));
    assert!(agent.log().contains("\n  [tendle] done"), "its words are not tendle's");
}

#[test]
fn a_turn_that_a_budget_stops_is_paused_and_carries_on() {
    let (tendle, provider) = (Tendle::saving(), Provider::fixed(990, 10));
    tendle.add_key("openai", "openai", &provider.url, SECRET);
    for action in ["pause", "block", "stop"] {
        let agent = tendle
            .agent(action, &format!("--budget-tokens 1000 --set budget.breach_action={action}"));
        assert_eq!(agent.told("--wait", "call ;; call ;; say finished").status.code(), Some(7));
        agent.tell("say behind");
        assert_eq!(agent.states(), ["paused", "queued"]);
        tendle.ok(&format!("budget raise {action} --tokens 9000 --resume"));
        (action == "stop").then(|| tendle.ok("start stop"));
        assert_eq!(
            (agent.rest(), agent.states()),
            ("ready".into(), ["succeeded"; 2].map(String::from).into())
        );
        assert_eq!(agent.log().contains("> A spending limit interrupted you"), action == "stop");
    }
}

#[test]
fn a_restart_uses_the_newest_conversation_and_says_if_it_is_gone() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    agent.reply("say one");
    agent.reply("rename");
    tendle.ok("restart a");
    assert_eq!(agent.reply("history"), "[say one][rename]");
    assert!(!agent.log().contains("replayed"));
    tendle.ok("exec a -- rm ~/.conversation-*");
    tendle.ok("restart a");
    assert_eq!(agent.reply("history"), "");
    assert!(
        agent.log().contains("its conversation is gone")
            && tendle.events("conversation.lost").len() == 1
    );
}

#[test]
fn a_plain_session_says_that_it_has_no_agent() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name a -- exec sleep 600");
    for line in [
        "tell a hello",
        "interrupt a",
        "queue show a",
        "queue retry a",
        "approvals a",
        "wait a --idle",
    ] {
        assert!(tendle.fails(line, 5, "no_agent").contains("tendle run --agent"), "{line}");
    }
    tendle.fails("run --agent clod", 2, "unknown_kind");
    tendle.fails("run --agent acp", 2, "usage");
    tendle.fails("run --approve edits -- true", 2, "usage");
    tendle.fails("run --agent acp --approve sandbox -- true", 5, "unsupported");
}
