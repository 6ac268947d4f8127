//! Turns, and going back to them.

use std::fs;

use crate::support::*;

#[test]
fn a_restore_rewinds_files_and_conversation_together_and_a_fork_branches_both() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    agent.reply("do echo 1 >file");
    assert_eq!(tendle.checkpoints("a", "cause"), ["turn"]);
    until(|| tendle.checkpoints("a", "holds") == ["memory"]);
    agent.reply("do echo 2 >file");
    agent.reply("end end_turn");
    let taken: Vec<_> = agent.queue()["instructions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["checkpoint"].as_str().map(String::from))
        .collect();
    assert_eq!(taken, [Some("1".into()), Some("2".into()), None], "the last changed nothing");

    for flags in ["", "--files-only"] {
        tendle.ok(&format!("restore a 1 {flags}"));
        assert_eq!(
            (agent.reply("history"), agent.read("file")),
            ("[do echo 1 >file]".into(), "1\n".into())
        );
    }
    tendle.ok("fork a --name b --checkpoint 2");
    let fork = Agent::of(&tendle, "b");
    assert!(text(&fork.told("", "history").stderr).contains("forked from 'a'"));
    assert_eq!((fork.rest(), fork.states().pop()), ("ready".into(), Some("queued".into())));
    tendle.ok("queue resume b --finding mine");
    fork.rest();
    assert!(
        fork.log().contains("\n  [do echo 1 >file][do echo 2 >file]\n")
            && fork.read("file") == "2\n"
    );
}

#[test]
fn an_idle_agent_parks_without_criu_and_is_not_woken_by_an_instruction() {
    let tendle = Tendle::saving();
    install("/bin/false", &tendle.path("bin/criu"));
    let agent = tendle.agent("a", "");
    let id = agent.tell("write file x").request();
    tendle.fails("park a", 5, "memory_not_saved");
    tendle.ok(&format!("approve {id}"));
    agent.rest();
    tendle.ok("config set a park.idle 0.2");
    tendle.ok("wait a --state parked --timeout 30");
    tendle.ok("config unset a park.idle");
    assert!(text(&agent.told("", "history").stderr).contains("tendle resume a"));
    tendle.ok("daemon stop");
    assert_eq!((tendle.state("a"), agent.states().pop()), ("parked".into(), Some("queued".into())));
    assert_eq!(tendle.json("wake a")["restored"], "files");
    agent.rest();
    assert!(agent.log().contains("\n  [write file x]\n"));
}

#[test]
fn a_waiting_request_outlasts_a_park_and_ends_at_once_with_its_process() {
    each_user(|tendle| {
        let agent = tendle.agent("a", "");
        let id = agent.tell("write file parked").request();
        tendle.ok("park a");
        tendle.ok("daemon stop");
        tendle.ok(&format!("approve {id}"));
        tendle.ok("wake a");
        assert_eq!((agent.rest(), agent.read("file")), ("ready".into(), "parked\n".into()));

        let is_over = |state: &str| {
            assert!(agent.approvals().is_empty() && agent.queue()["held"] == true);
            assert_eq!(agent.states().pop().unwrap(), state);
            tendle.ok("queue retry a");
        };
        let mut seen = vec![id, agent.tell("write file again").request()];
        for (line, state) in [
            ("restart a", "unknown"),
            ("restore a 1", "cancelled"),
            ("park a --files-only", "unknown"),
        ] {
            tendle.ok(line);
            is_over(state);
            line.starts_with("park").then(|| tendle.ok("wake a"));
            let id = agent.request();
            assert!(!seen.contains(&id) && agent.read("file") != "again\n", "after {line}");
            seen.push(id);
        }
        tendle.ok("fork a --name b");
        let fork = Agent::of(tendle, "b");
        assert_eq!((fork.rest(), fork.states().pop()), ("ready".into(), Some("cancelled".into())));
        tendle.ok(&format!("approve {}", agent.request()));
        assert_eq!(
            (agent.rest(), agent.read("file"), fork.read("file")),
            ("ready".into(), "again\n".into(), "".into())
        );
    });
}

#[test]
fn what_a_person_does_after_a_turn_is_not_in_its_checkpoint() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    fs::write(tendle.path("mine"), "mine").unwrap();
    agent.reply("do touch file");
    tendle.ok("cp mine a:");
    until(|| tendle.checkpoints("a", "holds").last().unwrap() == "memory");
    tendle.ok("restore a 1");
    assert_eq!(agent.read("mine"), "");
}
