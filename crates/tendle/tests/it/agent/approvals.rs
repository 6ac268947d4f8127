//! Requests for permission, and who answers them.

use std::{io::Write, os::unix::net::UnixStream};

use crate::support::*;

#[test]
fn a_decision_covers_one_request_once_and_says_who_made_it() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    let first = agent
        .tell("write file old ;; write file new ;; run echo >>count ;; run echo >>count")
        .request();
    tendle.ok(&format!("approve {first}"));
    let second = agent.request();
    assert!(tendle.ok("approvals").contains(
        "edit: file\n    --- file\n    +++ file\n    @@ -1,1 +1,1 @@\n    -old\n    +new\n"
    ));
    tendle.fails(&format!("approve {first}"), 3, "not_found");
    tendle.ok(&format!("deny {second}"));

    let late = agent.request();
    tendle.kill_daemon();
    tendle.ok(&format!("approve {late}"));
    let identical = agent.request();
    assert!(identical != late && agent.approvals()[0]["summary"] == "execute: echo >>count");
    assert_eq!((agent.read("file"), agent.read("count")), ("old\n".into(), "\n".into()));
    tendle.ok("interrupt a");
    tendle.fails(&format!("approve {identical}"), 3, "not_found");
    assert_eq!((agent.rest(), agent.read("count")), ("ready".into(), "\n".into()));

    let decided = tendle.events("approval.decided");
    let decisions: Vec<_> =
        decided.iter().map(|it| it["data"]["decision"].as_str().unwrap()).collect();
    assert_eq!(decisions, ["approved", "denied", "approved", "withdrawn"]);
    assert!(agent.log().contains(&format!("{second} denied by the local user: edit: file")));
}

#[test]
fn a_wait_says_what_is_needed_from_a_status_without_agents() {
    let tendle = Tendle::saving();
    let request = tendle.agent("a", "").tell("write file new").request();
    let said = text(&tendle.output("wait a --idle").stderr);
    assert!(said.contains(&format!("`tendle approve {request}`")), "{said}");

    let mut socket = UnixStream::connect(tendle.path("state/daemon.sock")).unwrap();
    write!(socket, "GET /v1/status?without_agents=true HTTP/1.1\r\nHost: tendle\r\n\r\n").unwrap();
    let (part, whole) = (Message::read(&socket).json(), tendle.json("status"));
    assert_eq!(part["attention"], whole["attention"]);
    assert!(part["agents"][0].is_null() && whole["agents"][0]["name"] == "a");
}

#[test]
fn standing_rules_decide_without_asking() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "--approve edits");
    let id = agent
        .tell("write file edited ;; run echo >>count ;; run echo >>count ;; run rm file")
        .request();
    assert_eq!(
        tendle.json(&format!("approve {id} --always"))["rules"][0],
        "allow execute echo >>count"
    );
    until(|| agent.approvals().first().is_some_and(|it| it["summary"] == "execute: rm file"));
    assert!(
        tendle
            .command("config set a approval.rule.keep")
            .arg("deny execute rm *")
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        (agent.rest(), agent.read("file"), agent.read("count")),
        ("ready".into(), "edited\n".into(), "\n\n".into())
    );

    tendle.ok("config set a approval.mode sandbox");
    agent.reply("run rm file ;; run mv count other");
    assert_eq!((agent.read("file"), agent.read("other")), ("edited\n".into(), "\n\n".into()));
    assert!(
        agent.log().contains("denied by approval.rule.keep")
            && agent.log().contains("approved by approval.mode")
    );
    tendle.fails("config set a approval.rule.odd maybe", 1, "invalid_value");
}

#[test]
fn a_request_waits_and_one_that_expires_is_not_denied() {
    let tendle = Tendle::saving();
    let [waiting, stalling] =
        ["waiting", "stalling"].map(|name| tendle.agent(name, "--set health.stall_timeout=0.2"));
    let id = waiting.tell("write file x ;; say went on").tell("say behind").request();
    // Two of these take longer than the same silence needs to be noticed in the other.
    for _ in 0..2 {
        assert!(text(&stalling.told("--wait", "wait").stderr).contains("it stalled"));
        tendle.ok("queue resume stalling --finding hung");
    }
    assert_eq!(waiting.request(), id);

    tendle.ok("config set waiting approval.timeout 0.1");
    until(|| waiting.rest() == "failed");
    assert_eq!(tendle.events("approval.decided")[0]["data"]["decision"], "expired");
    assert_eq!(
        (waiting.states(), waiting.read("file")),
        (["failed", "queued"].map(String::from).into(), "".into())
    );
    assert!(!waiting.log().contains("\n  went on"));
}

