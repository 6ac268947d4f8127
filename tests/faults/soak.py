"""The same load without faults, to see whether the daemon grows."""

import os
import time

from faults import verbs
from faults.checks import check_all
from faults.processes import Table, read
from faults.run import COMMANDS_AT_ONCE
from faults.world import World

SAMPLES = 12
# The daemon gives memory back after a quiet second.
LULL_SECONDS = 2
# By how much the lowest of the last third of the samples may lie above the lowest of the second.
# The first is for warming up, and idle connections and threads come and go.
ALLOWED = {"memory in KiB": 4096, "descriptors": 8, "threads": 4, "mounts": 0, "processes": 0}


def soak(world: World, minutes: float, size: int) -> None:
    samples = []
    for _ in range(SAMPLES):
        deadline = time.monotonic() + minutes * 60 / SAMPLES
        while time.monotonic() < deadline:
            world.step += 1
            world.finish(world.start(verbs.choose(world, COMMANDS_AT_ONCE, size)))
        check_all(world, is_thorough=False)
        samples.append(_measure(world))
        print(f"step {world.step}: {samples[-1]}", flush=True)
    check_all(world, is_thorough=True)
    third = SAMPLES // 3
    for what, allowed in ALLOWED.items():
        figures = [sample[what] for sample in samples]
        growth = min(figures[-third:]) - min(figures[third:-third])
        assert growth <= allowed, f"nothing_grows: {what} went {figures}"


def _measure(world: World) -> dict[str, int]:
    """With every session stopped, so that the samples can be compared."""
    alive = ("starting", "running", "paused")
    running = [name for name, each in world.instances().items() if each["state"] in alive]
    for name in running:
        world.tendle.attempt("stop", name)
    check_all(world, is_thorough=False)
    time.sleep(LULL_SECONDS)
    table = Table()
    [daemon] = table.daemons()
    status = dict(line.split(":", 1) for line in read(daemon, "status").splitlines())
    sample = {
        "memory in KiB": int(status["RssAnon"].split()[0]),
        "descriptors": len(os.listdir(f"/proc/{daemon}/fd")),
        "threads": int(status["Threads"]),
        "mounts": len(read(daemon, "mountinfo").splitlines()),
        "processes": len(table.all),
    }
    for name in running:
        world.tendle.attempt("start", name)
    return sample
