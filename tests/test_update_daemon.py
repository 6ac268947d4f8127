"""The daemon follows its binary to a new version, and sessions live through that."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import pytest

from harness import main_job
from harness.checks import assert_ledger_matches
from harness.releases import CURRENT, NEWER, Releases, build, serve
from harness.tendle import BINARY, REPOSITORY, SESSION, Tendle
from harness.toolbox import place
from harness.waiting import PATIENCE_SECONDS, wait_until
from provider.server import Provider
from provider.turn import TEXT


@pytest.fixture(scope="module")
def newer(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The same build, under another version."""
    path = tmp_path_factory.mktemp("newer") / "tendle"
    path.write_bytes(BINARY.read_bytes().replace(CURRENT.encode(), NEWER.encode()))
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def releases(newer: Path) -> Iterator[Releases]:
    with serve() as releases:
        releases.publish(build(newer, newer.parent / "dist"))
        yield releases


@pytest.fixture
def user(keyless: Tendle) -> Tendle:
    (keyless.scratch / "bin").mkdir()
    place(BINARY, keyless.scratch / "bin/tendle")
    main_job.adopt(keyless, keyless.scratch / "bin/tendle")
    return keyless


def daemon_of(user: Tendle) -> tuple[int, str]:
    status = user.report("daemon", "status")
    return status["pid"], status["version"]


def replace(binary: Path, by: Path) -> None:
    """As a package manager does."""
    Path(shutil.copy(by, binary.with_name("draft"))).replace(binary)


def test_running_sessions_live_through_an_update_and_parked_ones_wake(
    user: Tendle, provider: Provider, releases: Releases
) -> None:
    main_job.spend_until_parked(user, provider)
    for isolation in ("none", "sandbox"):
        user.do("run", "--detach", "--name", isolation, "--isolation", isolation, "--", "cat")
    before = {name: user.report("show", name)["instance"]["pid"] for name in ("none", "sandbox")}
    pid, _ = daemon_of(user)

    user.environment["TENDLE_RELEASE_URL"] = releases.url
    assert user.report("update")["daemon"] == NEWER
    assert daemon_of(user) == (pid, NEWER)

    for name, program in before.items():
        assert user.report("show", name)["instance"]["pid"] == program
        user.do("send", name, "still here")
    wait_until(lambda: all("still here" in user.do("logs", it) for it in before), "both answer")
    # The old version's init must outlast this.
    user.do("gc")
    main_job.raise_and_finish(user, provider)
    user.do("park", "sandbox")
    assert user.report("wake", "sandbox")["restored"] == "memory"
    assert user.do("run", "--", "tendle", "--version") == f"tendle {NEWER}\n"
    children = Path(f"/proc/{pid}/task/{pid}/children")
    wait_until(lambda: len(children.read_text().split()) == 1, "the old spawner is reaped")


def test_a_service_manager_keeps_its_daemon_which_keeps_its_lock(user: Tendle, newer: Path) -> None:
    command = [str(user.binary), "daemon", "run", "--supervised"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **user.setting()) as service:
        try:
            wait_until(lambda: user.report("daemon", "status")["running"], "it serves")
            replace(user.binary, newer)
            for _ in range(3):
                restart = subprocess.Popen([user.binary, "daemon", "restart"], **user.setting())
                # Any of these would start a daemon, if the lock were free for a moment.
                while restart.poll() is None:
                    user.do("list")
                assert (restart.returncode, daemon_of(user)) == (0, (service.pid, NEWER))
            assert "running already" in user.attempt("daemon", "run").stderr
        finally:
            service.terminate()
        assert service.wait(PATIENCE_SECONDS) == 0


def test_an_update_with_nothing_to_download_still_moves_an_old_daemon(
    user: Tendle, newer: Path, releases: Releases
) -> None:
    user.do("daemon", "start")
    replace(user.binary, newer)
    user.environment["TENDLE_RELEASE_URL"] = releases.url
    report = user.report("update")
    assert (report["updated"], report["daemon"]) == (False, NEWER)


def test_a_command_that_outlives_its_binary_starts_the_new_daemon(
    user: Tendle, newer: Path
) -> None:
    # Nothing runs, so no spawner would revive the daemon: only the follower can.
    user.run("--", "true")
    command = [str(user.binary), "events", "--follow"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **user.setting()) as follower:
        try:
            assert follower.stdout and follower.stdout.readline()
            replace(user.binary, newer)
            user.kill_daemon()
            wait_until(lambda: user.report("daemon", "status")["version"] == NEWER, "it is back")
        finally:
            follower.kill()


def test_under_homebrew_the_daemon_and_its_unit_outlast_their_keg(
    keyless: Tendle, newer: Path
) -> None:
    rack, linked = keyless.scratch / "Cellar/tendle", keyless.scratch / "opt/tendle"
    for version, binary in ((CURRENT, BINARY), (NEWER, newer)):
        (rack / version / "bin").mkdir(parents=True)
        place(binary, rack / version / "bin/tendle")
    linked.parent.mkdir()
    linked.symlink_to(rack / CURRENT)
    keyless.binary = linked / "bin/tendle"
    assert f'ExecStart="{keyless.binary}"' in keyless.do("daemon", "install", "--print")
    pid = keyless.report("daemon", "start")["pid"]

    linked.unlink()
    linked.symlink_to(rack / NEWER)
    shutil.rmtree(rack / CURRENT)
    keyless.do("daemon", "restart")
    assert daemon_of(keyless) == (pid, NEWER)


def test_a_restart_does_not_pass_the_daemons_own_file_limit_to_programs(keyless: Tendle) -> None:
    keyless.prepare(f"ulimit -Sn 512; '{keyless.binary}' daemon start")
    keyless.do("daemon", "restart")
    assert keyless.run("--", "sh", "-c", "ulimit -Sn").stdout == "512\n"


def test_a_daemon_that_runs_from_another_file_is_not_passed_off_as_new(
    user: Tendle, newer: Path
) -> None:
    user.do("daemon", "start")
    refused = user.on_host(newer, "daemon", "restart")
    assert refused.returncode == 9 and f"still {CURRENT}" in refused.stderr


def test_a_call_that_is_open_ends_well_and_a_foreground_run_carries_on(
    user: Tendle, provider: Provider, newer: Path
) -> None:
    user.add_keys(provider.url)
    shutil.copy(REPOSITORY / "tests/programs/once.py", user.workspace)
    command = [str(user.binary), "run", "--name", SESSION, "--", "python3", "once.py", "1", "50"]
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    # The provider answers nothing while this is held.
    with provider.lock:
        run = subprocess.Popen(command, **pipes, **user.setting())
        wait_until(lambda: bool(provider.requests), "the call is open")
        replace(user.binary, newer)
        os.kill(daemon_of(user)[0], signal.SIGUSR2)
        assert daemon_of(user)[1] == CURRENT
    assert (run.communicate(timeout=PATIENCE_SECONDS)[0], run.returncode) == (f"{TEXT}\n", 0)
    wait_until(lambda: daemon_of(user)[1] == NEWER, "the new daemon serves")
    assert_ledger_matches(user, provider)


def test_a_teams_server_listens_where_it_did(user: Tendle, newer: Path) -> None:
    url = user.report("serve", "--listen", "127.0.0.1:0")["url"]
    replace(user.binary, newer)
    user.do("daemon", "restart")
    assert daemon_of(user)[1] == NEWER
    with build_opener(ProxyHandler({})).open(f"{url}/health", timeout=PATIENCE_SECONDS) as reply:
        assert reply.status == 200
