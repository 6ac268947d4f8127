"""Collects the times of commands, and the daemon's own times of its routes."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ...api import Api
from ...process import Finished
from ...tendle import Tendle

Times = dict[str, float]
DURATION = re.compile(r'duration_seconds_(sum|count)\{method="(\w+)",route="(\S+)"\} (\S+)')


class Stopwatch:
    def __init__(self) -> None:
        self._verbs: dict[str, list[float]] = defaultdict(list)
        self._routes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))

    def note(self, words: str, ms: float) -> None:
        self._verbs[words].append(ms)

    def run(self, daemon: Tendle, words: str, *rest: str) -> Finished:
        """Only `words` name the row."""
        done = daemon.run(*words.split(), *rest)
        self.note(words, done.ms)
        return done

    @contextmanager
    def routes_of(self, daemon: Tendle) -> Iterator[None]:
        self._add(daemon, -1)
        yield
        self._add(daemon, 1)

    def _add(self, daemon: Tendle, sign: int) -> None:
        with closing(Api(daemon.socket)) as api:
            api.request("GET", "/metrics")
            text = api.getresponse().read().decode()
        for kind, method, route, value in DURATION.findall(text):
            self._routes[f"{method} {route.replace('*', '')}"][kind] += sign * float(value)

    def verbs(self) -> Times:
        return {words: statistics.median(each) for words, each in self._verbs.items()}

    def routes(self) -> Times:
        asked = ((route, it) for route, it in self._routes.items() if it["count"])
        return {route: it["sum"] / it["count"] * 1000 for route, it in asked}
