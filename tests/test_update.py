"""`tendle update`: what it installs, and what it refuses."""

import fcntl
import json
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.releases import (
    CURRENT,
    FAULTS,
    LATEST,
    NEWER,
    Entry,
    Releases,
    entry,
    folder_of,
    pack,
    path_of,
    redirect,
    serve,
    stand_in,
    version_of,
)
from harness.tendle import BINARY, Tendle
from harness.toolbox import place

UNSUPPORTED = 5
TOP = folder_of(NEWER)
ODD_ENTRIES = {
    "climbs out": entry(f"{TOP}/../../escaped"),
    "elsewhere": entry("escaped"),
    "nested": entry(f"{TOP}/a/b"),
    "symbolic link": entry(f"{TOP}/a", kind=tarfile.SYMTYPE, link=".."),
    "hard link": entry(f"{TOP}/a", kind=tarfile.LNKTYPE, link=f"{TOP}/tendle"),
    "pipe": entry(f"{TOP}/a", kind=tarfile.FIFOTYPE),
    "second binary": entry(f"{TOP}/tendle", stand_in(NEWER)),
}


def move_to(user: Tendle, path: str) -> None:
    user.binary = user.scratch / path
    user.binary.parent.mkdir(parents=True)
    place(BINARY, user.binary)


@pytest.fixture
def releases() -> Iterator[Releases]:
    with serve() as releases:
        releases.offer(NEWER)
        yield releases


@pytest.fixture
def user(keyless: Tendle, releases: Releases) -> Iterator[Tendle]:
    move_to(keyless, "bin/tendle")
    keyless.environment["TENDLE_RELEASE_URL"] = releases.url
    yield keyless
    keyless.binary = BINARY


def assert_refused(user: Tendle, cause: str) -> None:
    before, beside = user.binary.stat().st_ino, sorted(user.scratch.iterdir())
    failed = user.attempt("update", "--json")
    error = json.loads(failed.stderr)["error"]
    assert (failed.returncode, error["code"]) == (1, "update_failed")
    assert cause in error["message"]
    assert (user.binary.stat().st_ino, os.listdir(user.binary.parent)) == (before, ["tendle"])
    assert sorted(user.scratch.iterdir()) == beside


@pytest.mark.parametrize("verb", ["update", "self-update"])
def test_the_binary_is_replaced_whole_and_no_daemon_is_started(user: Tendle, verb: str) -> None:
    (user.binary.parent / ".tendle.update").write_text("of an update that was killed")
    report = user.report(verb)
    assert (report["version"], report["updated"], report["daemon"]) == (NEWER, True, None)
    assert (version_of(user.binary), version_of(BINARY)) == (NEWER, CURRENT)
    assert user.binary.stat().st_mode == BINARY.stat().st_mode
    assert os.listdir(user.binary.parent) == ["tendle"]


def test_a_link_to_the_binary_stays_a_link(user: Tendle) -> None:
    (link := user.scratch / "link").symlink_to(user.binary)
    assert user.on_host(link, "update").returncode == 0
    assert link.is_symlink() and version_of(user.binary) == NEWER


def test_a_check_only_looks(user: Tendle, releases: Releases) -> None:
    report = user.report("update", "--check")
    assert (report["latest"], report["available"]) == (NEWER, True)
    assert (releases.requests, version_of(user.binary)) == ([LATEST], CURRENT)


def test_it_downgrades_only_when_asked(user: Tendle, releases: Releases) -> None:
    releases.offer("0.0.1")
    assert user.do("update") == user.do("update", "--check") == f"tendle {CURRENT} is up to date\n"
    user.do("update", "--to", "0.0.1")
    assert version_of(user.binary) == "0.0.1"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_release_changes_nothing(user: Tendle, releases: Releases, fault: str) -> None:
    spoil, cause = FAULTS[fault]
    spoil(releases)
    assert_refused(user, cause)


@pytest.mark.parametrize("odd", ODD_ENTRIES.values(), ids=list(ODD_ENTRIES))
def test_one_odd_entry_spoils_an_archive(user: Tendle, releases: Releases, odd: Entry) -> None:
    releases.offer(NEWER, pack(entry(f"{TOP}/tendle", stand_in(NEWER)), odd))
    assert_refused(user, "unexpected entry")


def test_two_updates_do_not_run_at_once(user: Tendle) -> None:
    folder = os.open(user.binary.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert_refused(user, "another update is under way")
    os.close(folder)


def test_https_needs_a_trusted_server_and_is_never_left_for_http(
    user: Tendle, releases: Releases, tmp_path: Path
) -> None:
    with serve(certify_in=tmp_path) as secure:
        secure.offer(NEWER)
        user.environment["TENDLE_RELEASE_URL"] = secure.url
        assert_refused(user, "certificate")
        user.environment["SSL_CERT_FILE"] = str(tmp_path / "certificate.pem")
        secure.files["/moved"] = secure.files[path_of(NEWER)]
        secure.files[path_of(NEWER)] = redirect(releases.url + path_of(NEWER))
        assert_refused(user, "https")
        secure.files[path_of(NEWER)] = redirect(f"{secure.url}/moved")
        assert user.report("update")["updated"] and releases.requests == []


def test_a_build_without_an_address_says_so(user: Tendle) -> None:
    del user.environment["TENDLE_RELEASE_URL"]
    refused = user.attempt("update")
    assert refused.returncode == UNSUPPORTED and "without a release address" in refused.stderr


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("git+file:///src?rev=abc#abc", "--git file:///src tendle"),
        ("git+file:///src?branch=next#abc", "--git file:///src --branch next tendle"),
        ("path+file:///src/crates/tendle", "--path /src/crates/tendle"),
    ],
)
def test_cargos_binary_is_left_to_cargo(user: Tendle, source: str, flags: str) -> None:
    record = f'[v1]\n"tendle {CURRENT} ({source})" = ["tendle"]\n'
    (user.scratch / ".crates.toml").write_text(record)
    refused = user.attempt("update")
    assert (refused.returncode, version_of(user.binary)) == (UNSUPPORTED, CURRENT)
    assert f"`cargo install --locked {flags} --root {user.scratch}`" in refused.stderr


def test_homebrews_binary_is_left_to_homebrew(user: Tendle) -> None:
    move_to(user, f"brew/Cellar/tendle/{CURRENT}/bin/tendle")
    refused = user.attempt("update")
    assert refused.returncode == UNSUPPORTED and "`brew upgrade tendle`" in refused.stderr
    assert user.report("update", "--check")["command"] == "brew upgrade tendle"
