"""The daemon's starts, restarts, stops and updates, among the sessions that it has to adopt."""

import json
import shutil
import sys
import time
from pathlib import Path

from harness import releases

from ...process import command, require, spawn
from ...tendle import Tendle, binary
from .stopwatch import Stopwatch


def take(daemon: Tendle, watch: Stopwatch, rounds: int) -> None:
    for _ in range(rounds):
        watch.run(daemon, "daemon restart")
        watch.run(daemon, "daemon stop")
        began, arguments = time.perf_counter(), [binary(), "daemon", "run"]
        with spawn(arguments, daemon.variables, sys.stderr.buffer, sys.stderr.buffer) as served:
            while not daemon.socket.exists():
                require(served.poll() is None, "the daemon has ended")
                time.sleep(0.001)
            watch.note("daemon run", (time.perf_counter() - began) * 1000)
            daemon.run("daemon", "stop")
            served.wait()
        watch.run(daemon, "daemon start")
    _update(daemon, watch, rounds)


def _update(daemon: Tendle, watch: Stopwatch, rounds: int) -> None:
    """Of a copy, from which the daemon then runs."""
    copy, version = daemon.home / "tendle", releases.CURRENT.encode()
    newer = Path(binary()).read_bytes().replace(version, releases.NEWER.encode())
    entry = releases.entry(f"{releases.folder_of(releases.NEWER)}/tendle", newer)
    with releases.serve() as server:
        server.offer(releases.NEWER, releases.pack(entry))
        variables = daemon.variables | {"TENDLE_RELEASE_URL": server.url}
        for _ in range(rounds):
            daemon.run("daemon", "stop")
            copy.unlink(missing_ok=True)
            shutil.copy(binary(), copy)
            command([copy, "daemon", "start"], daemon.variables)
            done = command([copy, "--json", "update"], variables)
            require(json.loads(done.output)["updated"], f"nothing was updated: {done.output}")
            watch.note("update", done.ms)
