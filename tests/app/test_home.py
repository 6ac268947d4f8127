"""The list, and what starts from it."""

from app.driver import DOWN, ENTER, ESCAPE, LEFT, Opener, ctrl, start_agent, start_plain
from harness.team import Team
from harness.tendle import SESSION, Tendle


def test_without_a_terminal_it_prints_help(keyless: Tendle) -> None:
    result = keyless.attempt()
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage: tendle" in result.stderr


def test_needs_come_first_and_the_choice_follows_its_session(
    keyless: Tendle, open_app: Opener
) -> None:
    for name in ("alpha", "beta"):
        start_plain(keyless, name, "sleep 600", "--budget-dollars", "3")
    start_agent(keyless, "zulu")
    keyless.do("budget", "set", "all", "--dollars", "20", "--per", "day")
    app = open_app(keyless)
    app.see("nothing needs you", "3 sessions", "$0.00 of $20.00/day")
    app.type(DOWN)
    app.see_row("›", "beta", "running", "$3.00")

    keyless.do("tell", "zulu", "run make")
    app.see("1 needs you", "3 of 3")
    app.see_row("›", "beta")
    rows = [line.split() for line in app.lines() if "running" in line]
    assert rows[0][:5] == ["!", "zulu", "running", "asks", "you"]
    assert app.screen.title == "(1) tendle"

    app.type("fasks")
    app.see("1 of 1", "it asks to execute: make", "d for details")
    app.type("x")
    app.see("No session matches")
    app.type(ESCAPE + "?")
    app.see("Ctrl-X")
    keyless.do("remove", "--force", "alpha")
    app.type(ESCAPE)
    app.see("2 sessions")
    app.type("q")
    assert app.finish() == 0


def test_a_parked_session_wakes_for_r_and_nothing_less(sandbox: Tendle, open_app: Opener) -> None:
    start_agent(sandbox)
    sandbox.do("tell", SESSION, "--wait", "say Before the park")
    sandbox.do("park", SESSION)
    app = open_app(sandbox)
    app.open(SESSION)
    app.see("Before the park", "It is parked")
    app.type("run true" + ENTER)
    app.see("It stays parked", "queued 2: run true")
    assert (sandbox.state(), sandbox.sandboxed_processes()) == ("parked", [])
    app.type(ESCAPE + "r")
    app.see_row(SESSION, "running", "asks you")


def test_a_plain_session_takes_lines_and_can_be_attached_to(
    keyless: Tendle, open_app: Opener
) -> None:
    (keyless.home / "elsewhere").mkdir()
    app = open_app(keyless)
    app.see("No sessions yet")
    app.type("n" + LEFT)
    app.fill("Command", "sh -c 'basename $PWD; while read it; do echo got $it; done'")
    app.fill("Isolation", "n")
    app.fill("Folder", "~/else")
    app.see("[no key]")
    app.type(ENTER)
    app.see("is not a folder")
    app.type("where")
    app.fill("Name", "Bad Name" + ENTER)
    app.see("✗", "'Bad Name'")
    app.type(ctrl("u") + "echo" + ENTER)
    app.see("elsewhere", "A line for its input")
    app.type("one" + ENTER)
    app.see("got one")

    app.type(ctrl("t"))
    app.see("$ tendle attach echo", "Ctrl-]")
    app.type("two\n")
    app.see("got two")
    app.type(ctrl("]"))
    app.see("got two", "A line for its input")
    app.leave()
    assert keyless.state("echo") == "running"


def test_the_server_flag_holds_for_the_list_and_for_commands(team: Team, open_app: Opener) -> None:
    laptop = team.admin.tendle
    start_plain(laptop, "afar", "sleep 600")
    app = open_app(laptop, "--server", "local")
    app.see("No sessions yet")
    app.command("/list", "No sessions")
    open_app(laptop).see("afar", team.listen)


def test_a_bridge_is_installed_only_after_it_has_been_named(
    sandbox: Tendle, open_app: Opener
) -> None:
    npm = sandbox.home / "bin/npm"
    npm.parent.mkdir()
    npm.write_text('#!/bin/sh\ntouch "$0.ran"; echo no registry here >&2; exit 1\n')
    npm.chmod(0o755)
    sandbox.environment["PATH"] = f"{npm.parent}:{sandbox.environment['PATH']}"
    sandbox.do("key", "add", "mine", "--provider", "anthropic", stdin="made-up")
    app = open_app(sandbox)
    app.see("No sessions yet")
    app.type("n")
    app.see("[claude]", "[my stored keys]")
    app.type(ENTER)
    app.see("Press Enter to install", "npm.")
    assert not npm.with_suffix(".ran").exists() and not app.shows("✗")
    app.type(ENTER)
    app.wait_until(npm.with_suffix(".ran").exists, "npm is run")
    app.see("✗")
