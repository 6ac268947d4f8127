//! By keywords, with no model.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn any_cue_is_text_and_finds_the_entry_that_holds_it() {
    let tendle = Tendle::new();
    let cues = ["ABC-123", "src/a.rs", "don't", "std::fs", "say \"hi", "AND", "*", "--force"];
    for decoy in ["ABC-1234 and src/b.rs do say hi", "std and fs force a.rs"] {
        tendle.remember(decoy);
    }
    let texts = cues.map(|cue| format!("we wrote {cue} there"));
    texts.iter().for_each(|text| drop(tendle.remember(text)));
    for (cue, text) in cues.iter().zip(&texts) {
        assert_eq!(&tendle.recalled("", cue)[0], text);
    }
    for (text, word) in
        [("部署之前必须先运行数据库迁移", "数据库"), ("テストは毎晩実行されます", "実行")]
    {
        tendle.remember(text);
        assert_eq!(tendle.recalled("", word), [text]);
    }
    assert!(text(&tendle.output("memory recall wrote").stderr).contains("keywords only"));
}

#[test]
fn writing_back_what_was_recalled_adds_nothing() {
    let tendle = Tendle::new();
    tendle.import("", &json!({"text": "Tests need Docker.", "id": "a", "at": "2020-01-01T00:00:00Z", "touched": "2020-01-01T00:00:00Z"}).to_string());
    let score = || tendle.memory("recall", "docker")["hits"][0]["score"].as_f64().unwrap();
    let before = score();
    let call = json!({"id": 1, "method": "tools/call", "params": {"name": "memory_write", "arguments": {"text": "the tests need Docker"}}});
    let answers =
        text(&tendle.with_input("mcp", format!("{call}\n").repeat(200).as_bytes()).stdout);
    assert_eq!(answers.matches(r#""merged":true"#).count(), 200);
    assert!(score() <= before);
    let all = tendle.json_lines("memory export");
    assert_eq!((all.len(), all[0]["history"].as_array().unwrap().len()), (1, 2));
}

#[test]
fn clones_share_a_scope_and_namesakes_do_not() {
    let tendle = Tendle::new();
    let script = "for it in one two; do git init -q $it/api; git -C $it/api -c user.name=a -c user.email=a@b commit -q --allow-empty -m $it; done
        git -C one/api worktree add -q ../../tree; mkdir one/api/sub; git clone -q one/api copy";
    let made =
        Command::new("sh").args(["-ec", script]).env_clear().current_dir(tendle.path("")).status();
    assert!(made.unwrap().success());
    let inside = |folder, line| {
        text(&tendle.command(line).current_dir(tendle.path(folder)).output().unwrap().stdout)
    };
    inside("one/api", "memory write needle");
    let finds = |folder| inside(folder, "memory recall needle").contains("needle");
    assert_eq!(
        ["one/api", "tree", "one/api/sub", "copy", "two/api"].map(finds),
        [true, true, true, true, false]
    );
    assert!(tendle.why_nothing("", "needle").contains("--all-scopes"));
    assert_eq!(tendle.recalled("--all-scopes", "needle"), ["needle"]);
}

#[test]
fn a_repository_keeps_its_scope_as_it_gets_a_commit_and_an_origin() {
    let tendle = Tendle::new();
    let git = |line: &str| {
        assert!(
            Command::new("git")
                .args(line.split(' '))
                .env_clear()
                .current_dir(tendle.path(""))
                .status()
                .unwrap()
                .success()
        )
    };
    git("init -q");
    tendle.remember("needle");
    for step in [
        "-c user.name=a -c user.email=a@b commit -q --allow-empty -m a",
        "remote add origin git@example.com:a/b",
    ] {
        git(step);
        assert_eq!(tendle.recalled("", "needle"), ["needle"]);
    }
}

#[test]
fn an_entry_fades_comes_back_and_is_pruned_only_when_agreed() {
    let tendle = Tendle::new();
    assert_eq!(tendle.why_nothing("", "old"), "the store is empty");
    let old = |id: &str, tier| json!({"id": id, "text": format!("old {id}"), "tier": tier, "at": "2020-01-01T00:00:00Z"});
    tendle.import(
        "",
        &format!("{}\n{}\n{}", old("kept", "ltm"), old("revived", "stm"), old("faded", "stm")),
    );
    assert_eq!(tendle.recalled("", "old"), ["old kept"]);
    assert!(tendle.why_nothing("", "faded").contains("--archived"));
    assert!(tendle.why_nothing("--tier stm", "kept").contains("--tier ltm"));
    tendle.ok("memory reinforce revived");
    assert_eq!(tendle.recalled("--tier stm", "old"), ["old revived"]);
    assert_eq!(tendle.json("memory promote revived")["tier"], "ltm");
    assert_eq!(tendle.json("memory demote kept")["state"], "active");
    tendle.fails("memory prune", 2, "usage");
    assert_eq!(tendle.recalled("--archived", "faded"), ["old faded"]);
    assert_eq!(tendle.json("memory prune --yes")["entries"][0]["id"], "faded");
    assert_eq!(tendle.json("memory stats")["entries"], 2);
}

#[test]
fn only_an_accepted_edge_supersedes_and_an_export_keeps_it_all() {
    let tendle = Tendle::new();
    let [old, new] = ["port 80", "port 81"].map(|text| tendle.remember(text));
    tendle.ok(&format!("memory promote {old}"));
    let edge = tendle.json(&format!("memory link {new} supersedes {old}"))["edges"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(tendle.recalled("", "port").len(), 2);
    tendle.ok(&format!("memory accept {edge}"));
    let backup = tendle.ok("memory export");
    tendle.memory(&format!("revise {new}"), "port 82");
    assert_eq!(tendle.import("", &backup)["revised"], 0);
    tendle.ok("daemon stop");
    assert_eq!(tendle.recalled("--tier ltm", "port"), ["port 82"]);

    tendle.import("--scope copy", &tendle.ok("memory export"));
    assert_eq!(tendle.recalled("--scope copy", "port"), ["port 82"]);
    assert!(tendle.ok(&format!("memory inspect {new} --scope copy")).contains("port 81"));
    tendle.ok(&format!("memory reject {edge}"));
    assert_eq!(tendle.recalled("", "port").len(), 2);
    assert_eq!(tendle.json(&format!("memory graph {old}"))["edges"][0]["state"], "rejected");
    assert!(tendle.ok("memory export --format markdown").contains("\n    port 82\n"));
}

#[test]
fn a_bad_line_is_named_and_nothing_is_imported() {
    let tendle = Tendle::new();
    let long = json!({"text": "x".repeat(16 * 1024 + 1)}).to_string();
    for bad in [
        "{",
        "[]",
        "{}",
        r#"{"text":" "}"#,
        r#"{"text":"b","tier":"x"}"#,
        r#"{"text":"b","at":"May"}"#,
        r#"{"text":"b","id":"a"}"#,
        &long,
    ] {
        fs::write(tendle.path("bad"), format!("{{\"text\":\"a\",\"id\":\"a\"}}\n\n{bad}")).unwrap();
        assert!(
            tendle.fails("memory import bad", 1, "invalid_value").starts_with("line 3: "),
            "{bad:.40}"
        );
    }
    assert_eq!(tendle.json("memory stats")["entries"], 0);
    assert_eq!(
        tendle.import("", "\u{feff}{\"text\":\"one\"}\r\n\r\n{\"text\":\"two\"}")["added"],
        2
    );
}

#[test]
fn no_credential_and_nothing_forgotten_is_on_disk() {
    let (tendle, secret) = (Tendle::new(), format!("ghp_{}", "a1B2".repeat(9)));
    let id = tendle.remember(&format!("CI logs in with {secret}"));
    tendle.memory(&format!("revise {id}"), &format!("it is {secret}"));
    tendle.import("", &json!({"text": secret}).to_string());
    let regretted = tendle.remember("a regretted remark");
    let is_stored =
        |text: &str| tendle.stored().iter().any(|(_, contents)| contents.contains(text));
    assert!(is_stored("regretted") && !is_stored(&secret));
    tendle.ok(&format!("memory forget {regretted}"));
    assert!(!is_stored("regretted") && tendle.recalled("", "regretted").is_empty());
    tendle.fails(&format!("memory inspect {regretted}"), 3, "not_found");
}

#[test]
fn an_entry_is_flagged_once_its_file_has_changed() {
    let tendle = Tendle::new();
    fs::write(tendle.path("a.rs"), "one").unwrap();
    tendle.ok("memory write \x1b[2J-cited --file a.rs");
    let changed = || tendle.memory("recall", "cited")["hits"][0]["changed_files"].clone();
    assert_eq!(tendle.recalled("", "cited").len(), 1);
    assert_eq!(changed(), Value::Null);
    fs::write(tendle.path("a.rs"), "two").unwrap();
    assert_eq!(changed(), json!(["a.rs"]));
    assert!(!tendle.ok("memory recall cited").contains('\x1b'));
    tendle.fails("memory write x --file /etc/passwd", 3, "not_found");
}
