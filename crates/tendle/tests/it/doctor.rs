//! `doctor`, and the unit that `daemon install` writes.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::Value;

use crate::support::*;

/// The exit code, and each check as its name and verdict. PATH has only the test's own programs.
fn doctor(tendle: &Tendle) -> (i32, String) {
    let output = tendle.command("doctor --json").env("PATH", tendle.path("bin")).output().unwrap();
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    let verdict = |check: &Value| {
        format!("{} {}", check["name"].as_str().unwrap(), check["status"].as_str().unwrap())
    };
    let verdicts: Vec<_> = document["checks"].as_array().unwrap().iter().map(verdict).collect();
    (output.status.code().unwrap(), verdicts.join(", "))
}

#[test]
fn doctor_finds_faults_and_never_passes_what_it_could_not_check() {
    let tendle = Tendle::saving();
    let (saves, untried) = ("sandbox ok, checkpoints ok", "sandbox unknown, checkpoints unknown");
    let sound = "account ok, state directory ok, daemon ok, version ok, database ok";
    assert_eq!(
        doctor(&tendle),
        (0, format!("{sound}, keys warning, {saves}, secrets ok, agents warning"))
    );

    for (name, script) in [("bin/claude", "echo 1.2.3"), ("bin/codex", "exit 1")] {
        fs::write(tendle.path(name), format!("#!/bin/sh\n{script}")).unwrap();
        fs::set_permissions(tendle.path(name), fs::Permissions::from_mode(0o700)).unwrap();
    }
    tendle.add_key("k", "openai", &Provider::fixed(1, 1).url, SECRET);
    let agents = "secrets ok, claude ok, codex warning";
    assert_eq!(doctor(&tendle), (0, format!("{sound}, keys ok, {saves}, {agents}")));

    tendle.ok("daemon stop");
    fs::remove_file(tendle.home.join("vault.key")).unwrap();
    assert_eq!(doctor(&tendle), (1, format!("{sound}, keys failed, {untried}, {agents}")));

    tendle.database().pragma_update(None, "user_version", 999).unwrap();
    let unknown = "account ok, state directory ok, daemon failed, version unknown, database unknown, keys unknown";
    assert_eq!(doctor(&tendle), (1, format!("{unknown}, {untried}, {agents}")));
}

#[test]
fn the_systemd_unit_names_this_binary_and_state_directory_as_plain_text() {
    let mut tendle = Tendle::new();
    tendle.home = tendle.path("my \"100%\"\nstate");
    assert!(tendle.ok("daemon install").contains("systemctl --user enable --now tendle"));
    let unit = tendle.read(".config/systemd/user/tendle.service");
    assert!(
        unit.contains(&format!("\nExecStart=\"{}\" daemon run --supervised\n", tendle.program[0])),
        "{unit}"
    );
    assert!(
        unit.contains(r#"/my \"100%%\"\x0astate""#) && unit.contains("\nKillMode=process\n"),
        "{unit}"
    );
}

#[test]
fn a_daemon_under_a_service_manager_is_not_replaced_behind_its_back() {
    let tendle = Tendle::new();
    let mut daemon = tendle.command("daemon run --supervised").spawn().unwrap();
    until(|| tendle.daemon_pid().is_some());
    tendle.ok("run -d --name a -- exec sleep 600");
    let (program, spawner) = (tendle.pid("a"), parent(parent(tendle.pid("a"))));
    daemon.kill().unwrap();
    daemon.wait().unwrap();
    until(|| !is_alive(spawner));
    assert_eq!((tendle.daemon_pid(), tendle.pid("a")), (None, program));
}
