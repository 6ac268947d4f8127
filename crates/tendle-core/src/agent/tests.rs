use std::{cell::Cell, collections::BTreeMap};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::{Code, Error, Id, Moment, config::Config};

/// A desk, and the agent's end of the pipe.
#[derive(Default)]
pub struct Bench {
    pub desk: Desk,
    config: Config,
    ids: Cell<u64>,
    /// Our requests that the agent has not answered, and its own that we have not.
    prompt: Option<Value>,
    questions: Vec<Value>,
    /// How often each text has reached the agent.
    heard: BTreeMap<String, u64>,
    allowed: u64,
}

impl Bench {
    pub fn with<T>(&mut self, work: impl FnOnce(&mut Desk, &mut Scene) -> T) -> T {
        let (name, fresh_id) =
            ("a".parse().unwrap(), || format!("r{}", self.ids.replace(self.ids.get() + 1)));
        let approvals = &self.config.settings().approvals;
        let mut scene = Scene {
            name: &name,
            now: Moment(0),
            directory: "/w",
            top: "/w",
            is_sandbox: true,
            mode: None,
            model: None,
            memory_server: None,
            approvals,
            is_out_of_budget: false,
            fresh_id: &fresh_id,
            effects: Vec::new(),
        };
        work(&mut self.desk, &mut scene)
    }

    fn say(&mut self, message: Value) {
        self.with(|desk, scene| desk.hear(message.to_string().as_bytes(), scene));
    }

