"""Every test runs on a private loopback, with a tendle and a provider of its own."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import network
from harness.commands import AGENTS
from harness.tendle import BINARY, Tendle
from provider.server import Provider


def pytest_configure() -> None:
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
