"""Every test runs on a private loopback, with a tendle and a provider of its own."""

import os
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from execnet import XSpec

# Before they are imported. The benchmark uses them too, and has no pytest.
pytest.register_assert_rewrite(
    "autopilot.project", "harness.agents", "harness.checks", "harness.tendle", "harness.terminal"
)

from harness import network, toolbox
from harness.commands import AGENTS
from harness.team import Team
from harness.tendle import BINARY, ORDINARY_USER, SESSION, Tendle
from harness.terminal import Opener, Terminal
from provider.server import Provider

pytest_plugins = ["forges.fixtures", "harness.browser", "team.remote"]


def pytest_xdist_setupnodes(specs: Sequence[XSpec]) -> None:
    """A worker has threads by the time it is configured, so it is cut off before it starts."""
    for spec in specs:
        spec.python = shlex.join([sys.executable, "-P", network.__file__, sys.executable])


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        return
    if not BINARY.is_file():
        raise pytest.UsageError(f"{BINARY} is missing; run `cargo build`, or set TENDLE_BIN")
    if not AGENTS.is_dir():
        raise pytest.UsageError("the agents are missing; run scripts/tools")
    try:
        network.isolate()
    except OSError as error:
        raise pytest.UsageError(
            f"cannot make the network namespace that keeps the agents offline: {error}; "
            "run the tests where unprivileged user namespaces are allowed"
        ) from error


@pytest.fixture
def provider() -> Iterator[Provider]:
    with Provider() as provider:
        yield provider


@pytest.fixture
def keyless() -> Iterator[Tendle]:
    # pytest's own directories have names too long for a Unix socket.
    with tempfile.TemporaryDirectory(prefix="tendle-", ignore_cleanup_errors=True) as scratch:
        tendle = Tendle(Path(scratch).resolve())
        yield tendle
        tendle.close()


@pytest.fixture
def tendle(keyless: Tendle, provider: Provider) -> Tendle:
    keyless.add_keys(provider.url)
    return keyless


@pytest.fixture(scope="session")
def tools() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tendle-tools-") as scratch:
        yield toolbox.fill(Path(scratch).resolve())


@pytest.fixture
def sandbox(keyless: Tendle, tools: Path) -> Tendle:
    """A tendle without keys whose sessions are sandboxed, and can be saved with their memory."""
    keyless.isolation = "sandbox"
    keyless.binary = tools / "tendle"
    keyless.environment["PATH"] = f"{tools}:{keyless.environment['PATH']}"
    return keyless


@pytest.fixture(params=["root", "ordinary-user"])
def anyones(request: pytest.FixtureRequest, sandbox: Tendle) -> Tendle:
    """`sandbox` for each kind of user, since each has its own way to make and save one."""
    if os.geteuid() != 0 and request.param == "root":
        pytest.skip("NOT CHECKED: root's sandbox; run the tests as root to check it")
    if os.geteuid() == 0 and request.param != "root":
        sandbox.hand_to(ORDINARY_USER)
    return sandbox


@pytest.fixture
def team(sandbox: Tendle) -> Iterator[Team]:
    with closing(Team(sandbox)) as team:
        yield team


@pytest.fixture
def at_terminal(sandbox: Tendle) -> Iterator[Opener]:
    """Types a tendle command into a new terminal."""
    with ExitStack() as opened:
        yield lambda *arguments, **options: opened.enter_context(
            closing(Terminal(sandbox, *arguments, **options))
        )


@pytest.fixture
def shell(at_terminal: Opener) -> Terminal:
    terminal = at_terminal("run", "--name", SESSION)
    terminal.expect_prompt()
    return terminal
