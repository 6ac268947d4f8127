//! The adapter contract: manifests, config delivery, capabilities and memory.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::support::*;

const SLEEP: &str = "exec sleep 600";

#[test]
fn a_bad_registration_names_its_cause_and_writes_nothing() {
    let tendle = Tendle::new();
    fs::write(tendle.path("adapter.toml"), manifest(SLEEP, "").replace("args", "argz")).unwrap();
    let said = tendle.fails("register a --manifest .", 1, "invalid_manifest");
    assert!(said.contains("adapter.toml, line 6: unknown field `argz`"), "{said}");
    fs::write(tendle.path("binary"), b"\xff\xfea\0").unwrap();
    assert!(tendle.fails("register a --manifest binary", 1, "invalid_manifest").contains("UTF-8"));
    tendle.fails("register a --manifest /dev/zero", 1, "invalid_manifest");
    tendle.fails("register a --manifest missing", 3, "not_found");
    tendle.fails("register a --kind unheard-of", 2, "unknown_kind");
    tendle.fails("register a --kind mock --set restart.policy=sometimes", 1, "invalid_value");
    assert_eq!(
        (&tendle.json("list")["instances"], tendle.home.join("sessions").exists()),
        (&json!([]), false)
    );
}

#[test]
fn the_mock_kind_can_be_configured_and_says_that_it_cannot_start() {
    let tendle = Tendle::new();
    tendle.ok("agent register a --kind mock");
    tendle.ok("config set a model m");
    tendle.fails("register a --kind mock", 2, "duplicate_name");
    assert!(tendle.fails("start a", 1, "start_failed").contains("no launch command"));
    for verb in ["stop a", "pause a", "resume a", "send a hello", "wait a"] {
        assert!(tendle.fails(verb, 4, "wrong_state").contains("tendle start a"), "{verb}");
    }
    let shown = tendle.show("a");
    assert_eq!(
        [&shown["state"], &shown["kind"], &shown["restart_policy"]],
        ["registered", "mock", "on-failure"]
    );
}

#[test]
fn config_reaches_the_program_as_its_manifest_says() {
    let mut tendle = Tendle::new();
    tendle.variables.extend([("CANARY", "leak".into()), ("WANTED", "passed".into())]);
    let targets = r#"[config]
model = { env = "MODEL" }
"restart.limit" = { flag = "--limit" }
"cost.rate.input" = { flag = "--rate" }
"budget.tokens.per_run" = { file = { path = "etc/bot.toml", key = "run.tokens" } }"#;
    let script = "echo $PWD; echo $FIXED $MODEL $EXTRA $WANTED $CANARY $OPENAI_BASE_URL $OPENAI_API_KEY; echo $*";
    let settings = "--set model=m --set restart.limit=2 --set cost.rate.input=3 --set agent.EXTRA=$(x) --set env.pass=WANTED";
    let home = tendle.register(
        "a",
        &manifest(script, targets),
        &format!("{settings} --set budget.tokens.per_run=70"),
    );
    tendle.ok("start a --detach");
    assert_eq!(
        tendle.printed("a", 3),
        [home.to_str().unwrap(), "manifest m $(x) passed", "--rate 3 --limit 2"]
    );
    let file = || fs::read_to_string(home.join("etc/bot.toml")).unwrap();
    assert!(file().ends_with("[run]\ntokens = \"70\"\n"), "{}", file());

    tendle.ok("wait a");
    tendle.ok("config unset a budget.tokens.per_run");
    tendle.ok("config set a process.directory /usr");
    tendle.ok("start a");
    assert_eq!((&tendle.printed("a", 6)[3][..], file().contains("70")), ("/usr", false));
}

#[test]
fn a_relative_exec_is_found_beside_the_manifest_and_a_missing_one_fails_the_start() {
    let tendle = Tendle::new();
    tendle.register("a", &manifest("", "").replace("\"sh\"", "\"./agent\""), "");
    assert!(tendle.fails("start a", 1, "start_failed").contains("'./agent' was not found"));
    assert_eq!(tendle.show("a")["state"], "failed");
    fs::write(tendle.path("agent"), "#!/bin/sh\necho found").unwrap();
    fs::set_permissions(tendle.path("agent"), fs::Permissions::from_mode(0o700)).unwrap();
    tendle.ok("start a");
    assert_eq!(tendle.printed("a", 1), ["found"]);
}

#[test]
fn declared_commands_run_around_pause_resume_and_stop() {
    let tendle = Tendle::new();
    let hook = |name: &str| {
        let script =
            format!("echo {name} $FIXED $(cut -d' ' -f3 /proc/$(cat pid)/stat | tr R S) >>hooks");
        format!("[lifecycle.{name}]\nexec = \"sh\"\nargs = {}\n", json!(["-c", script]))
    };
    let home = tendle.register(
        "a",
        &manifest(
            &format!("echo $$ >pid; echo up; {SLEEP}"),
            &["pause", "resume", "stop"].map(hook).concat(),
        ),
        "",
    );
    tendle.ok("start a");
    tendle.printed("a", 1);
    tendle.fails("start a", 4, "wrong_state");
    tendle.ok("pause a");
    until(|| is_frozen(tendle.pid("a")));
    tendle.fails("pause a", 4, "wrong_state");
    tendle.fails("send a hello", 4, "wrong_state");
    tendle.ok("resume a");
    tendle.ok("stop a");
    let ran = fs::read_to_string(home.join("hooks")).unwrap().replace(" D\n", " S\n");
    assert_eq!(
        ran, "pause manifest S\nresume manifest S\nstop manifest S\n",
        "each ran beside a live program"
    );
}

