"""Results go to stdout as Markdown, and progress to stderr."""

import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Target(NamedTuple):
    measure: str
    result: str
    wanted: str
    met: bool


def under(measure: str, value: float, limit: float, unit: str, digits: int = 1) -> Target:
    return Target(measure, f"{value:.{digits}f} {unit}", f"under {limit:g} {unit}", value < limit)


def at_least(measure: str, value: float, least: float) -> Target:
    return Target(measure, f"{value:.1f}", f"at least {least:g}", value >= least)


def ratio(value: float, base: float) -> str:
    # On a noisy machine an added latency can come out as nothing, or less.
    return f"{value / base:.2f}x" if base > 0 else "n/a"


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def text(paragraph: str) -> None:
    print(paragraph, end="\n\n", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    text("\n".join(f"| {' | '.join(cells)} |" for cells in lines))


def targets(*rows: Target) -> None:
    table(
        ["Measure", "Result", "Target", "Met"],
        ([row.measure, row.result, row.wanted, "yes" if row.met else "**no**"] for row in rows),
    )
