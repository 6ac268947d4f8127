"""Every verb and every route, on a usual state and on one ten times its size."""

import json
import random
import re

from harness.agents import TOOLS

from ... import report, tendle
from ...options import Options
from ...process import command
from ...tendle import binary
from ..agents.agent import team
from . import autopilot, doors, lives, tour
from .state import USUAL, fill, invite, remember
from .stopwatch import Stopwatch, Times

SCALES = (1, 10)


def measure(scale: int, rounds: int) -> tuple[Times, Times]:
    watch = Stopwatch()
    with team() as agents:
        daemon = agents.tendle
        fill(agents, scale)
        with watch.routes_of(daemon):
            server = doors.open_to_a_team(daemon)
            invite(daemon, scale)
            for number in range(rounds):
                tour.take(daemon, watch, number)
                doors.take(daemon, server, watch, number)
            server.scratches.close()
            for _ in range(rounds):
                watch.run(daemon, "serve --off")
                watch.run(daemon, "serve --listen 127.0.0.1:0")
        autopilot.take(daemon, watch, scale, rounds)
        lives.take(daemon, watch, rounds)
    _reindex(watch, scale)
    return watch.verbs(), watch.routes()


def _reindex(watch: Stopwatch, scale: int) -> None:
    """Once, since it is as slow as the model."""
    with tendle.start() as daemon:
        daemon.run("memory", "model", "--folder", str(TOOLS / "models/e5-small-v2"))
        remember(daemon, USUAL["memories to embed again"] * scale, random.Random(scale))
        with watch.routes_of(daemon):
            watch.run(daemon, "memory reindex")


def verbs_under(*words: str) -> list[str]:
    text = command([binary(), *words, "--help"]).output
    listed = text.partition("Commands:" if words else "Run:")[2].partition("Options:")[0]
    inner = [it for it in re.findall(r"^  ([a-z-]+)  ", listed, re.MULTILINE) if it != "help"]
    return [each for it in inner for each in verbs_under(*words, it)] or [" ".join(words)]


def show(heading: str, usual: Times, large: Times, untimed: list[str]) -> None:
    slowest_first = sorted(usual.keys() & large.keys(), key=lambda it: -large[it])
    report.table(
        [heading, "Usual", "Ten times", "Growth"],
        (
            [
                f"`{it}`",
                f"{usual[it]:.1f} ms",
                f"{large[it]:.1f} ms",
                report.ratio(large[it], usual[it]),
            ]
            for it in slowest_first
        ),
    )
    if untimed:
        report.text("Not timed here: " + ", ".join(f"`{it}`" for it in untimed) + ".")


def run(options: Options) -> None:
    report.text("## Every verb and route")
    sizes = ", ".join(f"{count:,} {name}" for name, count in USUAL.items())
    report.text(f"The usual state has {sizes}.")
    (verbs, routes), (large_verbs, large_routes) = (measure(it, options.rounds) for it in SCALES)
    timed = [f"{words} " for words in verbs]
    untimed = [it for it in verbs_under() if not any(each.startswith(f"{it} ") for each in timed)]
    show("Whole command, median", verbs, large_verbs, untimed)
    paths = json.loads(command([binary(), "openapi"]).output)["paths"]
    every = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    untimed = [it for it in every if it not in routes]
    show("Until the answer begins, mean", routes, large_routes, untimed)
