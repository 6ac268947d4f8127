"""The time from killing a program until its successor announces itself on a FIFO."""

import os
import signal
import time
from collections import defaultdict
from statistics import median

from ...process import PATIENCE, is_readable, require, scratch
from ...report import Target
from . import contest

CRASHES = 11
# Longer than the second within which pm2 counts an exit as a failure to start.
HEALTHY_SECONDS = 1.2
SCRIPT = 'echo $$ >"$1"; exec sleep 86400'


def measure() -> Target:
    # Each program crashes once, since only the first restart in a row is immediate.
    names = contest.session_names(CRASHES)
    times: dict[str, list[float]] = defaultdict(list)
    with scratch() as directory:
        script, path = directory / "announce", directory / "fifo"
        script.write_text(SCRIPT)
        os.mkfifo(path)
        # Open for writing too, so that it never reads as ended.
        with (
            path.open("r+b", buffering=0) as fifo,
            contest.start(names, ["/bin/sh", str(script), str(path)]) as supervisors,
        ):

            def announced() -> int:
                require(is_readable(fifo.fileno(), PATIENCE), "no program announced itself")
                return int(fifo.readline())

            pids = {}
            for each in supervisors:
                each.start_all()
                pids[each.name] = [announced() for _ in names]
            time.sleep(HEALTHY_SECONDS)
            for each in supervisors * CRASHES:
                began = time.perf_counter()
                os.kill(pids[each.name].pop(), signal.SIGKILL)
                announced()
                times[each.name].append((time.perf_counter() - began) * 1000)
                # Keeps what is left of this restart out of the next one's time.
                time.sleep(0.05)
    contest.print_table("From SIGKILL to the program's first line", {"Crash to restart": times})
    share = median(times["tendle"]) / median(times["pm2"])
    return Target("Crash to restart, vs pm2", f"{share:.2f}x", "under 0.5x", share < 0.5)
