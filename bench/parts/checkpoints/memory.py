"""Starts, parks and wakes a shell and a large Python, in an empty workspace."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from ... import report, tendle
from ...options import Options
from ...process import scratch
from ...report import Target
from . import criu
from .witness import HEAP_MIB, PYTHON, SHELL, Session

# A shell's commands are short, so it gets more rounds.
SHELL_REPEATS = 4
LARGE = f"Python with {HEAP_MIB} MiB"

Times = dict[str, list[float]]


def measure(options: Options) -> list[Target]:
    with scratch() as empty:
        shell = _cycles(SHELL, options.rounds * SHELL_REPEATS, empty)
        python = _cycles(PYTHON, options.rounds, empty)
        added_mib = _second_save_mib(empty)
    rows = [
        ("A shell", shell, "start", 25),
        ("A shell", shell, "first park", 100),
        ("A shell", shell, "park", 100),
        ("A shell", shell, "wake", 60),
        (LARGE, python, "first park", 500),
        (LARGE, python, "park", 500),
        (LARGE, python, "wake", 500),
    ]
    report.table(
        ["Median", "tendle", "Bare CRIU", "Ratio"],
        (
            [f"{program}: {step}", *_beside_bare(times, step)]
            for program, times, step, _ in rows
            if step != "start"
        ),
    )
    return [
        *(
            report.under(f"{program}: {step}", median(times[step]), limit, "ms")
            for program, times, step, limit in rows
        ),
        report.under(f"{LARGE}: what a second save adds", added_mib, 5, "MiB", digits=2),
    ]


def _beside_bare(times: Times, step: str) -> list[str]:
    ours, theirs = median(times[step]), times[f"bare {step.removeprefix('first ')}"]
    if not theirs:
        return [f"{ours:.0f} ms", "needs root", ""]
    return [f"{ours:.0f} ms", f"{median(theirs):.0f} ms", report.ratio(ours, median(theirs))]


def _cycles(program: Sequence[str], rounds: int, workspace: Path) -> Times:
    """Each round has a new session, whose first park finds none of its memory in the store."""
    times: Times = defaultdict(list)
    with ExitStack() as stack:
        daemon = stack.enter_context(tendle.start())
        bare = stack.enter_context(criu.start(program)) if criu.is_possible() else None
        for number in range(rounds):
            session = Session.start(daemon, f"witness-{number}", program, workspace)
            times["start"].append(session.start_ms)
            for step in ["first park", "park"]:
                times[step].append(session.park())
                times["wake"].append(session.wake())
            session.stop()
            if bare:
                times["bare park"].append(bare.park())
                times["bare wake"].append(bare.wake())
    return times


def _second_save_mib(workspace: Path) -> float:
    """In between, the program reads its whole heap once."""
    with tendle.start() as daemon:
        session = Session.start(daemon, "witness", PYTHON, workspace)
        session.save()
        before = daemon.stored_bytes()
        session.check()
        session.save()
        return (daemon.stored_bytes() - before) / 2**20
