"""A session's terminal behaves like a local one, whatever has happened to the session."""

from harness.tendle import SESSION, Tendle
from harness.terminal import CTRL_C, Opener, Terminal
from harness.upsets import Upset, upsets


def start_job(terminal: Terminal) -> None:
    """It reports its terminal's size, at first and at each change, until it is interrupted."""
    terminal.type("""sh -c 'trap "stty size" WINCH; stty size; while :; do read x; done'\r""")
    terminal.expect("24 80")


def assert_job_is_resized_and_interrupted(terminal: Terminal) -> None:
    terminal.resize(30, 100)
    terminal.expect("30 100")
    terminal.type(CTRL_C)
    terminal.expect_prompt()
    terminal.type("echo status $?\r")
    terminal.expect("status 130")


@upsets
def test_a_shell_comes_back_with_its_screen_variables_and_foreground_job(
    anyones: Tendle, shell: Terminal, at_terminal: Opener, upset: Upset
) -> None:
    shell.type("clear; word=kept; printf '\\033[31m%s\\033[m\\n' crimson\r")
    shell.expect("crimson")
    shell.expect_prompt()
    start_job(shell)
    before = shell.lines()
    shell.detach()
    assert f"tendle attach {SESSION}" in shell.text()

    upset(anyones)

    terminal = at_terminal("attach", SESSION)
    terminal.wait_until(lambda: terminal.lines() == before, "the screen is as it was")
    assert terminal.screen.buffer[0][0].fg == "red"
    assert_job_is_resized_and_interrupted(terminal)
    terminal.type("echo $word\r")
    terminal.expect("kept")
    terminal.type("exit 42\r")
    assert terminal.finish() == 42


def test_an_attached_terminal_does_not_notice_that_the_daemon_was_killed(
    sandbox: Tendle, shell: Terminal
) -> None:
    start_job(shell)

    sandbox.kill_daemon()

    assert_job_is_resized_and_interrupted(shell)
    assert shell.lines().count("24 80") == 1
    shell.detach()


def test_a_park_gives_the_terminal_back_and_attach_does_not_wake(
    sandbox: Tendle, shell: Terminal, at_terminal: Opener
) -> None:
    sandbox.park()

    assert shell.finish() == 0
    assert f"tendle wake {SESSION}" in shell.text()
    assert at_terminal("attach", SESSION).finish() == 4
    assert sandbox.state() == "parked"


def test_a_shell_outlives_its_terminal_and_takes_the_size_of_the_next(
    sandbox: Tendle, at_terminal: Opener
) -> None:
    lost = Terminal(sandbox, "run", "--name", SESSION)
    lost.expect_prompt()
    start_job(lost)
    lost.close()

    terminal = at_terminal("attach", SESSION, size=(40, 120))

    terminal.expect("40 120")
    assert "24 80" in terminal.lines()


def test_a_fork_of_a_shell_has_its_screen_and_a_keyboard_of_its_own(
    sandbox: Tendle, shell: Terminal, at_terminal: Opener
) -> None:
    start_job(shell)
    sandbox.do("fork", SESSION, "--name", "twin")

    twin = at_terminal("attach", "twin")
    twin.expect("24 80")

    assert_job_is_resized_and_interrupted(twin)
    assert "status 130" not in shell.lines()
    assert_job_is_resized_and_interrupted(shell)


def test_a_detached_shell_waits_for_somebody_to_attach(
    sandbox: Tendle, at_terminal: Opener
) -> None:
    sandbox.run("--detach")

    terminal = at_terminal("attach", SESSION)
    terminal.expect_prompt()
    terminal.type("exit 3\r")

    assert terminal.finish() == 3
    assert sandbox.attempt("wait", SESSION).returncode == 3


def test_a_nested_shell_keeps_its_terminal_through_saves_and_a_wake(
    anyones: Tendle, shell: Terminal, at_terminal: Opener
) -> None:
    shell.type("bash\r")
    shell.type("echo level $SHLVL\r")
    shell.expect("level 2")
    start_job(shell)
    for _ in range(5):
        anyones.do("pause", SESSION)
        anyones.do("resume", SESSION)
    assert_job_is_resized_and_interrupted(shell)
    assert "Stopped" not in shell.text()
    anyones.park()
    anyones.wake()

    terminal = at_terminal("attach", SESSION)
    terminal.type("clear; echo reached $SHLVL >/dev/tty\r")
    terminal.expect("reached 2")
    start_job(terminal)
    assert_job_is_resized_and_interrupted(terminal)
