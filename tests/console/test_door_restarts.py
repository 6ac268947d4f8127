"""An open page sits out a daemon that is replaced, and nothing else."""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest

from harness.console import Console
from harness.tendle import Tendle
from harness.waiting import wait_until


def status_of(console: Console, token: str) -> int | None:
    with suppress(OSError):
        return console.api(token, "GET", "/v1/whoami")[0]
    return None


def test_the_port_and_the_token_outlive_a_crash_and_a_restart(keyless: Tendle) -> None:
    console = Console(keyless)
    token = console.token()
    keyless.kill_daemon()
    # No session runs and no command is typed, so the console alone brings the daemon back.
    wait_until(lambda: status_of(console, token) == 200, "the next daemon listens")
    keyless.do("daemon", "restart")
    wait_until(lambda: status_of(console, token) == 200, "the restarted daemon listens")


def test_stopping_the_daemon_signs_out_and_closes(keyless: Tendle) -> None:
    console = Console(keyless)
    token = console.token()
    keyless.do("daemon", "stop")
    keyless.do("daemon", "start")
    assert status_of(console, token) is None
    assert status_of(Console(keyless, f"--port={console.port}"), token) == 401


@pytest.mark.parametrize("meanwhile", ["nothing", "port-taken", "reboot", "stop"])
def test_what_happens_while_a_dead_daemon_is_away_ends_the_tokens(
    keyless: Tendle, meanwhile: str
) -> None:
    # Nothing replaces a supervised daemon, so it stays away for as long as the test likes.
    command = [str(keyless.binary), "daemon", "run", "--supervised"]
    with subprocess.Popen(command, **keyless.setting()) as daemon:
        try:
            wait_until(lambda: keyless.report("daemon", "status")["running"], "the daemon runs")
            console = Console(keyless)
            token = console.token()
        finally:
            daemon.kill()

    with ExitStack() as others:
        if meanwhile == "port-taken":
            others.enter_context(socket.create_server(("127.0.0.1", console.port)))
        elif meanwhile == "reboot":
            place = keyless.scratch / "state/console/listener.json"
            place.write_text(json.dumps(json.loads(place.read_text()) | {"boot": "another"}))
        elif meanwhile == "stop":
            keyless.do("daemon", "stop")
        keyless.do("daemon", "start")
    expected = 200 if meanwhile == "nothing" else 401
    assert status_of(Console(keyless, f"--port={console.port}"), token) == expected
