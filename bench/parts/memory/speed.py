"""Recall and writes in large scopes."""

import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from statistics import median, quantiles

from ... import procfs, report
from ...api import Api
from ...options import Options
from ...process import require
from ...report import Target
from ...tendle import Tendle
from . import daemon, routes, store
from .corpus import Corpus
from .routes import Route

CALLS_A_ROUND = 20
COLD_STARTS = 3
SMALL_RECALL_MS = 25
LARGE_RECALL_MS = 40
WRITE_MS = 5
RSS_MIB = 400


def measure(corpora: Sequence[Corpus], options: Options) -> list[Target]:
    texts = [text for corpus in corpora for text in corpus.texts]
    cues = [question.cue for corpus in corpora for question in corpus.questions]
    small, large = max(options.entries // 10, 1), options.entries
    chance = random.Random(0)
    rows, targets = [], []
    for size, recall_ms in [(small, SMALL_RECALL_MS), (large, LARGE_RECALL_MS)]:
        report.progress(f"timing a scope of {size:,} entries")
        with daemon.start() as tendle:
            store.fill(tendle, texts, size, chance)
            cold = [_cold_ms(tendle, chance.choice(cues)) for _ in range(COLD_STARTS)]
            times = _time_calls(tendle, texts, cues, options, chance)
            peak_mib = procfs.peak_rss_mib(tendle.daemon_pid())
        for label, ms in {**times, "First recall of a new daemon, CLI": cold}.items():
            slow = quantiles(ms, n=20, method="inclusive")[-1]
            rows.append(
                [label, f"{size:,}", str(len(ms)), f"{median(ms):.1f} ms", f"{slow:.1f} ms"]
            )
            if limit := {"Recall": recall_ms, "Write": WRITE_MS}.get(label.split(",")[0]):
                targets.append(report.under(f"{label}, at {size:,}", median(ms), limit, "ms"))
    report.table(["Call", "Entries", "Samples", "Median", "95th percentile"], rows)
    return [*targets, report.under(f"Daemon's peak RSS at {large:,}", peak_mib, RSS_MIB, "MiB", 0)]


def _cold_ms(tendle: Tendle, cue: str) -> float:
    tendle.run("daemon", "stop")
    tendle.run("daemon", "start")
    answer, ms = routes.cli(tendle).recall(cue)
    # Had the store refused the made-up vectors, they would all be pending now.
    daemon.check_embedded(answer)
    is_embedded = any("meaning" in hit["parts"] for hit in answer["hits"])
    require(is_embedded, f"{cue!r} was not recalled by meaning")
    return ms


def _recall_ms(route: Route, cue: str) -> float:
    answer, ms = route.recall(cue)
    require(answer["hits"], f"{route.name} recalled nothing for {cue!r}")
    problem = answer.get("notes") or answer.get("meaning", {}).get("problem")
    require(not problem, f"{route.name} recalled without the model: {problem}")
    return ms


def _time_calls(
    tendle: Tendle,
    texts: Sequence[str],
    cues: Sequence[str],
    options: Options,
    chance: random.Random,
) -> dict[str, list[float]]:
    times = defaultdict(list)
    with routes.api(tendle) as api, routes.mcp(tendle) as mcp:
        every = [api, routes.cli(tendle), mcp]
        for route in options.interleave(every):
            for cue in chance.choices(cues, k=CALLS_A_ROUND):
                times[f"Recall, {route.name}"].append(_recall_ms(route, cue))
        # Each write competes with the embedding of those before it.
        for route in options.interleave(every):
            for _ in range(CALLS_A_ROUND):
                times[f"Write, {route.name}"].append(route.write(store.splice(texts, chance)).ms)
            _await_vectors(tendle)
        for cue in chance.choices(cues, k=CALLS_A_ROUND):
            api.write(store.splice(texts, chance))
            times["Recall straight after a write, API"].append(_recall_ms(api, cue))
        _await_vectors(tendle)
    return times


def _await_vectors(tendle: Tendle) -> None:
    with closing(Api(tendle.socket)) as api:
        daemon.check_embedded(api.get("memory/model?wait_ms=10000"))
