//! Many sessions at once.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn names(document: &Value) -> Vec<&str> {
    document["instances"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["name"].as_str().unwrap())
        .collect()
}

#[test]
fn verbs_take_several_names_all_and_labels() {
    let tendle = Tendle::new();
    for (name, labels) in [
        ("a", "--label team=red --label night"),
        ("b", "--label team=red"),
        ("c", "--label team=blue"),
    ] {
        tendle.register(name, &manifest("exec sleep 600", ""), labels);
    }
    assert_eq!(names(&tendle.json("start --label team=red")), ["a", "b"]);
    assert_eq!(names(&tendle.json("list --label team --label night")), ["a"]);
    assert_eq!(names(&tendle.json("pause --all")), ["a", "b"]);
    tendle.fails("stop --label team=gren", 3, "not_found");
    tendle.fails("stop", 2, "usage");

    let partly = tendle.output("resume missing b");
    assert_eq!((partly.status.code(), text(&partly.stdout)), (Some(3), "b running\n".into()));
    let before = tendle.pid("b");
    assert_eq!(names(&tendle.json("restart --all")), ["a", "b"]);
    assert!(tendle.pid("b") != before && !is_alive(before));
    let partly = tendle.output("remove --all");
    assert_eq!((partly.status.code(), text(&partly.stdout)), (Some(4), "c removed\n".into()));
    tendle.ok("remove a b --force");
    assert_eq!(tendle.json("list")["instances"], json!([]));
}

#[test]
fn a_restarted_command_keeps_its_variables_and_directory() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name a --env GIVEN=kept -- echo $GIVEN $PWD; exec sleep 600");
    let first = tendle.printed("a", 1).remove(0);
    assert!(tendle.command("restart a").current_dir("/").status().unwrap().success());
    assert_eq!(tendle.printed("a", 2), [first.clone(), first]);
}

#[test]
fn floods_cost_bounded_memory_and_disk_and_block_nobody() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name endless -- exec cat /dev/urandom");
    tendle.ok("run -d --name line -- printf KTESIO_USAGE; head -c 100000000 /dev/zero");
    tendle.ok("run -d --name malformed -- yes 'KTESIO_USAGE {' | head -n 1000000");
    assert_eq!(tendle.ok("run -- echo heard"), "heard\n");
    tendle.ok("wait line malformed");
    tendle.ok("stop endless");
    assert_eq!(
        [&tendle.usage("line")["malformed_lines"], &tendle.usage("malformed")["malformed_lines"]],
        [1, 1_000_000]
    );
    assert_eq!(tendle.json_lines("logs endless --tail 5").len(), 5);

    let peak_kib = peak_own_kib(tendle.daemon_pid().unwrap());
    assert!(peak_kib < 20 << 10, "{peak_kib}");
    for session in fs::read_dir(tendle.home.join("sessions")).unwrap() {
        let segments = fs::read_dir(session.unwrap().path().join("spool")).unwrap();
        assert!(
            segments.map(|segment| segment.unwrap().metadata().unwrap().len()).sum::<u64>()
                < 35 << 20
        );
    }
}

#[test]
fn usage_explains_a_zero() {
    let tendle = Tendle::new();
    for (name, script) in
        [("unstarted", "true"), ("quiet", "true"), ("garbled", "echo KTESIO_USAGE 5")]
    {
        tendle.register(name, &manifest(script, ""), "");
    }
    tendle.ok("start quiet garbled");
    tendle.ok("wait quiet garbled");
    for (name, cause) in
        [("unstarted", "never been started"), ("quiet", "no usage lines"), ("garbled", "malformed")]
    {
        assert!(tendle.ok(&format!("usage {name}")).contains(cause), "{name}");
    }
}

#[test]
fn status_lists_only_what_needs_a_person_each_with_its_command() {
    let tendle = Tendle::new();
    tendle.ok("run -d --name fine -- exec sleep 600");
    assert_eq!(tendle.ok("status"), "Sessions: 1 running.\nNothing needs attention.\n");
    tendle.output("run --name broken -- exit 1");
    for (name, tokens) in [("spent", 1000), ("low", 800)] {
        tendle.ok(&format!(
            "run -d --name {name} --budget-tokens 1000 -- {}; exec sleep 600",
            usage_line("0", tokens, 0)
        ));
        until(|| tendle.counts(name)[0] == tokens);
    }
    tendle.ok("wait spent --state paused");
    let status = tendle.json("status");
    let hints: Vec<_> = status["attention"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["hint"].as_str().unwrap())
        .collect();
    let expected = [
        "`tendle start broken`",
        "`tendle budget raise spent --tokens 1000`, then `tendle resume spent`",
        "`tendle budget raise low",
    ];
    assert!(
        hints.len() == 3 && hints.iter().zip(expected).all(|(hint, part)| hint.contains(part)),
        "{hints:?}"
    );
}

#[test]
fn bash_completes_verbs_session_names_and_config_keys() {
    let tendle = Tendle::new();
    tendle.ok("register night-owl --kind mock");
    let directory = std::path::Path::new(&tendle.program[0]).parent().unwrap();
    for (words, expected) in [
        ("resu", "resume"),
        ("stop ni", "night-owl"),
        ("agent logs ni", "night-owl"),
        ("config get x restart.p", "restart.policy"),
    ] {
        let script = format!(
            r#"source <(tendle completions bash); COMP_WORDS=(tendle {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p tendle | grep -oP '(?<=-F )\S+') tendle "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let mut bash = std::process::Command::new("/bin/bash");
        bash.env_clear()
            .env("PATH", format!("{}:/usr/bin:/bin", directory.display()))
            .env("TENDLE_HOME", &tendle.home);
        assert_eq!(text(&bash.args(["-c", &script]).output().unwrap().stdout).trim(), expected);
    }
}

#[test]
fn restart_leaves_a_program_running_that_it_could_not_start_again() {
    let mut tendle = Tendle::new();
    tendle.variables.push(("KEPT", "first".into()));
    tendle.register("a", &manifest("echo $KEPT; exec sleep 600", ""), "--set env.pass=KEPT");
    tendle.ok("start a");
    tendle.printed("a", 1);
    let pid = tendle.pid("a");
    tendle.variables = vec![("PATH", "/nowhere".into())];
    assert!(tendle.fails("restart a", 1, "start_failed").contains("'sh' would not be found"));
    assert_eq!(tendle.pid("a"), pid);

    tendle.variables.clear();
    tendle.ok("restart a");
    assert_eq!(tendle.printed("a", 2), ["first", "first"]);
}
