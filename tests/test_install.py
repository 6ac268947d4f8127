"""install.sh, against a release server on loopback."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import main_job
from harness.releases import (
    CURRENT,
    FAULTS,
    LATEST,
    NEWER,
    Releases,
    build,
    path_of,
    redirect,
    serve,
    stand_in,
    version_of,
)
from harness.tendle import BINARY, REPOSITORY, Result, Tendle
from provider.server import Provider

SCRIPT = (REPOSITORY / "install.sh").read_text()


@pytest.fixture
def binary(keyless: Tendle) -> Path:
    """Where it is to go."""
    keyless.environment["TENDLE_INSTALL_DIR"] = str(keyless.scratch / "my tools/bin")
    return keyless.scratch / "my tools/bin/tendle"


@pytest.fixture
def releases(keyless: Tendle, binary: Path) -> Iterator[Releases]:
    with serve() as releases:
        releases.offer(NEWER)
        keyless.environment["TENDLE_RELEASE_URL"] = releases.url
        yield releases


def install(user: Tendle, *arguments: str, script: str = SCRIPT) -> Result:
    return user.on_host("sh", "-s", "--", *arguments, stdin=script)


def put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)


def test_installed_from_a_built_archive_it_does_its_main_job(
    keyless: Tendle, provider: Provider, releases: Releases, binary: Path, tmp_path: Path
) -> None:
    built = os.environ.get("TENDLE_DIST")
    dist = Path(built) if built else build(BINARY, tmp_path)
    releases.publish(dist)
    installed = install(keyless, script=(dist / "install.sh").read_text())
    assert installed.returncode == 0, installed.stderr

    main_job.adopt(keyless, binary)
    main_job.spend_until_parked(keyless, provider)
    main_job.raise_and_finish(keyless, provider)


def test_an_older_tendle_is_replaced_and_never_written_to(
    keyless: Tendle, releases: Releases, binary: Path
) -> None:
    put(binary, BINARY.read_bytes())
    os.link(binary, old := keyless.scratch / "old")
    assert "tendle daemon restart" in install(keyless).stdout
    assert (version_of(binary), version_of(old)) == (NEWER, CURRENT)
    assert os.listdir(binary.parent) == ["tendle"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_release_changes_nothing(
    keyless: Tendle, releases: Releases, binary: Path, fault: str
) -> None:
    put(binary, stand_in(CURRENT))
    FAULTS[fault][0](releases)
    failed = install(keyless)
    assert failed.returncode == 1 and "hint: " in failed.stderr, failed.stderr
    assert (binary.read_bytes(), os.listdir(binary.parent)) == (stand_in(CURRENT), ["tendle"])


def test_a_dry_run_says_what_and_where_and_makes_nothing(
    keyless: Tendle, releases: Releases, binary: Path
) -> None:
    said = install(keyless, "--dry-run").stdout
    assert said == f"would install {releases.url}{path_of(NEWER)} as {binary}\n"
    assert releases.requests == [LATEST] and not binary.parent.parent.exists()


def test_a_version_can_be_chosen(keyless: Tendle, releases: Releases, binary: Path) -> None:
    releases.offer("99.0.0")
    assert install(keyless, "--version", f"v{NEWER}").returncode == 0
    assert version_of(binary) == NEWER


def test_it_warns_only_when_the_shell_would_not_find_this_tendle(
    keyless: Tendle, releases: Releases, binary: Path
) -> None:
    assert f'export PATH="{binary.parent}:$PATH"' in install(keyless).stderr
    keyless.environment["PATH"] += f":{binary.parent}/"
    assert install(keyless).stderr == ""
    put(other := keyless.scratch / "first/tendle", stand_in(CURRENT))
    keyless.environment["PATH"] = f"{other.parent}:{keyless.environment['PATH']}"
    assert f"{other} comes before {binary}" in install(keyless).stderr


def test_a_different_program_is_neither_replaced_nor_run(
    keyless: Tendle, releases: Releases, binary: Path
) -> None:
    put(binary, other := b"#!/bin/sh\ntouch ran; echo tendle 3.0.0\n")
    refused = install(keyless)
    assert refused.returncode == 1 and "is a different program" in refused.stderr
    assert binary.read_bytes() == other and not (keyless.workspace / "ran").exists()


def test_a_package_managers_tendle_is_left_to_it(
    keyless: Tendle, releases: Releases, binary: Path
) -> None:
    put(binary, stand_in(CURRENT))
    (binary.parent.parent / ".crates.toml").write_text('[v1]\n"tendle 0.1.0 (x)" = ["tendle"]\n')
    assert "belongs to Cargo" in install(keyless).stderr
    binary.symlink_to(shutil.move(binary, keyless.scratch / "kept"))
    assert "brew upgrade tendle" in install(keyless).stderr
    assert version_of(binary) == CURRENT


@pytest.mark.parametrize(
    ("tool", "answer"), [("uname", "echo Darwin"), ("uname", "echo Linux"), ("getconf", "exit 1")]
)
def test_an_unsupported_platform_is_pointed_to_cargo(
    keyless: Tendle, releases: Releases, tool: str, answer: str
) -> None:
    put(keyless.scratch / "first" / tool, f"#!/bin/sh\n{answer}\n".encode())
    keyless.environment["PATH"] = f"{keyless.scratch}/first:/usr/bin:/bin"
    refused = install(keyless)
    assert refused.returncode == 1 and "cargo install --locked" in refused.stderr
    assert releases.requests == []


def test_only_a_released_copy_has_an_address(
    keyless: Tendle, releases: Releases, binary: Path, tmp_path: Path
) -> None:
    del keyless.environment["TENDLE_RELEASE_URL"]
    assert "has no release address" in install(keyless).stderr
    put(tmp_path / "tendle", stand_in(NEWER))
    released = build(tmp_path / "tendle", tmp_path / "dist", releases.url) / "install.sh"
    assert install(keyless, script=released.read_text()).returncode == 0
    assert version_of(binary) == NEWER


@pytest.mark.parametrize(
    "address", ["http://a.invalid", "http://127.0.0.1:1@a.invalid", "file:///"]
)
def test_plain_http_is_only_for_loopback(keyless: Tendle, binary: Path, address: str) -> None:
    keyless.environment["TENDLE_RELEASE_URL"] = address
    assert "is not a release address" in install(keyless).stderr


def test_https_follows_redirects_but_never_to_http(
    keyless: Tendle, releases: Releases, binary: Path, tmp_path: Path
) -> None:
    with serve(certify_in=tmp_path) as secure:
        secure.offer(NEWER)
        keyless.environment["TENDLE_RELEASE_URL"] = secure.url
        keyless.environment["CURL_CA_BUNDLE"] = str(tmp_path / "certificate.pem")
        secure.files["/moved"] = secure.files[path_of(NEWER)]
        secure.files[path_of(NEWER)] = redirect(releases.url + path_of(NEWER))
        assert (install(keyless).returncode, releases.requests) == (1, [])
        secure.files[path_of(NEWER)] = redirect(f"{secure.url}/moved")
        assert install(keyless).returncode == 0


def test_a_copy_that_was_cut_short_does_nothing(
    keyless: Tendle, releases: Releases, binary: Path
) -> None:
    whole = len(SCRIPT.rstrip())
    for length in [*range(0, whole, 41), *range(whole - 20, whole)]:
        install(keyless, script=SCRIPT[:length])
    assert releases.requests == [] and not binary.parent.exists()
