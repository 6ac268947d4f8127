"""Editors and agents take over the terminal, and can still be left and returned to."""

import shutil

import pytest

from harness.commands import PROGRAMS
from harness.tendle import SESSION, Tendle
from harness.terminal import DETACH, Opener, Terminal
from harness.upsets import Upset, upsets
from harness.waiting import wait_until

# pyte's spelling of the mode in which arrow keys send what terminfo says.
APPLICATION_CURSOR_KEYS = 1 << 5


@upsets
def test_a_full_screen_program_comes_back_on_the_alternate_screen(
    sandbox: Tendle, at_terminal: Opener, upset: Upset
) -> None:
    shutil.copy(PROGRAMS / "fullscreen.py", sandbox.workspace)
    first = at_terminal("run", "--name", SESSION)
    first.expect_prompt()
    first.type("echo underneath; python3 fullscreen.py\r")
    first.expect("0 up")
    first.type("\x1bOA")
    first.expect("1 up")
    before = first.lines()
    first.detach()
    assert "underneath" in first.lines()

    upset(sandbox)

    terminal = at_terminal("attach", SESSION)
    terminal.wait_until(lambda: terminal.lines() == before, "the screen is as it was")
    screen = terminal.screen
    assert screen.usual and screen.cursor.hidden and screen.buffer[0][0].reverse
    assert APPLICATION_CURSOR_KEYS in screen.mode
    terminal.resize(30, 100)
    terminal.expect("30 by 100")
    terminal.type("q")
    terminal.expect_prompt()
    assert screen.usual is None
    assert "underneath" in terminal.lines()
    terminal.detach()


def test_a_programs_margins_leave_with_it_and_come_back(
    shell: Terminal, at_terminal: Opener
) -> None:
    shell.type("printf '\\033[3;10r\\033[5H%s\\n' framed\r")
    shell.wait_until(lambda: "framed" in shell.text() and bool(shell.screen.margins), "it is set")
    shell.detach()

    terminal = at_terminal("attach", SESSION)
    terminal.type("seq 100 130\r")

    terminal.expect("130")
    assert terminal.lines().index("130") < 10


@pytest.mark.parametrize(
    "key",
    [
        pytest.param("\x1b[93;5u", id="kitty"),
        pytest.param("\x1b[93;133:1u", id="kitty-with-num-lock"),
        pytest.param("\x1b[27;5;93~", id="xterm"),
    ],
)
def test_the_detach_key_works_in_the_spellings_that_agents_and_editors_ask_for(
    sandbox: Tendle, at_terminal: Opener, key: str
) -> None:
    terminal = at_terminal("run", "--name", SESSION, "--", "sh", "-c", "echo ready; cat")
    terminal.expect("ready")
    terminal.type("\x1b[93;3u")
    terminal.expect("^[[93;3u")

    terminal.detach(key)

    assert sandbox.state() == "running"


@pytest.mark.parametrize("key", ["q", DETACH], ids=["quit", "detach"])
def test_a_notice_waits_until_the_alternate_screen_is_left(
    sandbox: Tendle, at_terminal: Opener, key: str
) -> None:
    shutil.copy(PROGRAMS / "fullscreen.py", sandbox.workspace)
    terminal = at_terminal("run", "--name", SESSION, "--", "sh", "-c", "python3 fullscreen.py; cat")
    terminal.expect("0 up")
    advice = f"tendle allow {SESSION} 127.0.0.2:9"

    sandbox.inside("curl --silent http://127.0.0.2:9")
    wait_until(lambda: advice in sandbox.do("logs", SESSION), "the refusal is logged")
    terminal.type("\x1bOA")
    terminal.expect("1 up")
    assert terminal.text().split() == ["24", "by", "80", "1", "up"]

    terminal.type(key)
    terminal.wait_until(lambda: advice in terminal.text(), "the refusal is shown")


def test_a_notice_waits_while_the_cursor_is_hidden(sandbox: Tendle, at_terminal: Opener) -> None:
    script = r"printf '\033[?25l'; curl -s http://127.0.0.2:9 >/dev/null; sed 's/^show/\x1b[?25h/'"
    terminal = at_terminal("run", "--name", SESSION, "--", "sh", "-c", f"echo ready; {script}")
    terminal.expect("ready")
    advice = f"tendle allow {SESSION} 127.0.0.2:9"
    wait_until(lambda: advice in sandbox.do("logs", SESSION), "the refusal is logged")

    terminal.type("later\r")
    terminal.expect("later")
    assert advice not in terminal.text()

    terminal.type("show\r")
    terminal.wait_until(lambda: advice in terminal.text(), "the refusal is shown")
