"""What `run --agent` does about programs that are missing. npm is a script here."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.agents import put_program
from harness.commands import PROGRAMS
from harness.tendle import Tendle
from harness.terminal import Opener

RUN = ("run", "--agent", "claude", "--isolation", "none", "--key", "env", "--env", "RELOAD=load")
NPM = f"""
    PATH=/usr/bin:/bin
    echo "$*" >>~/npm.log
    mkdir -p node_modules/.bin
    bridge=node_modules/.bin/claude-agent-acp
    printf '#!/bin/sh\\nexec {sys.executable} {PROGRAMS}/listener.py' >$bridge
    chmod +x $bridge
    if [ -e ~/offline ]; then echo 'no network' >&2; exit 1; fi
"""


@pytest.fixture
def user(keyless: Tendle) -> Tendle:
    keyless.environment |= {"PATH": "", "ANTHROPIC_API_KEY": "made-up"}
    for name, script in {"claude": "", "node": "echo v22.14.0", "npm": NPM}.items():
        put_program(keyless, name, script)
    return keyless


def installs(user: Tendle) -> list[str]:
    log = user.home / "npm.log"
    return log.read_text().splitlines() if log.exists() else []


def assert_refused(user: Tendle, arguments: tuple[str, ...], *words: str) -> None:
    result = user.attempt("--json", *arguments)
    assert result.returncode != 0
    assert all(word in result.stderr for word in ("agent_missing", *words)), result.stderr
    assert user.report("list")["instances"] == []
    assert list(Path(user.environment["TENDLE_HOME"]).glob("bridges/*/")) == []


@pytest.mark.parametrize(
    ("program", "fix"),
    [("claude", "npm install -g"), ("node", "install Node.js"), ("npm", "install npm")],
)
def test_a_missing_program_is_named_with_its_fix(user: Tendle, program: str, fix: str) -> None:
    (user.scratch / "bin" / program).unlink()
    assert_refused(user, (*RUN, "--install-bridge"), f"{program} is not on your PATH", fix)
    assert installs(user) == []


def test_a_node_that_is_too_old_for_the_bridge_is_named(user: Tendle) -> None:
    put_program(user, "codex", "")
    assert_refused(user, ("run", "--agent", "codex", "--install-bridge"), "v22.14.0", "22.15")
    assert installs(user) == []


def test_without_a_terminal_nothing_is_installed_unasked(user: Tendle) -> None:
    assert_refused(user, RUN, "--install-bridge")
    assert installs(user) == []


def test_a_failed_install_leaves_nothing_behind(user: Tendle) -> None:
    (user.home / "offline").touch()
    assert_refused(user, (*RUN, "--install-bridge"), "no network")


def test_commands_at_once_share_one_install(user: Tendle) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: user.do(*RUN, "--install-bridge", "--name", name), "abcd"))
    user.do(*RUN)

    (install,) = installs(user)
    assert {"--ignore-scripts", "--omit=optional"} <= set(install.split())


def test_a_damaged_bridge_is_installed_again(user: Tendle) -> None:
    user.do(*RUN, "--install-bridge")
    (bridge,) = Path(user.environment["TENDLE_HOME"]).glob("bridges/*/node_modules/.bin/*")
    bridge.write_text("")

    user.do(*RUN, "--install-bridge")

    assert len(installs(user)) == 2


@pytest.mark.parametrize("agrees", [True, False])
def test_at_a_terminal_the_user_is_asked(user: Tendle, at_terminal: Opener, agrees: bool) -> None:
    user.environment["PATH"] += ":/usr/bin"
    terminal = at_terminal(*RUN)
    terminal.wait_until(lambda: "[y/N]" in terminal.text(), "it asks")
    terminal.type("y\r" if agrees else "\r")

    assert (terminal.finish() == 0, len(installs(user))) == (agrees, int(agrees))
