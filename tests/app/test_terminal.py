"""Any size, any palette, and the terminal as it was, however the app ends."""

import os
import re
import signal
from pathlib import Path

import pytest

from app.driver import ENTER, ESCAPE, EXAMPLES, App, Opener, ctrl, requests, running, start_agent
from harness.tendle import SESSION, Tendle

COLOUR = re.compile(rb"\x1b\[(?:[0-9]+;)*(?:[349][0-8]|10[0-7])[;m]")


def redraw(app: App, rows: int, columns: int) -> None:
    """A frame for a new size clears the screen, and each frame ends by placing the cursor."""
    app.resize(rows, columns)
    before = len(app.written)

    def is_drawn() -> bool:
        app.drain()
        return b"\x1b[?25" in app.written[before:].partition(b"\x1b[2J")[2]

    app.wait_until(is_drawn, "it has drawn anew")


def test_every_screen_bears_every_size(window: App) -> None:
    window.tendle.do("tell", SESSION, "say 日本語 🙂;; write a " + "long " * 200)
    window.see("It asks")
    screens = [
        ("/", "complete"),
        ("help" + ENTER, "Keys"),
        (ESCAPE + "draft " * 40 + "end", "end\n"),
        (ESCAPE, "SESSION"),
        ("d", "in full"),
        (ESCAPE + "n", "New session"),
    ]
    for keys, text in screens:
        window.type(keys)
        window.see(text)
        for rows, columns in [(10, 30), (3, 13), (11, 47), (50, 200), (24, 80)]:
            redraw(window, rows, columns)
            assert rows >= 10 or window.shows("30x10")
        window.see(text)
    window.type(ESCAPE + "q")
    assert window.finish() == 0


def test_nothing_is_answered_on_a_screen_too_small_to_show_it(window: App) -> None:
    window.tendle.do("tell", SESSION, "run touch a")
    window.see("y allow once")
    window.resize(5, 40)
    window.see("tendle needs")
    window.type("y" + ctrl("c"))
    assert window.finish() == 0
    assert requests(window.tendle) == ["execute: touch a"]


@pytest.mark.parametrize("no_color", ["1", ""])
def test_no_color_leaves_words_and_signs(keyless: Tendle, open_app: Opener, no_color: str) -> None:
    start_agent(keyless)
    keyless.do("tell", SESSION, "write a new")
    keyless.environment["NO_COLOR"] = no_color
    app = open_app(keyless)
    app.see_row("› ! job", "asks you")
    assert app.cell("job ").reverse
    app.type(ENTER)
    app.see("+new", "y allow once")
    assert bool(COLOUR.search(app.written)) == (not no_color)
    assert {cell.bg for row in app.screen.buffer.values() for cell in row.values()} == {"default"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_leaves_the_terminal_as_it_was(window: App, ending: signal.Signals) -> None:
    os.kill(window.pid, ending)
    assert window.finish() == 128 + ending
    assert window.tendle.state() == "running"


def test_a_panic_leaves_the_terminal_as_it_was_and_can_be_read(
    keyless: Tendle, open_app: Opener
) -> None:
    keyless.do("daemon", "start")
    app = open_app(running(keyless, EXAMPLES / "panicking_app"))
    app.see("No sessions yet")
    app.type("/x")
    assert app.finish() == 101
    assert app.shows("panicked", "as the test has asked") and not app.screen.cursor.hidden


def test_ctrl_z_hands_the_terminal_to_the_shell_and_fg_takes_it_back(
    keyless: Tendle, open_app: Opener
) -> None:
    shell = open_app(running(keyless, Path("/bin/sh")), "-i")
    shell.type(f"{keyless.binary}\n")
    shell.see("No sessions yet")
    shell.type("/half" + ctrl("z"))
    shell.see("Stopped")
    shell.type("echo answer=$((6 * 7))\r")
    shell.see("answer=42")
    shell.type("fg; echo left=$?\r")
    shell.see("No sessions yet", "> /half")
    shell.type(ESCAPE + "q")
    shell.see("left=0")
    shell.see_no("No sessions yet")
    shell.type("exit\r")
    assert shell.finish() == 0
