//! The tools, as a session has them.

use serde_json::{Value, json};

use crate::support::*;

/// A shell command that calls one tool.
fn call(tool: &str, arguments: Value) -> String {
    let params = json!({"name": format!("memory_{tool}"), "arguments": arguments});
    format!(
        "echo '{}' | tendle mcp --scope other",
        json!({"id": 1, "method": "tools/call", "params": params})
    )
}

#[test]
fn what_one_sandbox_wrote_the_next_recalls_and_neither_leaves_its_scope() {
    let tendle = Tendle::saving();
    let secret = tendle.memory("write --scope other", "a hidden needle")["id"].clone();
    tendle.ok(&format!(
        "run --name first --memory=ours -- {}",
        call("write", json!({"text": "our needle"}))
    ));
    assert!(tendle.ok("memory export --scope ours").contains("session first"));

    tendle.ok("run --detach --name next -- sleep 600");
    let inside = |command: String| tendle.ok(&format!("exec next -- {command}"));
    let recall = |cue| inside(call("recall", json!({"cue": cue})));
    assert!(recall("needle").contains("tendle memory attach next"));
    tendle.ok("memory attach next --kind recall --scope ours");
    tendle.ok("park next");
    tendle.ok("daemon stop");
    tendle.ok("wake next");
    assert!(recall("needle").contains("our needle") && !recall("needle").contains("hidden"));
    assert!(!recall("hidden").contains("other"));
    assert!(
        inside(call("revise", json!({"id": secret, "text": "x"}))).contains(r#""isError":true"#)
    );
    assert_eq!(tendle.code("exec next -- tendle memory stats"), 5);
    tendle.ok("memory detach next");
    assert!(!recall("needle").contains("our needle"));
}

#[test]
fn on_the_host_the_tools_need_the_sessions_token() {
    let mut tendle = Tendle::new();
    let folder = std::path::Path::new(&tendle.program[0]).parent().unwrap().display().to_string();
    tendle.variables.push(("PATH", format!("{folder}:/usr/bin:/bin").into()));
    let write = call("write", json!({"text": "needle"}));
    let answer = tendle.ok(&format!("run --memory=ours -- TENDLE_MEMORY=x$TENDLE_MEMORY; {write}"));
    assert!(
        answer.contains("not open to you") && tendle.recalled("--all-scopes", "needle").is_empty()
    );
    tendle.ok(&format!("run --memory=ours -- {write}"));
    assert_eq!(tendle.recalled("--scope ours", "needle"), ["needle"]);
}

#[test]
fn a_session_gets_the_scope_of_its_own_workspace() {
    let tendle = Tendle::sandboxed();
    let made = std::process::Command::new("git")
        .args(["init", "-q"])
        .arg(tendle.path("repo"))
        .env_clear()
        .status();
    assert!(made.unwrap().success());
    tendle.ok("run --detach --name empty -- sleep 600");
    tendle.ok("run --detach --name copy --workspace repo -- sleep 600");
    assert!(tendle.ok("memory attach empty --kind recall").contains("the scope default "));
    assert!(tendle.ok("memory attach copy --kind recall").contains("/repo/.git@"));
}
