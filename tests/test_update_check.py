"""The reminder of a newer release, and the check behind it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from harness.releases import CURRENT, LATEST, NEWER, Releases, serve
from harness.tendle import BINARY, Tendle
from harness.terminal import Terminal
from harness.toolbox import place
from harness.waiting import PATIENCE_SECONDS, wait_until

VERSION = f"tendle {CURRENT}"
REMINDER = f"tendle: version {NEWER} is out, and this is {CURRENT}; run `tendle update`"


@pytest.fixture
def releases(keyless: Tendle) -> Iterator[Releases]:
    keyless.binary = keyless.scratch / "tendle"
    place(BINARY, keyless.binary)
    with serve() as releases:
        releases.offer(NEWER)
        keyless.environment["TENDLE_RELEASE_URL"] = releases.url
        yield releases


@pytest.fixture
def cache(keyless: Tendle) -> Path:
    return keyless.home / ".cache/tendle/update-check.json"


def shown(user: Tendle, *arguments: str) -> list[str]:
    with closing(Terminal(user, *(arguments or ["version"]), size=(24, 200))) as terminal:
        assert terminal.finish() == 0
        return [line for line in terminal.lines() if line]


def age(cache: Path, minutes: int) -> float:
    then = int(time.time()) - 60 * minutes
    os.utime(cache, (then, then))
    return then


def test_it_looks_once_an_hour_and_tells_the_next_command(
    keyless: Tendle, releases: Releases, cache: Path
) -> None:
    assert shown(keyless) == [VERSION]
    wait_until(lambda: NEWER in cache.read_text(), "the check is done")
    then = age(cache, 59)
    assert shown(keyless) == [VERSION, REMINDER]
    assert (cache.stat().st_mtime, releases.requests) == (then, [LATEST])

    releases.offer(CURRENT)
    age(cache, 61)
    shown(keyless)
    wait_until(lambda: CURRENT in cache.read_text(), "it has looked again")
    assert shown(keyless) == [VERSION]


def test_a_silent_server_holds_no_command_and_is_not_asked_again(
    keyless: Tendle, releases: Releases, cache: Path
) -> None:
    asked, over, hung_up = threading.Event(), threading.Event(), threading.Event()

    def stall(_: object) -> None:
        asked.set()
        over.wait(PATIENCE_SECONDS)
        hung_up.set()

    releases.files[LATEST] = stall
    began = time.monotonic()
    assert shown(keyless) == [VERSION]
    # The check itself gives up after 10 seconds of silence.
    assert time.monotonic() - began < 8 and asked.wait(PATIENCE_SECONDS)
    assert shown(keyless) == [VERSION]
    assert not hung_up.is_set() and releases.requests == [LATEST]
    over.set()


def test_a_broken_cache_or_address_fails_no_command(
    keyless: Tendle, releases: Releases, cache: Path
) -> None:
    cache.mkdir(parents=True)
    assert shown(keyless) == [VERSION]
    keyless.environment["TENDLE_RELEASE_URL"] = "nonsense"
    assert (shown(keyless), releases.requests) == ([VERSION], [])


@pytest.mark.parametrize(
    "setting",
    ["TENDLE_NO_UPDATE_CHECK=1", "CI=true", "TENDLE_RELEASE_URL=", "TENDLE_SESSION_ID=any"],
)
def test_when_it_is_off_it_neither_tells_nor_looks(
    keyless: Tendle, releases: Releases, cache: Path, setting: str
) -> None:
    keyless.do("update", "--check")
    then = age(cache, 61)
    name, value = setting.split("=")
    keyless.environment[name] = value
    assert (shown(keyless), cache.stat().st_mtime) == ([VERSION], then)


def test_programs_get_no_reminder(keyless: Tendle, releases: Releases, cache: Path) -> None:
    keyless.do("update", "--check")
    then = age(cache, 61)
    assert len(shown(keyless, "version", "--json")) == 1
    assert (keyless.attempt("version").stderr, cache.stat().st_mtime) == ("", then)
