"""Each page's commands run in order, in one scratch home, and succeed.

The Rust tests in `crates/tendle/src/manual` parse all of them, also those that cannot run here.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest

from harness.agents import put_program
from harness.commands import PROGRAMS
from harness.members import SLEEP
from harness.team import Person, password_of
from harness.tendle import STOPPED_BY_BUDGET, Tendle
from manual import pages
from manual.reader import Reader
from provider.server import Provider

NOT_RUN = {
    "^tendle$": "it needs a terminal; tests/app runs it",
    "^tendle (attach|run --name) shell": "it needs a terminal; test_attach.py runs it",
    "^cargo install ": "it builds a release; scripts/test-install runs it",
    "^sh install.sh": "it needs a release; test_install.py runs it",
    "^tendle update": "it needs a release; test_update.py runs it",
    "^tendle install-criu": "it downloads; scripts/tools runs its script",
    "^scripts/": "it runs these tests, or the benchmarks",
    "^codex .* exec \\.\\.\\.": "it is a part of a script; test_agents.py runs one",
    "^tendle autopilot dream (replay|accept) ": "it needs dreams; tests/autopilot runs it",
}
EXITS = {"--name demo --budget-dollars": STOPPED_BY_BUDGET}


def with_claude(reader: Reader, task: str) -> None:
    """Installs its bridge, as `run` offers to do at a terminal."""
    reader.claude.start("--detach")
    reader.tendle.do("remove", "--force", "--delete", reader.claude.name)
    reader.provider.deeds[task] = reader.claude.write("mended.txt")


def with_bot(reader: Reader) -> None:
    reader.tendle.do("run", "--detach", "--name", "bot", "--", "./bot")


def readme(reader: Reader) -> None:
    with_claude(reader, "fix the flaky test")
    reader.tendle.do("key", "remove", "anthropic")
    reader.certify("chain.pem", "key.pem")


def approval(reader: Reader) -> None:
    [request] = reader.tendle.report("approvals")["approvals"]
    reader.stand_ins["r1a2b3c4"] = request["id"]


def fresh_bot(reader: Reader) -> None:
    reader.tendle.attempt("remove", "--force", "bot")


def with_quick_agent(reader: Reader) -> None:
    """A bridge on PATH is used as it is, and this one starts no Claude Code."""
    program = shlex.quote((PROGRAMS / "chronicler.py").read_text())
    put_program(reader.tendle, "claude-agent-acp", f"exec python3 -c {program}")


def with_agent_and_key(reader: Reader) -> None:
    with_quick_agent(reader)
    reader.claude.add_key("anthropic")


def with_shared_key(reader: Reader) -> None:
    with_agent_and_key(reader)
    reader.team.server.do("key", "share", "anthropic")


def with_members(reader: Reader) -> None:
    team = reader.team
    ada = Person(team, "ada", team.sign_in("ada", password_of("ada")))
    ada.tendle.do("run", "--name", "nightly", *SLEEP)
    reader.tendle.environment["TOKEN"] = team.admin.token


def with_webhook(reader: Reader) -> None:
    reader.answer = f"{reader.provider.url}/hook"


Step = Callable[[Reader], object]
# What a page takes for granted: before its first command, or before each one that matches.
GIVEN: dict[str, dict[str, Step]] = {
    "README.md": {
        "": readme,
        "^tendle diff": lambda it: it.tendle.do("wait", "claude", "--idle"),
        "^tendle run .*--memory": with_quick_agent,
        "^tendle park bot": with_bot,
        "^tendle run .*--name bot": fresh_bot,
    },
    "docs/agents.md": {
        "": lambda it: with_claude(it, "fix the flaky test"),
        "^tendle approve ": approval,
        "^tendle apply ": lambda it: it.tendle.do("wait", "fix", "--idle"),
    },
    "docs/autopilot.md": {"": with_quick_agent},
    "docs/gateway.md": {"": with_bot},
    "docs/members.md": {"": with_members},
    "docs/memory.md": {"": with_agent_and_key},
    "docs/notifications.md": {"": with_webhook},
    "docs/operations.md": {"": lambda it: it.tendle.do("backup", "team.backup")},
    "docs/reference.md": {"": with_bot},
    "docs/remote.md": {"": with_shared_key},
    "docs/sandbox.md": {"": lambda it: it.tendle.prepare("python3 -m venv --without-pip .venv")},
    "docs/security.md": {"": with_bot},
    "docs/server.md": {"": lambda it: it.certify("fullchain.pem", "privkey.pem")},
}


@pytest.fixture
def reader(sandbox: Tendle, provider: Provider) -> Iterator[Reader]:
    with ExitStack() as cleanup:
        yield Reader(sandbox, provider, cleanup)


@pytest.mark.parametrize("page", pages.with_commands())
def test_a_pages_commands_work_in_order(reader: Reader, page: str) -> None:
    given = dict(GIVEN.get(page, {}))
    given.pop("", lambda _: None)(reader)
    for command in pages.commands_of(page):
        if any(re.search(pattern, command) for pattern in NOT_RUN):
            continue
        for step in (step for pattern, step in given.items() if re.search(pattern, command)):
            step(reader)
        result = reader.type(command)
        expected = next((code for part, code in EXITS.items() if part in command), 0)
        assert result.returncode == expected, f"{command}\n{result.stdout}{result.stderr}"


def test_no_exception_outlives_its_command() -> None:
    commands = {page: pages.commands_of(page) for page in pages.with_commands()}
    everything = [command for each in commands.values() for command in each]
    for pattern in (*NOT_RUN, *EXITS):
        assert any(re.search(pattern, command) for command in everything), pattern
    for page, steps in GIVEN.items():
        for pattern in steps:
            assert any(re.search(pattern, command) for command in commands[page]), pattern
