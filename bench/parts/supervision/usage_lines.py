"""How fast usage lines are taken in, and how soon one that spends a budget freezes its writer."""

import struct
import sys
import time
from pathlib import Path
from statistics import median

from ... import programs, report, tendle
from ...options import Options
from ...process import require
from ...report import Target
from . import contest

LINES = 1_000_000
LINES_PER_SECOND = 100_000
MOST_ROUNDS = 3
FREEZES = 20
FREEZE_MS = 10
LINE = 'KTESIO_USAGE {{"sequence": {}, "input_tokens": 100, "output_tokens": 10}}\n'
RATES = ["cost.rate.input=1", "cost.rate.output=5"]
# What each line adds to the ledger at those rates; dollars are in millionths.
PER_LINE = {
    "cumulative_input_tokens": 100,
    "cumulative_output_tokens": 10,
    "cumulative_dollars": 150,
}


def intake(options: Options) -> Target:
    rates = []
    wanted = {key: amount * LINES for key, amount in PER_LINE.items()}
    with tendle.start() as daemon:
        lines = daemon.home / "lines"
        with lines.open("w") as file:
            file.writelines(map(LINE.format, range(LINES)))
        manifest = daemon.manifest(["cat", str(lines)])
        for name in contest.session_names(min(options.rounds, MOST_ROUNDS)):
            daemon.register(name, manifest, *RATES, f"budget.dollars.cumulative={tendle.DOLLARS}")
            ms = daemon.run("start", name).ms + daemon.run("wait", name).ms
            usage = daemon.json("usage", name)["usage"]
            require(wanted.items() <= usage.items(), f"the ledger has {usage}, not {wanted}")
            rates.append(LINES / ms * 1000)
    rate = median(rates)
    return Target(
        f"Usage lines with a dollar budget, median of {len(rates)} runs of {LINES:,}",
        f"{rate:,.0f}/s",
        f"at least {LINES_PER_SECOND:,}/s",
        rate >= LINES_PER_SECOND,
    )


def freeze() -> list[Target]:
    times = []
    with tendle.start() as daemon:
        clock = daemon.home / "clock"
        script = Path(programs.__file__).with_name("spender.py")
        manifest = daemon.manifest([sys.executable, "-I", str(script), str(clock), LINE.format(0)])
        for name in contest.session_names(FREEZES):
            clock.write_bytes(bytes(16))
            daemon.register(name, manifest, *RATES, "budget.dollars.cumulative=0.0001")
            daemon.run("start", name)
            daemon.run("wait", name, "--state", "paused")
            time.sleep(0.05)
            frozen = clock.read_bytes()
            time.sleep(0.05)
            require(clock.read_bytes() == frozen, f"{name} is paused, but still runs")
            wrote_ns, last_ns = struct.unpack("qq", frozen)
            require(wrote_ns, f"{name} was paused before it spent anything")
            times.append((last_ns - wrote_ns) / 1e6)
            daemon.run("stop", name)
    label = "From the line that spends a budget to the program's last step"
    return [
        report.under(f"{label}, median of {FREEZES}", median(times), FREEZE_MS, "ms", digits=2),
        report.under(f"The same, worst of {FREEZES}", max(times), FREEZE_MS, "ms", digits=2),
    ]
