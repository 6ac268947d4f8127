"""How fast a scripted agent is instructed and released, and what checkpoints and crowds cost it."""

from ... import report
from ...options import Options
from . import fleet, latency, turns


def run(options: Options) -> None:
    run_latency(options)
    run_turns(options)
    run_fleet(options)


def run_latency(options: Options) -> None:
    report.text("## Instructions and approvals")
    report.targets(*latency.measure(options))


def run_turns(_: Options) -> None:
    report.text("## Checkpoints after turns")
    report.targets(*turns.measure())


def run_fleet(_: Options) -> None:
    report.text("## Many agents at once")
    fleet.measure()
