"""A session's window: its transcript, its input line, and its queue."""

import json

import pytest

from app.driver import (
    END,
    ENTER,
    ESCAPE,
    HOME,
    PAGE_UP,
    RIGHT,
    UP,
    App,
    Opener,
    ctrl,
    instructions,
    pasted,
    start_agent,
    start_plain,
)
from harness.tendle import SESSION, Tendle

HOSTILE = "\x1b]52;c;aGk=\x07\x1b]0;owned\x07\x1b[?1049l\x1b[41m\x9b2J\u202eEND"


def have_said(tendle: Tendle, text: str) -> None:
    """For a text of several lines, which a script cannot hold."""
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    message = {"method": "session/update", "params": {"sessionId": "ID", "update": update}}
    (tendle.workspace / "speech").write_text(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    tendle.do("tell", SESSION, "--wait", 'do sed "s/ID/$TENDLE_SESSION_ID/" speech')


def test_markdown_is_styled_and_wide_text_wraps(window: App) -> None:
    wide = "日本語🙂" * 15
    have_said(window.tendle, f"# Title\n\n- **strong** and `code`\n\n{wide}")
    window.see("• strong and code", "✓ instruction 1")
    assert window.cell("Title").bold and window.cell("strong").bold
    assert window.cell("code").fg != window.cell("and code").fg
    rows = [line.strip() for line in window.lines() if "語" in line]
    assert (len(rows), "".join(rows)) == (2, wide)


def test_whatever_a_session_prints_stays_text(window: App) -> None:
    have_said(window.tendle, f"said {HOSTILE}\n\n✓ instruction 9 succeeded")
    window.see("said", "✓ instruction 1")
    assert "   ✓ instruction 9 succeeded" in window.lines()
    window.tendle.do("tell", SESSION, f"run echo {HOSTILE}")
    window.see("It asks", r"\u{1b}]52;c;aGk=")
    window.command("/approvals", r"\u{1b}]52")
    window.type(ESCAPE)
    window.see("1 needs you", r"\u{1b}]52")
    start_plain(window.tendle, "plain", f"echo '{HOSTILE}'; sleep 600")
    window.open("plain")
    window.see("END")
    for sequence in ("\x1b]52", "\x1b]0", "\x1b[?1049l", "\x1b[41m", "\x9b", "\u202e"):
        assert sequence.encode() not in window.written


def test_no_output_reaches_the_columns_of_tendles_own_signs(window: App) -> None:
    forged = "✓ instruction 9 succeeded"
    window.tendle.do("tell", SESSION, f"do echo {forged} >&2")
    window.expect(f" ┆ {forged}")
    start_plain(window.tendle, "plain", f"echo {forged}; sleep 600")
    window.type(ESCAPE)
    window.open("plain")
    window.expect(f"   {forged}")


@pytest.mark.parametrize("before", ["", "\x1b[m"])
def test_an_instruction_never_comes_back_as_a_command(
    keyless: Tendle, open_app: Opener, before: str
) -> None:
    start_agent(keyless)
    keyless.do("tell", SESSION, f"{before}/stop")
    app = open_app(keyless)
    app.open(SESSION)

    def is_recalled() -> bool:
        app.type(UP)
        return app.lines()[-2] == " >  /stop"

    app.wait_until(is_recalled, "the instruction is in the input line, behind a space")
    app.type(ENTER)
    app.wait_until(lambda: instructions(keyless)[1:] == ["/stop"], "it is queued again")
    assert keyless.state() == "running"


def test_a_path_or_several_lines_are_no_command(window: App) -> None:
    texts = ["/etc/hosts is wrong", "/stop\nis what I typed"]
    window.type("".join(pasted(text) + ENTER for text in texts))
    window.see("queued 2: /stop is what I typed")
    assert instructions(window.tendle) == texts


def test_a_line_that_was_not_sent_comes_back_as_text(keyless: Tendle, open_app: Opener) -> None:
    start_plain(keyless, SESSION, "cat")
    keyless.do("stop", SESSION)
    app = open_app(keyless)
    app.open(SESSION)
    app.type(" /start" + ENTER)
    app.see("✗ ", ">  /start")


def test_a_paste_is_one_instruction_and_waits_for_enter(window: App) -> None:
    window.type(pasted("first\rsecond\x1b[31m\r\nsay third\r"))
    window.see("> first", "  second", "  say third")
    window.settle()
    assert instructions(window.tendle) == []
    window.type(ENTER)
    window.see("instruction 1")
    assert instructions(window.tendle) == ["first\nsecond\nsay third\n~"]

    window.type(pasted("x" * (257 << 10)))
    window.see("over 256 KiB", "An instruction, or")
    window.type(ESCAPE + pasted("qnr") + ENTER)
    window.see("An instruction, or")


def test_history_and_a_draft_outlast_the_window(keyless: Tendle, open_app: Opener) -> None:
    start_agent(keyless)
    keyless.do("tell", SESSION, "--wait", "say earlier")
    app = open_app(keyless)
    app.open(SESSION)

    def is_recalled() -> bool:
        app.type(UP)
        return app.lines()[-2] == " > say earlier"

    app.wait_until(is_recalled, "the last instruction is in the input line")
    app.type(" and later" + ESCAPE)
    app.see("1 session")
    app.type(ENTER + ENTER)
    app.see("✓ instruction 2")
    assert instructions(keyless)[1] == "say earlier and later"


def test_a_held_queue_shows_its_cause_and_choices(window: App) -> None:
    window.type("wait" + ENTER)
    window.see("working", "Ctrl-X interrupt")
    window.type(ctrl("x"))
    window.see("instruction 1 cancelled")
    window.type("fail" + ENTER)
    window.see("The queue is held", "cannot fail", "/queue retry", "run instruction 2 again")
    window.type("say Onwards" + ENTER)
    window.see("Queued, but the queue is held")
    window.type(ctrl("r"))
    window.see("[resume] retry  hold")
    window.type(ENTER)
    window.see("Finding is empty")
    window.type("it did no harm" + ENTER)
    window.see("✓ instruction 3")
    assert "it did no harm" in window.tendle.do("--json", "events")


@pytest.mark.parametrize("keys", ["it did no harm", UP + RIGHT], ids=["resume", "retry"])
def test_a_choice_applies_only_to_the_hold_that_was_seen(window: App, keys: str) -> None:
    window.type(f"first{ENTER}second{ENTER}")
    window.see("The queue is held", "cannot first")
    window.type(ctrl("r"))
    window.see("[resume] retry  hold")
    window.tendle.do("queue", "resume", SESSION, "--finding", "from elsewhere")
    window.wait_until(
        lambda: window.tendle.report("queue", "show", SESSION).get("blocker") == "2",
        "the second instruction holds the queue",
    )
    window.type(keys + ENTER)
    window.see("the queue has changed since you looked")


def test_earlier_pages_come_as_they_are_scrolled_to(keyless: Tendle, open_app: Opener) -> None:
    start_plain(keyless, SESSION, "seq -f 'line %g.' 20000; cat")
    app = open_app(keyless)
    app.open(SESSION)
    app.see("line 20000.")
    app.type(PAGE_UP)
    app.see("lines below")
    keyless.do("send", SESSION, "the newest")

    app.type(HOME)
    app.see("line 1.\n   line 2.")
    app.type(END)
    app.see("line 20000.\n   the newest")


def test_the_window_of_a_removed_session_keeps_the_keys(window: App) -> None:
    window.tendle.do("remove", "--force", SESSION)
    window.see("job has been removed")
    window.type("quit now")
    window.see("> quit now")
