"""Every verb and every route, on a usual state and on one ten times its size."""

import json
import re
import shlex
import statistics
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from ... import report
from ...api import Api
from ...options import Options
from ...process import command, require
from ...tendle import Tendle, binary
from ..agents.agent import team
from .state import USUAL, fill

SCALES = (1, 10)
TOUR = [
    line
    for line in Path(__file__).with_name("tour.txt").read_text().splitlines()
    if line and not line.startswith("#")
]
STEP = re.compile(r"(~?)(?:(\w+)=(\S+) )?(.*)")
# Only front ends ask for these. A stream is timed until its answer begins, as every route is.
READS = (
    "fleet",
    "sessions/agent/transcript",
    "sessions/box/transcript",
    "usage/chart?by=day",
    "usage/chart?by=session",
    "autopilots",
    "whoami",
    "limits",
)
Times = dict[str, float]


def part(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document[int(key) if key.isdigit() else key]
    return document


def tour(daemon: Tendle, rounds: int) -> Times:
    """The median of each timed line."""
    times = defaultdict(list)
    for number in range(rounds):
        known: dict[str, object] = {"n": number}
        for line in TOUR:
            step = STEP.fullmatch(line)
            assert step
            is_aside, name, path, words = step.groups()
            done = daemon.run(*["--json"] * bool(name), *shlex.split(words.format(**known)))
            if name:
                known[name] = part(json.loads(done.output), path)
            if not is_aside:
                times[words].append(done.ms)
        for read in READS:
            with closing(Api(daemon.socket)) as api:
                api.request("GET", f"/v1/{read}")
                answer = api.getresponse()
                require(answer.status == 200 and answer.readline(), f"GET {read} failed")
    return {words: statistics.median(each) for words, each in times.items()}


def route_totals(daemon: Tendle) -> dict[tuple[str, str], float]:
    """By the daemon's own stopwatch: for each route, its `sum` in seconds and its `count`."""
    with closing(Api(daemon.socket)) as api:
        api.request("GET", "/metrics")
        text = api.getresponse().read().decode()
    lines = re.findall(r'duration_seconds_(sum|count)\{method="(\w+)",route="(\S+)"\} (\S+)', text)
    return {(f"{method} {route}", kind): float(value) for kind, method, route, value in lines}


def measure(scale: int, rounds: int) -> tuple[Times, Times]:
    with team() as agents:
        daemon = agents.tendle
        fill(agents, scale)
        before = route_totals(daemon)
        verbs = tour(daemon, rounds)
        added = {key: value - before.get(key, 0) for key, value in route_totals(daemon).items()}
    routes = (route for (route, kind), value in added.items() if kind == "count" and value)
    return verbs, {it: added[it, "sum"] / added[it, "count"] * 1000 for it in routes}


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
