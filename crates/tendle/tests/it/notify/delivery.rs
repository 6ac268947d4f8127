//! Commands and webhooks that are slow, broken or secret.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use super::*;

fn set_command(tendle: &Tendle, script: &str) {
    assert!(tendle.command("notify set --command").arg(script).output().unwrap().status.success());
}

fn concern(tendle: &Tendle) -> Option<Value> {
    let status = tendle.json("status");
    status["attention"].as_array().unwrap().iter().find(|each| each["name"] == "notify").cloned()
}

#[test]
fn a_command_gets_the_json_and_only_the_allowed_variables_of_whoever_set_it() {
    let mut tendle = Tendle::new();
    tendle.variables = vec![("LANG", "of-the-daemon".into())];
    tendle.ok("daemon start");
    tendle.variables =
        vec![("DISPLAY", "made-up-display".into()), ("OPENAI_API_KEY", SECRET.into())];
    set_command(&tendle, "env >variables; cat >input");
    tendle.variables.clear();
    fail(&tendle, "a");
    until(|| tendle.read("input").ends_with('\n'));
    let input: Value = serde_json::from_str(&tendle.read("input")).unwrap();
    assert_eq!((&input["schema_version"], &input["session"]), (&json!(1), &json!("a")));
    let variables = tendle.read("variables");
    for wanted in ["DISPLAY=made-up-display", "TENDLE_SESSION=a", "TENDLE_KIND=session.failed"] {
        assert!(variables.lines().any(|line| line == wanted), "{variables}");
    }
    assert!(!variables.contains(SECRET) && !variables.contains("of-the-daemon"), "{variables}");
    assert!(tendle.stored().iter().all(|(_, contents)| !contents.contains("made-up-display")));
}

#[test]
fn a_hung_command_is_killed_with_its_children_and_holds_up_no_session() {
    let tendle = Tendle::new();
    set_command(&tendle, "sleep 600 & echo $! >child; wait");
    fail(&tendle, "a");
    let child = tendle.pid_in("child");
    assert_eq!(tendle.ok("run -- echo alive"), "alive\n");
    until(|| !is_alive(child) && concern(&tendle).is_some());
    assert!(concern(&tendle).unwrap()["message"].as_str().unwrap().contains("killed after 10 s"));
}

#[test]
fn a_killed_daemon_takes_its_command_along_and_the_next_delivers_again() {
    let tendle = Tendle::new();
    set_command(
        &tendle,
        "echo $TENDLE_NOTIFICATION >>ids; [ -e child ] && exit; sleep 600 & echo $! >child; wait",
    );
    tendle.session("keeps-a-daemon", "");
    fail(&tendle, "a");
    let child = tendle.pid_in("child");
    tendle.kill_daemon();
    until(|| !is_alive(child) && tendle.read("ids").lines().count() == 2);
    let ids = tendle.read("ids");
    assert_eq!(ids.lines().next(), ids.lines().last());
}

#[test]
fn what_has_been_delivered_is_not_sent_again_by_the_next_daemon() {
    let hook = accepting();
    let tendle = notifying(&hook, "");
    fail(&tendle, "a");
    fail(&tendle, "b");
    until(|| hook.count() == 2);
    tendle.ok("daemon stop");
    received(&tendle, &hook);
    assert_eq!(hook.requests().iter().filter(|it| it.json()["session"] == "a").count(), 1);
}

#[test]
fn a_busy_webhook_is_tried_again_no_sooner_than_it_asks() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let seen = arrivals.clone();
    let hook = Provider::start(move |_, wire| {
        let mut seen = seen.lock().unwrap();
        seen.push(Instant::now());
        match seen.len() {
            1 => wire.reply(429, "retry-after: 2\r\n", b""),
            2 => wire.reply(503, "", b""),
            _ => wire.reply(204, "", b""),
        }
    });
    let tendle = notifying(&hook, "");
    fail(&tendle, "a");
    assert_eq!(column(&received(&tendle, &hook), "session"), ["a"]);
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(2));
    assert_eq!((hook.count(), tendle.events("notify.failed").len()), (4, 0));
}

#[test]
fn a_redirect_fails_for_good_and_shows_everywhere_without_the_url() {
    let (elsewhere, tendle) = (accepting(), Tendle::new());
    let location = format!("location: {}{PATH}\r\n", elsewhere.url);
    let hook = Provider::start(move |_, wire| wire.reply(307, &location, PATH.as_bytes()));
    let set = tendle.with_input("notify set --url -", format!("{}{PATH}\n", hook.url).as_bytes());
    assert!(text(&set.stdout).contains("http://127.0.0.1/…"), "{set:?}");
    fail(&tendle, "a");
    until(|| !tendle.events("notify.failed").is_empty());
    assert_eq!((hook.count(), elsewhere.count()), (1, 0));
    tendle.ok("daemon stop");
    assert!(concern(&tendle).unwrap()["hint"].as_str().unwrap().contains("`tendle notify test`"));
    for line in ["status", "events", "notify show", "notify test"] {
        let shown = text(&tendle.output(&format!("--json {line}")).stdout);
        assert!(shown.contains("answered 307") && !shown.contains(PATH), "{line}: {shown}");
    }
    assert!(tendle.stored().iter().all(|(_, contents)| !contents.contains(PATH)));
}

#[test]
fn a_test_says_why_a_command_fails_and_clears_the_concern_once_it_works() {
    let tendle = Tendle::new();
    tendle.fails("notify test", 4, "wrong_state");
    set_command(&tendle, "cat mended");
    fail(&tendle, "a");
    until(|| concern(&tendle).is_some());
    let failed = tendle.output("notify test");
    assert_eq!(failed.status.code(), Some(1));
    assert!(text(&failed.stdout).contains("cat: mended"), "{failed:?}");
    assert!(!tendle.ok("events").contains("mended"));
    std::fs::write(tendle.path("mended"), "").unwrap();
    assert_eq!(tendle.json("notify test")["checks"][0]["status"], "ok");
    assert_eq!(concern(&tendle), None);
}

#[test]
fn bad_settings_are_refused_without_being_quoted() {
    let tendle = Tendle::new();
    tendle.fails("notify set --when-done", 2, "usage");
    tendle.fails("notify set --command=", 1, "invalid_value");
    for url in ["T0KEN", "file:///T0KEN", "http://me:T0KEN@127.0.0.1/"] {
        assert!(
            !tendle.fails(&format!("notify set --url {url}"), 1, "invalid_value").contains("T0KEN")
        );
    }
    assert_eq!(tendle.json("notify show")["notify"], Value::Null);
}