    /// What the engine and a willing agent do by themselves.
    pub fn settle(&mut self) {
        self.desk.standing.unsaved = None;
        self.desk.standing.talk.is_absent().then(|| self.desk.standing.talk.greet(0));
        self.with(Desk::begin_turn);
        let outbox = std::mem::take(&mut self.desk.standing.talk.outbox);
        for message in outbox.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let id = message["id"].clone();
            match message["method"].as_str() {
                Some("initialize") => self.say(json!({"id": id, "result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}})),
                Some("session/new" | "session/load") => self.say(json!({"id": id, "result": {"sessionId": "s"}})),
                Some("session/prompt") => {
                    assert_eq!(self.prompt.replace(id), None, "one at a time");
                    *self.heard.entry(message["params"]["prompt"][0]["text"].as_str().unwrap().into()).or_default() += 1;
                }
                Some(_) => {}
                None => {
                    self.questions.remove(self.questions.iter().position(|open| *open == id).expect("answered once"));
                    self.allowed += u64::from(message["result"]["outcome"]["optionId"] == "yes");
                }
            }
        }
        (!outbox.is_empty()).then(|| self.settle());
    }

    fn ask(&mut self, call: Value) {
        let id = json!(self.ids.get());
        let options = json!([{"optionId": "ever", "kind": "allow_always"}, {"optionId": "yes", "kind": "allow_once"}, {"optionId": "no", "kind": "reject_once"}]);
        self.questions.push(id.clone());
        self.say(json!({"id": id, "method": "session/request_permission", "params": {"toolCall": call, "options": options}}));
    }

    /// `None` if a person is asked.
    fn verdict(settings: &[(&str, &str)], call: &Value) -> Option<bool> {
        let values: BTreeMap<String, String> = settings
            .iter()
            .map(|(key, value)| (format!("approval.{key}"), value.to_string()))
            .collect();
        let mut bench = Self { config: values.try_into().unwrap(), ..Self::default() };
        bench.settle();
        bench.ask(call.clone());
        bench.settle();
        bench.desk.approvals.is_empty().then_some(bench.allowed == 1)
    }
}

#[test]
fn an_approval_that_a_checkpoint_had_not_delivered_is_not_used_from_it() {
    let mut bench = Bench::default();
    bench.with(|desk, scene| desk.tell(Id(1), "work", "me", scene)).unwrap();
    bench.settle();
    bench.ask(json!({"kind": "execute"}));
    let id = bench.desk.approvals[0].id.clone();
    bench.with(|desk, scene| desk.decide(&id, true, "me", scene)).unwrap();
    let (saved, asked) = (bench.desk.standing.talk.clone(), bench.questions.clone());
    bench.settle();

    bench.questions = asked;
    bench.with(|desk, scene| desk.rewind(&saved, true, scene));
    bench.settle();
    assert_eq!((bench.allowed, bench.questions.len()), (1, 0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_lost_run_twice_or_allowed_without_a_person(steps in prop::collection::vec(0..12_u8, 0..120)) {
        let (mut bench, mut retries, mut approved, mut told) = (Bench::default(), BTreeMap::<u64, u64>::new(), 0, 0);
        for step in steps {
            let (before, heard_before) = (bench.desk.queue.clone(), bench.heard.clone());
            let first = bench.desk.approvals.first().map(|it| it.id.clone());
            match step {
                0..3 => {
                    told += 1;
                    (0..2).for_each(|_| _ = bench.with(|desk, scene| desk.tell(Id(told), &told.to_string(), "me", scene)).unwrap());
                }
                3 | 4 if bench.prompt.is_some() => {
                    let id = bench.prompt.take();
                    bench.say(if step == 3 { json!({"id": id, "result": {"stopReason": "end_turn"}}) } else { json!({"id": id, "error": {}}) });
                }
                5 => {
                    bench.with(|desk, scene| desk.end_process("killed", scene));
                    (bench.prompt, bench.questions) = (None, Vec::new());
                }
                6 if bench.prompt.is_some() => bench.ask(json!({"kind": "execute"})),
                7 => if let Some(id) = first {
                    approved += 1;
                    bench.with(|desk, scene| desk.decide(&id, true, "me", scene)).unwrap();
                },
                8 => if bench.with(|desk, scene| desk.retry("me", scene)).is_ok() {
                    *retries.entry(before.blocker().unwrap().number).or_default() += 1;
                },
                9 => _ = bench.with(|desk, scene| desk.resume("fine", "me", scene)),
                10 => _ = bench.with(|desk, scene| desk.interrupt("me", scene)),
                _ => bench.desk.standing = serde_json::from_value(json!(bench.desk.standing)).unwrap(),
            }
            bench.settle();

            let queue = &bench.desk.queue;
            prop_assert_eq!((queue.instructions.len() as u64, bench.allowed), (told, approved));
            prop_assert_eq!(bench.questions.len(), bench.desk.approvals.len());
            prop_assert!(before.hold.is_none() || matches!(step, 8 | 9) || bench.heard == heard_before);
            prop_assert!(queue.unfinished().skip(1).all(|it| it.state == Progress::Queued));
            prop_assert!(queue.hold.is_some() || queue.unfinished().next().is_none() || bench.prompt.is_some());
            for it in queue.instructions.iter() {
                let runs = retries.get(&it.number).unwrap_or(&0) + u64::from(it.state != Progress::Queued);
                prop_assert_eq!(bench.heard.get(&*it.text).unwrap_or(&0), &runs);
                let is_news = before.get(it.number).is_some_and(|was| was.state != it.state);
                prop_assert!(!is_news || !matches!(it.state, Progress::Failed | Progress::Unknown) || queue.blocker() == Some(it));
            }
        }
    }
}

fn command(command: impl Into<Value>) -> Value {
    json!({"kind": "execute", "rawInput": {"command": command.into()}})
}

fn edit(paths: &[&str]) -> Value {
    json!({"kind": "edit", "locations": paths.iter().map(|path| json!({"path": path})).collect::<Vec<_>>()})
}

#[test]
fn a_star_that_allows_never_stands_for_a_second_command_or_a_path_outside() {
    let rules = [
        ("rule.a", "allow execute cargo test*"),
        ("rule.b", "allow edit *.rs"),
        ("rule.c", "deny any *secret*"),
    ];
    for (call, expected) in [
        (command("cargo test -p core"), Some(true)),
        (command(["/bin/bash", "-lc", "cargo test"]), Some(true)),
        (command(["./bash", "-lc", "cargo test"]), None),
        (command("cargo test; rm -r ."), None),
        (command("cargo test $(rm -r .)"), None),
        (command("cargo test\nrm -r ."), None),
        (command(format!("cargo test {}; rm -r .", "x".repeat(20_000))), Some(false)),
        (command("cargo test && cat secrets"), Some(false)),
        (edit(&["/w/src/a.rs", "b.rs"]), Some(true)),
        (edit(&["/w/a.rs", "/w/Makefile"]), None),
        (edit(&["/w/../etc/a.rs"]), None),
        (edit(&["/w/a.rs", "/w/secret.rs"]), Some(false)),
        (edit(&["/workspace/a.rs"]), Some(true)),
        (edit(&["~/../a.rs"]), None),
        (json!({"kind": "edit", "title": "Edit /etc/a.rs"}), None),
        (
            json!({"kind": "execute", "title": format!("cargo test {}; rm -r .", "x".repeat(600))}),
            Some(false),
        ),
        (
            json!({"kind": "execute", "rawInput": {"command": "cargo", "args": ["test"]}}),
            Some(true),
        ),
    ] {
        assert_eq!(Bench::verdict(&rules, &call), expected, "{:.200}", call.to_string());
    }
}

#[test]
fn each_mode_allows_what_it_says_and_a_denial_beats_it() {
    let calls =
        [edit(&["/w/a"]), edit(&["/w2/a"]), edit(&[]), command("ls"), json!({"kind": "host"})];
    let allowed =
        |mode| calls.each_ref().map(|call| Bench::verdict(&[("mode", mode)], call) == Some(true));
    assert_eq!(allowed("ask"), [false; 5]);
    assert_eq!(allowed("edits"), [true, false, false, false, false]);
    assert_eq!(allowed("sandbox"), [true; 5], "an agent cannot pass its tool off as a host");
    assert_eq!(
        Bench::verdict(&[("mode", "sandbox"), ("rule.a", "deny execute")], &command("ls")),
        Some(false)
    );
}

#[test]
fn an_exact_rule_covers_its_request_and_no_other() {
    let text = r"ls *.rs | grep a\*b \\";
    let tool = Tool { kind: ToolKind::Execute, subjects: vec![text.into()], ..Tool::default() };
    let rule = Rule::exactly(true, &tool).unwrap().remove(0);
    assert_eq!(Bench::verdict(&[("rule.a", &rule)], &command(text)), Some(true));
    assert_eq!(
        Bench::verdict(&[("rule.a", &rule)], &command(text.replace("*.rs", "main.rs"))),
        None
    );
    assert_eq!(Rule::exactly(true, &Tool::default()), None);
    let vague = Tool { title: "Run tool".into(), has_input: true, ..Tool::default() };
    assert_eq!(Rule::exactly(true, &vague), None);
    let push = json!({"kind": "execute", "rawInput": {"command": "git", "args": ["push"]}});
    assert_eq!(Bench::verdict(&[("rule.a", "allow execute git")], &push), None);
    let other = json!({"rawInput": {"command": "ls; rm -r ."}});
    assert_eq!(Bench::verdict(&[("rule.a", "allow any ls*")], &other), None);
    assert!(
        ["allow", "permit edit", "allow edits", "allow host a.com"]
            .iter()
            .all(|text| text.parse::<Rule>().is_err())
    );
}

#[test]
fn a_side_call_neither_fails_a_turn_nor_saves_it() {
    let failure = || Some(Error::new(Code::Unpriced, "", ""));
    let has_failed = |calls: &[(u64, Option<Error>)]| {
        let mut verdict = Verdict::default();
        calls.iter().for_each(|(bytes, failure)| verdict.note(*bytes, failure.clone()));
        verdict.failure.is_some()
    };
    assert!(
        !has_failed(&[(40_000, None), (900, failure())])
            && !has_failed(&[(900, failure()), (40_000, None)])
    );
    assert!(
        has_failed(&[(40_000, failure()), (900, None)])
            && !has_failed(&[(40_000, failure()), (40_000, None)])
    );
}

#[test]
fn a_call_after_a_compaction_counts() {
    let mut verdict = Verdict::default();
    verdict.note(600_000, Some(Error::new(Code::UpstreamFailed, "", "")));
    verdict.note(30_000, None);
    assert_eq!(verdict.failure, None);
}

#[test]
fn a_tool_call_without_a_status_is_shown_when_its_process_ends() {
    let mut bench = Bench::default();
    bench.with(|desk, scene| desk.tell(Id(1), "deploy", "me", scene)).unwrap();
    bench.settle();
    let update = json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "make deploy"});
    bench.say(json!({"method": "session/update", "params": {"update": update}}));
    let first = bench.with(|desk, scene| {
        desk.end_process("it crashed", scene);
        scene.effects.remove(0)
    });
    assert!(
        matches!(first, Effect::Entry(Entry::Tool { summary, .. }) if summary.ends_with("make deploy"))
    );
}

#[test]
fn an_agents_error_is_told_in_words() {
    let told = |data| wire::Failure { message: "Internal error".into(), data }.in_words();
    assert_eq!(told(Some(json!({"details": "no\n\nbinary"}))), "Internal error: no binary");
    assert_eq!(told(Some(json!({"status": 500}))), r#"Internal error {"status":500}"#);
}

#[test]
fn any_entry_fits_a_frame() {
    let text = "\u{1}日".repeat(100_000);
    let plan = Entry::Plan { steps: vec![(cut(&text, 500), String::new()); 1000] };
    for entry in [Entry::Instruction { id: "1".into(), text }, plan] {
        let json = entry.encode();
        assert!(
            (20_000..=crate::output::MAX_PAYLOAD_BYTES).contains(&json.len())
                && serde_json::from_slice::<Entry>(&json).is_ok()
        );
    }
}

#[test]
fn a_new_message_begins_a_paragraph_and_a_link_is_shown() {
    let (mut bench, mut shown) = (Bench::default(), String::new());
    bench.settle();
    let text = |text| json!({"type": "text", "text": text});
    let link = json!({"type": "resource_link", "name": "a", "uri": "file:///w/a"});
    for (id, content) in [("1", text("Do")), ("1", text("ne.")), ("2", text("See ")), ("2", link)] {
        let update =
            json!({"sessionUpdate": "agent_message_chunk", "messageId": id, "content": content});
        let line = json!({"method": "session/update", "params": {"update": update}}).to_string();
        bench.with(|desk, scene| {
            desk.hear(line.as_bytes(), scene);
            if let [Effect::Text(text)] = &scene.effects[..] {
                shown += text;
            }
        });
    }
    assert_eq!(shown, "Done.\n\nSee file:///w/a");
}

/// What the transcript gets of these updates, and of the process's end.
fn shown(updates: &[&str]) -> Vec<Entry> {
    let mut bench = Bench::default();
    bench.with(|desk, scene| desk.tell(Id(1), "go", "me", scene)).unwrap();
    bench.settle();
    bench.with(|desk, scene| {
        for update in updates {
            let line = format!(r#"{{"method":"session/update","params":{{"update":{update}}}}}"#);
            desk.hear(line.as_bytes(), scene);
        }
        desk.end_process("it crashed", scene);
        let entry = |it| if let Effect::Entry(entry) = it { Some(entry) } else { None };
        scene.effects.drain(..).filter_map(entry).collect()
    })
}

fn outputs(entries: &[Entry]) -> Vec<&str> {
    let outputs = entries.iter().filter_map(|it| match it {
        Entry::ToolEnded { output, .. } => Some(&output[..]),
        _ => None,
    });
    outputs.collect()
}

#[test]
fn a_bad_item_or_field_spoils_only_itself() {
    let entries = shown(&[
        r#"{"sessionUpdate":"plan","entries":[{"content":7},{"content":"a","status":"pending"}]}"#,
        r#"{"sessionUpdate":"tool_call","title":7,"locations":"x","status":"failed","content":[
            null,{"type":"diff"},{"type":"content","content":{"text":"cut \ud83d"}}]}"#,
    ]);
    assert_eq!(entries[0], Entry::Plan { steps: vec![("a".into(), "pending".into())] });
    assert_eq!(outputs(&entries), ["cut \u{fffd}"]);
}

#[test]
fn no_rule_allows_an_edit_for_the_paths_that_could_be_read() {
    let call = json!({"kind": "edit", "locations": [{"path": "a.rs"}, {"path": ["/etc/a"]}]});
    for setting in [("mode", "edits"), ("rule.a", "allow edit *.rs")] {
        assert_eq!(Bench::verdict(&[setting], &edit(&["a.rs"])), Some(true));
        assert_eq!(Bench::verdict(&[setting], &call), None);
    }
}

#[test]
fn a_tools_last_output_is_shown_though_its_end_has_none_or_never_comes() {
    let update = |id, status, text: Option<&str>| {
        let content = text.map(|text| json!([{"type": "content", "content": {"text": text}}]));
        json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content}).to_string()
    };
    let updates = [
        update("1", "in_progress", Some("one")),
        update("2", "in_progress", Some("half")),
        update("3", "pending", Some("a description")),
        update("1", "in_progress", Some("one two")),
        update("1", "completed", None),
    ];
    assert_eq!(outputs(&shown(&updates.each_ref().map(String::as_str))), ["one two", "half"]);
}
