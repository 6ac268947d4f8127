//! The conformance run for adapter authors.

use std::fs;

use serde_json::Value;

use crate::support::*;

/// The exit code, and the verdicts after the manifest's own.
fn check(manifest: &str, seconds: u32) -> (i32, String) {
    let tendle = Tendle::new();
    fs::write(tendle.path("adapter.toml"), manifest).unwrap();
    let output = tendle.output(&format!("adapter check . --json --timeout {seconds}"));
    assert!(!tendle.home.exists(), "it leaves the user's state alone");
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    let verdict = |check: &Value| {
        format!("{} {}", check["name"].as_str().unwrap(), check["status"].as_str().unwrap())
    };
    let verdicts: Vec<_> =
        document["checks"].as_array().unwrap()[1..].iter().map(verdict).collect();
    (output.status.code().unwrap(), verdicts.join(", "))
}

const ALL_HELD: &str = "start ok, interaction ok, metering ok, pause ok, stop ok";

#[test]
fn a_sound_adapter_holds_everything() {
    let reporting = manifest(&format!("while read line; do {}; done", usage_line("0", 1, 1)), "");
    assert_eq!(check(&reporting, 30), (0, ALL_HELD.into()));

    let post = r#"a=${URL#http://}; h=${a%%/*}; exec 3<>/dev/tcp/${h/:/\/}
        printf 'POST /%s/v1/chat/completions HTTP/1.1\r\nhost: x\r\ncontent-length: 2\r\n\r\n{}' ${a#*/} >&3; exec cat"#;
    let calling = manifest(post, "[config.\"metering.base_url\"]\nenv = \"URL\"");
    assert_eq!(
        check(
            &calling.replace("\"sh\"", "\"bash\"").replace("self-reported", "engine-observed"),
            30
        ),
        (0, ALL_HELD.into())
    );
}

#[test]
fn each_broken_promise_is_found() {
    let stubborn = manifest(
        "trap '' TERM; echo KTESIO_USAGE {}; while :; do sleep 1; done",
        "[lifecycle.pause]\nexec = \"false\"",
    );
    assert_eq!(
        check(&stubborn, 1),
        (1, "start ok, interaction failed, metering failed, pause failed, stop failed".into())
    );
    let crashing = manifest("exit 1", "");
    assert_eq!(
        check(&crashing, 1),
        (
            1,
            "start failed, interaction unknown, metering unknown, pause unknown, stop unknown"
                .into()
        )
    );
}

#[test]
fn the_commands_in_the_manual_work_on_the_example_adapter() {
    let (tendle, root) = (Tendle::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let manual = fs::read_to_string(format!("{root}/docs/adapters.md")).unwrap();
    for line in manual
        .lines()
        .filter_map(|line| line.strip_prefix("tendle "))
        .filter(|line| line.contains("echo"))
    {
        assert!(
            tendle.command(line).current_dir(root).output().unwrap().status.success(),
            "{line}"
        );
    }
    assert_eq!(tendle.printed("echo", 2)[0], "gpt-4o heard: hello");
    let sample = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    tendle.register("sample", sample, "");
}
