"""The real Hermes gateway lives its whole life under the built-in `hermes` kind."""

import json
import os
import signal
import time
from pathlib import Path
from typing import Any

from harness.commands import HERMES
from harness.tendle import SESSION, Tendle
from harness.waiting import wait_until

QUIET = {"HERMES_DISABLE_LAZY_INSTALLS": "1", "AWS_EC2_METADATA_DISABLED": "true"}
STAYS_UP_SECONDS = 2


def session(tendle: Tendle) -> Any:
    return tendle.report("show", SESSION)["instance"]


def wait_for_gateway(tendle: Tendle, memory: Path, replacing: int | None = None) -> int:
    """The gateway's process id, once Hermes itself records in its home that it is running."""

    def is_up() -> bool:
        shown = session(tendle)
        assert shown["state"] not in ("stopped", "failed"), tendle.do("logs", SESSION)
        try:
            status = json.loads((memory / "gateway_state.json").read_text())
        except FileNotFoundError:
            return False
        is_new = status["pid"] == shown.get("pid") and status["pid"] != replacing
        return bool(is_new and status["gateway_state"] == shown["state"] == "running")

    wait_until(is_up, "the gateway is up")
    return int(session(tendle)["pid"])


def processes_working_in(home: Path) -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink().is_relative_to(home):
                found.append(int(process.name))
        except OSError:
            continue
    return found


def test_the_gateway_runs_stops_and_restarts(keyless: Tendle) -> None:
    tendle = keyless
    assert (HERMES / "hermes").is_file(), "Hermes is missing; run scripts/tools"
    tendle.environment["PATH"] += f":{HERMES}"
    tendle.do("register", SESSION, "--kind", "hermes")
    for name, value in QUIET.items():
        tendle.do("config", "set", SESSION, f"agent.{name}", value)
    attached = tendle.report("memory", "attach", SESSION, "--kind", "filesystem")
    memory, home = Path(attached["dir"]), Path(session(tendle)["agent_home"])
    assert attached["declared"]
    assert memory == home / "memory"

    tendle.do("start", SESSION)
    first = wait_for_gateway(tendle, memory)
    time.sleep(STAYS_UP_SECONDS)
    shown = session(tendle)
    assert (shown["state"], shown["pid"], shown["restart_count"]) == ("running", first, 0)
    assert first in processes_working_in(home)

    # Hermes exits 1 on SIGTERM, which is no failure when it was asked to stop.
    tendle.do("stop", SESSION)
    shown = session(tendle)
    assert (shown["state"], shown["exit_code"], shown["restart_count"]) == ("stopped", 1, 0)
    assert processes_working_in(home) == []

    tendle.do("start", SESSION)
    second = wait_for_gateway(tendle, memory, replacing=first)

    tendle.do("restart", SESSION)
    third = wait_for_gateway(tendle, memory, replacing=second)
    assert second not in processes_working_in(home)
    assert session(tendle)["restart_count"] == 0

    os.kill(third, signal.SIGKILL)
    wait_for_gateway(tendle, memory, replacing=third)
    assert session(tendle)["restart_count"] == 1

    tendle.do("stop", SESSION)
    assert session(tendle)["state"] == "stopped"
    assert processes_working_in(home) == []
