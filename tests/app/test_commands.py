"""Slash commands. The table of every verb is in crates/tendle/src/verbs/app/tests.rs."""

from pathlib import Path

from app.driver import (
    END,
    ENTER,
    ESCAPE,
    RIGHT,
    TAB,
    App,
    Opener,
    ctrl,
    pasted,
    start_agent,
    start_plain,
)
from harness.tendle import SESSION, Tendle


def children(app: App) -> list[str]:
    return Path(f"/proc/{app.pid}/task/{app.pid}/children").read_text().split()


def test_the_usual_commands_work_as_typed(sandbox: Tendle, open_app: Opener) -> None:
    start_agent(sandbox)
    sandbox.do("tell", SESSION, "--wait", "do seq 100 >numbers")
    sandbox.do("park", SESSION)
    app = open_app(sandbox)
    app.open(SESSION)
    app.command("/usage", "tendle usage job", "calls")
    app.command("/queue", "tendle queue show job", "succeeded")
    app.command("/approvals", "No request is waiting")
    app.command("/keys", "No keys")
    app.command("/checkpoints", "memory")
    app.type("/diff" + ENTER)
    app.see("Esc close", "+1 ", "more")
    assert app.cell("+1 ").fg != app.cell("@@").fg != "default"
    app.type(END)
    app.see("+100")
    app.type(ESCAPE)
    assert sandbox.state() == "parked"
    app.command("/resume", "job running")
    app.command("/doctor", "tendle doctor", "daemon")
    app.command("/usgae", "Not run", "'usage'")
    app.command("/stop typo", "error:", "exit status: 3")
    assert sandbox.state() == "running"


def test_verbs_flags_values_and_names_are_completed(window: App) -> None:
    start_plain(window.tendle, "neighbour", "sleep 600")
    window.type(ESCAPE)
    window.see("neighbour")
    window.open(SESSION)
    for typed, completed in [
        ("/checkp\t", "/checkpoints"),
        ("/queue ret\t", "/queue retry"),
        ("/usage --b\tmo\t", "/usage --by model"),
        ("/logs nei\t", "/logs neighbour"),
        ("/config set approval.mo\t", "/config set approval.mode"),
        ("/sta\t\t", "/status"),
    ]:
        window.type(typed)
        window.expect(f" > {completed}")
        window.type(ctrl("c"))
    window.type("/qu" + TAB)
    window.see("retry", "Enter tendle queue show job")


def test_a_long_command_still_shows_the_session_that_is_filled_in(window: App) -> None:
    for length in (70, 5000):
        window.type("/tell " + pasted("x" * length + "end"))
        window.see_row("Enter tendle tell job xx", "…", "xxend")
        window.type(ctrl("c"))
        window.see("Esc back")


def test_a_wide_table_keeps_its_rows_and_scrolls_sideways(window: App) -> None:
    window.tendle.do("tell", SESSION, "--wait", "say " + "word " * 12 + "last")
    window.type("/")
    window.see("diff", "usage", "checkpoints")
    window.type("queue" + ENTER)
    window.see("←→")
    window.see_row("│ 1 ", "succeeded", "…")
    window.type(RIGHT)
    window.see("word last │")


def test_a_command_that_runs_on_is_followed_and_can_be_cancelled(window: App) -> None:
    others = children(window)
    window.type("/logs -f" + ENTER)
    window.see("running…")
    window.tendle.do("tell", SESSION, "say Meanwhile")
    window.see("│ = instruction 1")
    assert children(window) != others
    window.type(ESCAPE)
    window.see("cancelled", "Esc close")
    window.wait_until(lambda: children(window) == others, "the command has ended")
    assert window.tendle.state() == "running"


def test_a_command_that_converses_gets_the_terminal(window: App) -> None:
    window.type("/key add mine --provider openai" + ENTER)
    window.see("Secret for 'mine'")
    window.type("made-up-secret" + ENTER)
    window.see("stored key 'mine'", "Press any key")
    window.type(" ")
    window.see("Esc back")
    assert b"made-up-secret" not in window.written

    # Ctrl-C ends it while the echo is off, and must end neither the app nor the echo.
    window.type("/key add other --provider openai" + ENTER)
    window.see("Secret for 'other'")
    window.type(ctrl("c"))
    window.wait_until(lambda: window.text().count("Press any key") == 2, "it has ended")
    window.type(" ")
    window.see("Esc back")
    window.leave()
