//! Programs that speak ACP badly, or not at all.

use crate::support::*;

#[test]
fn an_agent_that_cannot_get_ready_fails_with_the_cause_and_is_not_tried_again() {
    let tendle = Tendle::saving();
    let answer =
        |id: u8, body: &str| format!(r#"read x; echo '{{"jsonrpc":"2.0","id":{id},{body}}}'; "#);
    let greeting = answer(1, r#""result":{"protocolVersion":1}"#);
    for (number, (script, cause)) in [
        (answer(1, r#""result":{"protocolVersion":7}"#), "protocol version 7"),
        (
            greeting.clone() + &answer(2, r#""error":{"code":-32000,"message":"Log in first"}"#),
            "Log in first",
        ),
        (greeting + &answer(2, r#""result":{}"#), "no id"),
        (
            "echo Welcome!; ".into(),
            "did not get ready within 1 s; it printed what is not ACP: Welcome!",
        ),
        (
            "echo no module named acp >&2; exit; ".into(),
            "exited with code 0; its last words were: no module named acp",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("a{number}");
        let failure = tendle.fails(
            &format!(
                "run --name {name} --agent acp --set acp.start_timeout=1 -- {script}exec sleep 600"
            ),
            1,
            "start_failed",
        );
        let shown = tendle.show(&name);
        assert!(failure.contains(cause), "{failure}");
        assert_eq!(
            (&shown["state"], &shown["activity"], &shown["restart_count"]),
            (&"failed".into(), &"failed".into(), &0.into())
        );
        assert!(
            tendle.fails(&format!("tell {name} --wait hello"), 4, "wrong_state").contains(cause)
        );
    }
}

#[test]
fn stray_output_is_logged_and_a_huge_message_restarts_the_agent() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    let strays = r#"debugging... [1] '{"id":999,"result":{}}' '{"method":"x"}' '{"method":"session/update","params":7}'"#;
    assert_eq!(
        agent.reply(&format!(r"do printf '%s\n' {strays}; printf '\377\n' ;; say fine")),
        "fine"
    );
    assert!(agent.log().contains("not ACP: debugging..."));

    let update = r#"{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":""#;
    let says = |bytes: u64| {
        format!(r#"do printf '{update}'; head -c {bytes} /dev/zero | tr '\0' x; echo '"}}}}}}}}'"#)
    };
    assert_eq!(agent.reply(&says(3_000_000)).len(), 3_000_000);
    assert!(
        text(&agent.told("--wait", &format!("{} ;; wait", says(17 << 20))).stderr)
            .contains("more than 16 MiB")
    );
    assert_eq!(agent.rest(), "recovery_required");
    tendle.ok("queue resume a --finding big");
    assert_eq!(agent.reply("say back"), "back");
}

#[test]
fn an_agent_that_ignores_an_interrupt_is_restarted() {
    let tendle = Tendle::saving();
    let agent = tendle.agent("a", "");
    agent.tell("do sleep 600");
    tendle.ok("interrupt a");
    assert_eq!((agent.reply("say back"), agent.states()[0].as_str()), ("back".into(), "cancelled"));
    assert!(agent.log().contains("did not end its turn within 10 s"));
}