#[test]
fn stop_does_not_wait_out_the_grace_period_for_a_paused_program_or_a_hung_command() {
    let tendle = Tendle::new();
    let hung = "[lifecycle.stop]\nexec = \"sleep\"\nargs = [\"600\"]";
    tendle.register("a", &manifest("trap '' TERM; echo up; while :; do sleep 1; done", hung), "");
    tendle.ok("start a");
    tendle.printed("a", 1);
    tendle.ok("pause a");
    tendle.ok("stop a");
    let log = tendle.ok("logs a");
    assert!(
        log.contains("SIGKILL after 2 s") && log.contains("the stop command timed out"),
        "{log}"
    );
    assert_eq!(tendle.show("a")["state"], "stopped");
}

#[test]
fn what_is_not_declared_is_unsupported_but_a_budget_still_freezes() {
    let tendle = Tendle::new();
    let script =
        format!("until [ -e go ]; do sleep 0.02; done; {}; {SLEEP}", usage_line("0", 10, 0));
    let home = tendle.register(
        "a",
        &manifest(&script, "").replace("linux", "macos"),
        "--set budget.tokens.cumulative=10",
    );
    tendle.ok("start a");
    tendle.fails("pause a", 5, "unsupported");
    tendle.fails("send a hello", 5, "unsupported");
    fs::write(home.join("go"), "").unwrap();
    tendle.ok("wait a --state paused --timeout 30");
    until(|| is_frozen(tendle.pid("a")));
    tendle.fails("resume a", 7, "budget_spent");
    tendle.ok("stop a");
    tendle.fails("start a", 7, "budget_spent");
}

#[test]
fn send_writes_a_line_to_adapters_and_detached_commands_alike() {
    let tendle = Tendle::new();
    tendle.register("a", &manifest("exec cat", ""), "");
    tendle.ok("start a");
    tendle.ok("run -d --name b -- exec cat");
    let long = format!("-\u{4}\u{15}{}", "x".repeat(20_000));
    for name in ["a", "b"] {
        tendle.ok(&format!("send {name} $(first)"));
        tendle.ok(&format!("send {name} {long}"));
        assert_eq!(tendle.printed(name, 2), ["$(first)", &long]);
    }
    tendle.register("deaf", &manifest(&format!("exec <&-; echo up; {SLEEP}"), ""), "");
    tendle.ok("start deaf");
    tendle.printed("deaf", 1);
    tendle.fails("send deaf hello", 5, "unsupported");
}

#[test]
fn memory_is_attached_while_idle_and_its_files_stay() {
    let tendle = Tendle::new();
    let script = format!("echo x >>$NOTES/seen; echo up; {SLEEP}");
    let home =
        tendle.register("a", &manifest(&script, "[config.\"memory.dir\"]\nenv = \"NOTES\""), "");
    let directory = home.join("memory");
    let expected = json!({
        "schema_version": 1, "instance": "a", "kind": "filesystem",
        "guarantee": "managed_dir_byte_durable", "dir": directory, "declared": true,
    });
    assert_eq!(
        [(); 2].map(|()| tendle.json("memory attach a --kind filesystem")),
        [expected.clone(), expected]
    );
    tendle.fails("memory attach a --kind native", 4, "wrong_state");
    tendle.ok("start a");
    tendle.printed("a", 1);
    tendle.fails("memory detach a", 4, "wrong_state");
    tendle.ok("stop a");
    assert_eq!(tendle.json("memory detach a"), json!({"schema_version": 1, "instance": "a"}));
    assert_eq!(tendle.json("memory attach a --kind native")["guarantee"], "home_persistence_only");
    assert_eq!(fs::read_to_string(directory.join("seen")).unwrap(), "x\n");
}

#[test]
fn a_replaced_adapter_keeps_its_home_and_a_removed_one_leaves_no_delivered_file() {
    let tendle = Tendle::new();
    let file = "[config.model]\nfile = { path = \"c.toml\", key = \"m\" }";
    let home = tendle.register("a", &manifest(SLEEP, ""), "--set model=kept");
    tendle.ok("start a");
    tendle.fails("register a --kind mock --replace", 4, "wrong_state");
    tendle.ok("stop a");
    assert_eq!(tendle.register("a", &manifest("tail -n 1 c.toml", file), "--replace"), home);
    tendle.ok("start a");
    tendle.ok("wait a");
    assert_eq!(tendle.printed("a", 1), ["m = \"kept\""]);
    tendle.ok("remove a");
    assert!(home.exists() && !home.join("c.toml").exists());
}
