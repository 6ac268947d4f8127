//! One daemon for each state directory, for as long as it is wanted.

use std::{collections::HashSet, fs, os::unix::fs::PermissionsExt};

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn twenty_racing_commands_share_one_daemon() {
    let mut tendle = Tendle::new();
    // Far longer than a socket's path may be.
    tendle.home = tendle.path("long-".repeat(40));
    assert_eq!(tendle.json("daemon status")["running"], false);
    assert!(!tendle.home.exists(), "looking starts nothing");

    let racers: Vec<_> = (0..20).map(|_| tendle.command("daemon start").spawn().unwrap()).collect();
    let answers: HashSet<_> =
        racers.into_iter().map(|racer| text(&racer.wait_with_output().unwrap().stdout)).collect();
    assert_eq!(
        answers,
        [format!("the daemon is running, with pid {}\n", tendle.daemon_pid().unwrap())].into()
    );
    tendle.fails("daemon run", 4, "wrong_state");
    tendle.ok("run -- true");
}

#[test]
fn the_next_daemon_can_start_as_soon_as_stop_returns() {
    let tendle = Tendle::new();
    for _ in 0..20 {
        tendle.ok("daemon start");
        let lock = fs::File::open(tendle.home.join("daemon.lock")).unwrap();
        tendle.ok("daemon stop");
        lock.try_lock().unwrap();
    }
}

#[test]
fn while_the_daemon_is_stopped_programs_run_and_calls_wait() {
    let provider = Provider::fixed(3, 4);
    let tendle = Tendle::with_keys(&provider);
    let gateway = tendle.session("a", "");
    tendle.ok("run -d --name b -- until [ -e go ]; do sleep 0.02; done; exit 3");
    let (pid, ending, spawner) =
        (tendle.pid("a"), tendle.pid("b"), parent(parent(tendle.pid("a"))));
    gateway.chat(json!({}));
    tendle.ok("daemon stop");
    for size in [10, 20_000, 60_000] {
        drop(gateway.begin(json!({"user": "gave up", "padding": "x".repeat(size)})));
    }
    let waiting = gateway.begin(json!({}));
    fs::write(tendle.path("go"), "").unwrap();
    until(|| !is_alive(ending) && !is_alive(spawner));
    assert_eq!((tendle.daemon_pid(), provider.count()), (None, 1));

    assert_eq!((tendle.pid("a"), &tendle.show("b")["exit_code"]), (pid, &json!(3)));
    assert_eq!(Message::read(waiting).status(), 200);
    assert_eq!((provider.count(), tendle.counts("a")), (2, [6, 8, 2, 0]));
}

#[test]
fn the_next_daemon_finishes_a_removal_that_was_cut_short() {
    let tendle = Tendle::new();
    for (mark, keeps_home) in [("removing", true), ("deleting", false)] {
        tendle.ok("run --name a -- echo hello");
        let shown = tendle.json("show a");
        let folder = tendle.home.join("sessions").join(shown["instance"]["id"].as_str().unwrap());
        tendle.ok("daemon stop");
        fs::write(folder.join("home/notes"), "").unwrap();
        fs::rename(folder.join("spool"), folder.join(mark)).unwrap();
        tendle.fails("show a", 3, "not_found");
        let left =
            (folder.join("home/notes").exists(), folder.exists(), folder.join(mark).exists());
        assert_eq!(left, (keeps_home, keeps_home, false));
    }
}

#[test]
fn a_stopping_daemon_lets_open_calls_end() {
    let latch = Latch::default();
    let held = latch.clone();
    let provider = Provider::start(move |_, wire| (held.pass(), wire.json(&usage(3, 4))).1);
    let tendle = Tendle::with_keys(&provider);
    let call = tendle.session("a", "").begin(json!({}));
    until(|| provider.count() == 1);
    signal(tendle.daemon_pid().unwrap(), Signal::TERM);
    until(|| tendle.daemon_pid().is_none());
    latch.open();
    assert_eq!(Message::read(call).json(), usage(3, 4));
    assert_eq!(tendle.counts("a"), [3, 4, 1, 0]);
}

#[test]
fn a_dead_spawner_is_replaced() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name a -- exec sleep 600");
    let spawner = parent(parent(tendle.pid("a")));
    signal(spawner, Signal::KILL);
    until(|| !is_alive(spawner));
    tendle.ok("run -- true");
    tendle.kill_daemon();
    assert_eq!(tendle.show("a")["state"], "running");
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let tendle = Tendle::new();
    tendle.ok("list");
    tendle.database().pragma_update(None, "user_version", 999).unwrap();
    tendle.fails("list", 1, "format_too_new");
    fs::write(
        tendle.home.join("tendle.db"),
        "not a database, though long enough to be taken for one",
    )
    .unwrap();
    tendle.fails("list", 1, "state_damaged");
    fs::set_permissions(&tendle.home, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(tendle.fails("list", 1, "unsafe_state_directory").contains("chmod 700"));
}

#[test]
fn a_session_cannot_start_the_daemon_that_would_end_with_it() {
    let tendle = Tendle::new();
    let script =
        format!("until [ -e go ]; do sleep 0.02; done; {} list; echo $? >code", tendle.program[0]);
    tendle.ok(&format!("run -d --env TENDLE_HOME -- {script}"));
    tendle.ok("daemon stop");
    fs::write(tendle.path("go"), "").unwrap();
    until(|| !tendle.read("code").is_empty());
    assert_eq!((&tendle.read("code")[..], tendle.daemon_pid()), ("9\n", None));
}

#[test]
fn deleting_the_state_directory_ends_the_daemon_and_its_programs() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name a -- exec sleep 600");
    let (program, daemon) = (tendle.pid("a"), tendle.daemon_pid().unwrap());
    fs::remove_file(tendle.home.join("tendle.db")).unwrap();
    until(|| !is_alive(program) && !is_alive(daemon));
}

#[test]
fn a_body_that_a_route_does_not_need_may_come_late() {
    use std::io::Write;

    let tendle = Tendle::new();
    tendle.ok("run --detach --name s -- sleep 600");
    let mut socket =
        std::os::unix::net::UnixStream::connect(tendle.path("state/daemon.sock")).unwrap();
    socket
        .write_all(
            b"POST /v1/sessions/s/pause HTTP/1.1\r\nHost: tendle\r\nContent-Length: 2\r\n\r\n",
        )
        .unwrap();
    assert_eq!(tendle.state("s"), "running");
    socket.write_all(b"{}").unwrap();
    assert_eq!((Message::read(&socket).status(), tendle.state("s")), (200, "paused".into()));
}
