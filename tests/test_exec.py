"""`exec` runs a command beside a session's program, as if it were local."""

import pytest

from harness.tendle import SESSION, Tendle
from harness.terminal import CTRL_C, CTRL_D, Opener


@pytest.fixture(params=["fresh", "woken"])
def running(request: pytest.FixtureRequest, sandbox: Tendle) -> Tendle:
    sandbox.run("--detach", "--", "cat")
    if request.param == "woken":
        sandbox.park()
        sandbox.wake()
    return sandbox


def test_without_a_terminal_the_streams_stay_apart_and_whole(running: Tendle) -> None:
    text = "".join(f"line {number}\n" for number in range(200_000))
    script = "test -t 0 || test -t 1 || cat; echo complaint >&2; exit 9"

    result = running.attempt("exec", SESSION, "--", "sh", "-c", script, stdin=text)

    assert (result.returncode, result.stderr) == (9, "complaint\n")
    assert result.stdout == text


def test_at_a_terminal_the_command_gets_its_size_its_keys_and_ctrl_c(
    running: Tendle, at_terminal: Opener
) -> None:
    script = 'trap "stty size" WINCH; stty size; while :; do read x && echo "got $x"; done'
    terminal = at_terminal("exec", SESSION, "--", "sh", "-c", script, size=(25, 90))
    terminal.expect("25 90")

    terminal.resize(30, 100)
    terminal.expect("30 100")
    terminal.type("this\r")
    terminal.expect("got this")
    terminal.type(CTRL_C)

    assert terminal.finish() == 130
    assert running.state() == "running"


def test_a_shell_in_exec_ends_at_ctrl_d_with_its_last_code(
    sandbox: Tendle, at_terminal: Opener
) -> None:
    sandbox.run("--detach", "--", "cat")
    terminal = at_terminal("exec", SESSION, "--", "bash")
    terminal.expect_prompt()
    terminal.type("echo $TERM; (exit 5)\r")
    terminal.expect("xterm-256color")
    terminal.expect_prompt()

    terminal.type(CTRL_D)

    assert terminal.finish() == 5


def test_a_park_ends_exec_and_gives_the_terminal_back(sandbox: Tendle, at_terminal: Opener) -> None:
    sandbox.run("--detach", "--", "cat")
    terminal = at_terminal("exec", SESSION, "--", "bash")
    terminal.expect_prompt()

    sandbox.park()

    assert terminal.finish() != 0
    assert "parked" in terminal.text()
    sandbox.wake()
    sandbox.inside("while grep -qx bash /proc/*/comm; do :; done")


def test_a_command_that_is_killed_or_cannot_run_is_told_by_its_code(sandbox: Tendle) -> None:
    (sandbox.workspace / "notes").write_text("Not a program.\n")
    sandbox.run("--detach", "--", "cat")

    def code(*command: str) -> int:
        return sandbox.attempt("exec", SESSION, "--", *command).returncode

    assert [code("sh", "-c", "kill -9 $$"), code("no-such"), code("./notes")] == [137, 3, 1]
    assert sandbox.attempt("exec", "nobody", "--", "true").returncode == 3
    sandbox.park()
    assert (code("true"), sandbox.state()) == (4, "parked")
