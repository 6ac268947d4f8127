//! What must hold whatever an agent says.

use serde_json::{Value, json};

use super::{Effect, Entry, Standing, tests::Bench};
use crate::{Id, output::MAX_PAYLOAD_BYTES};

/// As deep as a line may nest, and deeper than what holds it could.
fn nest() -> String {
    "[".repeat(125) + &"]".repeat(125)
}

fn seeds() -> [String; 5] {
    let update =
        |it: Value| json!({"method": "session/update", "params": {"sessionId": "s", "update": it}});
    let ask = |call: Value| {
        let options = json!([{"optionId": "yes", "kind": "allow_once"}, {"optionId": "no", "kind": "reject_once"}]);
        json!({"id": "q", "method": "session/request_permission", "params": {"toolCall": call, "options": options}})
    };
    let lines = |all: &[Value]| all.iter().map(|it| format!("{it}\n")).collect::<String>();
    let diff = json!({"type": "diff", "path": "/w/../a", "oldText": "a\nb", "newText": "a\né"});
    let output = json!({"type": "content", "content": {"type": "text", "text": "日本"}});
    let text =
        json!({"sessionUpdate": "agent_message_chunk", "messageId": "1", "content": {"text": "é"}});
    [
        lines(&[
            update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "kind": "edit", "locations": [{"path": "~/a"}], "content": [diff]})),
            ask(json!({"toolCallId": "1"})),
            json!({"method": "$/cancel_request", "params": {"requestId": "q"}}),
            update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "failed", "content": [output]})),
        ]),
        lines(&[
            update(json!({"sessionUpdate": "plan", "entries": [{"content": "a", "status": "pending"}]})),
            update(text),
            json!({"id": 3, "result": {"stopReason": "end_turn"}}),
        ])
        .replace('é', r"\ud83d\ude00\ud83d"),
        lines(&[
            ask(json!({"kind": "execute", "title": "t", "rawInput": {"command": ["sh", "-c", "ls"], "args": "a"}})),
            json!({"id": 3, "error": {"message": "m", "data": {"details": "d"}}}),
        ]),
        lines(&[
            json!({"id": 1, "result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}}),
            json!({"id": 2, "result": {"sessionId": "s", "configOptions": [{"id": "m", "category": "model"}]}}),
            json!({"id": 7, "method": "fs/read_text_file"}),
        ]),
        lines(&[ask(json!({}))]).replace(r#""q""#, &nest()),
    ]
}

fn check(bench: &mut Bench, lines: &[u8]) {
    for line in lines.split(|byte| *byte == b'\n') {
        let effects = bench.with(|desk, scene| {
            (scene.mode, scene.model) = (Some("ask"), Some("m"));
            desk.hear(line, scene);
            std::mem::take(&mut scene.effects)
        });
        for effect in effects {
            if let Effect::Entry(entry) = effect {
                let json = entry.encode();
                assert!(json.len() <= MAX_PAYLOAD_BYTES);
                serde_json::from_slice::<Entry>(&json).unwrap();
            }
        }
        let talk = &mut bench.desk.standing.talk;
        for sent in std::mem::take(&mut talk.outbox).lines() {
            let sent: Value = serde_json::from_str(sent).unwrap();
            assert_ne!(sent["result"]["outcome"]["outcome"], "selected", "nobody has decided");
        }
    }
    // The store wraps it in more levels, and the next daemon has to read it.
    let stored = json!([[[[bench.desk.standing]]]]).to_string();
    serde_json::from_str::<[[[[Standing; 1]; 1]; 1]; 1]>(&stored).unwrap();
    bench.with(|desk, scene| desk.end_process("killed", scene));
    assert!(!bench.desk.is_waiting());
}

#[test]
fn an_agents_lines_allow_nothing_and_leave_a_desk_that_can_be_stored() {
    tendle_fuzz::run(&seeds(), 8 << 20, |lines| {
        let (mut starting, mut working) = (Bench::default(), Bench::default());
        starting.desk.standing.talk.greet(0);
        check(&mut starting, lines);
        working.with(|desk, scene| desk.tell(Id(1), "go", "me", scene)).unwrap();
        working.settle();
        check(&mut working, lines);
    });
}
