"""Runs the three supervisors side by side, and compares their times."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import median

from ... import report
from ...supervisors import pm2, supervisord, tendle
from ...supervisors.base import Supervisor

NAMES = ["tendle", "pm2", "supervisord"]
# Milliseconds, by the name of the supervisor.
Times = Mapping[str, Sequence[float]]


def session_names(count: int) -> list[str]:
    return [f"agent-{number}" for number in range(count)]


@contextmanager
def start(names: Sequence[str], program: Sequence[str]) -> Iterator[list[Supervisor]]:
    with (
        tendle.start(names, program) as first,
        pm2.start(names, program) as second,
        supervisord.start(names, program) as third,
    ):
        yield [first, second, third]


def print_table(title: str, measures: Mapping[str, Times]) -> None:
    rows = []
    for label, times in measures.items():
        ms = {name: median(each) for name, each in times.items()}
        cells = [f"{ms[name]:,.1f} ms" if name in ms else "n/a" for name in NAMES]
        ours = ms.pop("tendle")
        rows.append([label, str(len(times["tendle"])), *cells, f"{ours / min(ms.values()):.3f}x"])
    report.table([title, "Median of", *NAMES, "vs the faster peer"], rows)
