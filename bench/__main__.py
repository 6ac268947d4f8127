"""Runs the chosen parts, and prints their results as Markdown."""

import argparse
import signal
import sys
import time
from pathlib import Path

from . import machine, report
from .options import Options
from .parts import (
    agents,
    app,
    autopilot,
    checkpoints,
    console,
    gateway,
    keepers,
    ledger,
    memory,
    streams,
    supervision,
    team,
    verbs,
)
from .process import Failure

PARTS = {
    "gateway": gateway.run,
    "streams": streams.run,
    "ledger": ledger.run,
    "keepers": keepers.run,
    "supervision": supervision.run,
    "checkpoints": checkpoints.run,
    "agents": agents.run,
    "memory": memory.run,
    "autopilot": autopilot.run,
    "team": team.run,
    "app": app.run,
    "console": console.run,
    "verbs": verbs.run,
}
# For work on one of them. They run by default as a whole.
PIECES = {
    "checkpoints.memory": checkpoints.run_memory,
    "checkpoints.files": checkpoints.run_files,
    "checkpoints.many-files": checkpoints.run_many_files,
    "agents.latency": agents.run_latency,
    "agents.turns": agents.run_turns,
    "agents.fleet": agents.run_fleet,
    "memory.quality": memory.run_quality,
    "memory.speed": memory.run_speed,
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse() -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures tendle beside its peers, and prints Markdown.",
        epilog="A failed request or check ends the run with an error; a missed target does not. "
        "TENDLE_BIN and SCRIPTED_AGENT name binaries to use instead of building them, "
        "and MODELS a folder that has e5-small-v2. "
        "In TMPDIR (default /var/tmp) the ledger part needs 2 GB, and checkpoints 6 GB.",
    )
    choices = ", ".join(PARTS | PIECES)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{choices} (all)")
    for flag, default, meaning in [
        ("--rounds", 5, "interleaved rounds to take the median of"),
        ("--seconds", 3, "length of each timed load"),
        ("--calls", 10_000_000, "size of the full ledger"),
        ("--entries", 100_000, "size of the larger scope of memory"),
    ]:
        parser.add_argument(flag, type=positive, default=default, help=f"{meaning} ({default})")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the sets that memory needs")
    args = parser.parse_intermixed_args()
    for name in args.parts:
        if name not in PARTS | PIECES:
            parser.error(f"no part is called {name!r}; choose from {choices}")
        if name.startswith("memory") and not args.data:
            parser.error(f"{name} needs --data; docs/performance.md says what it holds")
    names = args.parts or [name for name in PARTS if name != "memory" or args.data]
    return names, Options(args.rounds, args.seconds, args.calls, args.entries, args.data)


def main() -> None:
    names, options = parse()
    # As exceptions, these unwind through the code that stops every server.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    machine.prepare()
    report.text("# Benchmark")
    report.text(machine.describe())
    for name in names:
        began = time.monotonic()
        (PARTS | PIECES)[name](options)
        report.progress(f"{name} took {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