#[test]
fn a_refused_host_shows_up_and_no_mode_allows_it() {
    let (tendle, server) = (Tendle::saving(), Provider::start(|_, wire| wire.reply(200, "", b"")));
    let (agent, host) =
        (tendle.agent("a", "--approve sandbox"), server.url.trim_start_matches("http://"));
    let fetch = |host: &str| {
        agent.reply(&format!(r#"do bash -c 'exec 3<>/dev/tcp/127.0.0.1/61078; printf "GET http://{host}/ HTTP/1.1\r\n\r\n" >&3; read <&3'"#))
    };
    [host, host, "localhost:1"].iter().for_each(|host| drop(fetch(host)));
    let asked = agent.approvals();
    assert_eq!(
        (asked.len(), &asked[0]["summary"], agent.rest()),
        (2, &format!("host: {host}").into(), "ready".into())
    );
    tendle.ok(&format!("approve {}", asked[0]["id"].as_str().unwrap()));
    tendle.ok(&format!("deny {}", asked[1]["id"].as_str().unwrap()));
    [host, "localhost:1", "localhost:2"].iter().for_each(|host| drop(fetch(host)));
    assert_eq!((server.count(), agent.approvals().len()), (1, 1));
    tendle.ok("allow a localhost:2");
    assert!(agent.approvals().is_empty());
}

#[test]
fn a_session_cannot_approve_its_own_request() {
    let tendle = Tendle::saving();
    for (name, isolation) in [("boxed", "sandbox"), ("plain", "none")] {
        let agent = tendle.agent(name, &format!("--isolation {isolation}"));
        let id = agent.tell("write file x").request();
        let binary = if name == "boxed" { "/.tendle/init" } else { &tendle.program[0] };
        let attempt = format!(
            "(env -i HOME=$HOME TENDLE_HOME={} setsid {binary} approve {id} 2>&1 &) | cat",
            tendle.home.display()
        );
        let answer = tendle.ok(&format!("exec {name} -- {attempt}"));
        assert!(
            answer.contains(if name == "boxed" { "error" } else { "cannot decide its own" }),
            "{answer}"
        );
        assert_eq!(agent.request(), id);
    }
}

#[test]
fn an_agents_text_cannot_drive_the_terminal_or_hide_a_command() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    assert_eq!(
        agent.reply("say one\x1b]0;ti ;; say tle\x07two\x1b[2 ;; say J\u{202e}"),
        r"onetwo\u{202e}"
    );
    agent.tell("run ls \x1b]0; rm -r .\x07").request();
    assert!(tendle.ok("approvals").contains(r"ls \u{1b}]0; rm -r .\u{7}"));
    for line in ["approvals", "logs a", "status", "queue show a", "events"] {
        assert!(!tendle.ok(line).contains(['\x1b', '\x07', '\u{202e}']), "{line}");
    }
}

#[test]
fn a_request_hides_no_character_and_says_when_it_is_cut() {
    let tendle = Tendle::sandboxed();
    let agent = tendle.agent("a", "");
    let long = "x".repeat(600);
    let script =
        format!("run ls \u{200b}# ; rm a ;; write {long}/end text ;; run echo {}", long.repeat(30));
    let (mut request, mut seen) = (agent.tell(&script).request(), Vec::new());
    for is_last in [false, false, true] {
        seen.push((tendle.ok("approvals"), agent.approvals().remove(0)));
        tendle.ok(&format!("deny {request}"));
        request = if is_last { request } else { agent.request() };
    }
    assert!(seen[0].0.contains("execute: ls \\u{200b}# ; rm a\n"), "{}", seen[0].0);
    assert!(seen[1].1["detail"].as_str().unwrap().starts_with(&format!("{long}/end\n\n--- ")));
    assert_eq!(
        seen[1].1["forms"],
        serde_json::json!(["code", "code", "hunk", "hunk", "hunk", "added"])
    );
    for (at, (printed, request)) in seen.iter().enumerate() {
        assert_eq!(
            (printed.contains("longer than can be shown"), request["is_cut"] == true),
            (at == 2, at == 2)
        );
    }
}
