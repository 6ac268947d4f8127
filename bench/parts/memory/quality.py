"""How much of the evidence recall finds, and how fast real entries are imported."""

import json
from collections.abc import Sequence
from contextlib import closing
from statistics import mean
from typing import NamedTuple

from ... import report
from ...api import Api
from ...process import require
from ...report import Target
from ...tendle import Tendle
from . import daemon
from .corpus import Corpus, Question

# The ranking's weights were chosen on these conversations.
TUNING = {"locomo-26", "locomo-42", "locomo-43"}
RECALL_AT_10 = 80
HIT_AT_5 = 75
ENTRIES_A_SECOND = 80


class Score(NamedTuple):
    recall_at_10: float
    hit_at_5: float


def measure(corpora: Sequence[Corpus]) -> list[Target]:
    scores: dict[str, list[Score]] = {}
    rows, rates = [], []
    with daemon.start() as tendle:
        for corpus in corpora:
            report.progress(f"importing and asking {corpus.name}")
            rates.append(_import(tendle, corpus))
            with closing(Api(tendle.socket)) as api:
                own = [_ask(api, corpus.name, question) for question in corpus.questions]
            scores[corpus.name] = own
            figures = [f"{figure:.1f}" for figure in _average(own)]
            sizes = [f"{size:,.0f}" for size in (len(corpus.texts), len(own), rates[-1])]
            rows.append([corpus.name, *sizes, *figures])
    report.table(["Set", "Entries", "Questions", "Imported/s", "Recall@10", "Hit@5"], rows)

    targets = []
    locomo = {name for name in scores if name.startswith("locomo-")}
    for label, names in [
        ("tuning", locomo & TUNING),
        ("held out", locomo - TUNING),
        ("all", locomo),
    ]:
        if pooled := [score for name in names for score in scores[name]]:
            title = f"LoCoMo recall@10, {label} ({len(pooled)} questions)"
            targets.append(report.at_least(title, _average(pooled).recall_at_10, RECALL_AT_10))
    if "hadoop" in scores:
        hits = _average(scores["hadoop"]).hit_at_5
        targets.append(report.at_least("Hadoop hit@5, not held out", hits, HIT_AT_5))
    title = "Entries imported and embedded a second, slowest set"
    return [*targets, report.at_least(title, min(rates), ENTRIES_A_SECOND)]


def _import(tendle: Tendle, corpus: Corpus) -> float:
    """Returns entries a second. The command ends once they all have their vectors."""
    finished = tendle.run("--json", "memory", "import", "--scope", corpus.name, str(corpus.path))
    answer = json.loads(finished.output)
    daemon.check_embedded(answer)
    require(answer["added"] == len(corpus.texts), f"{corpus.name} was imported as {answer}")
    return len(corpus.texts) / finished.ms * 1000


def _ask(api: Api, scope: str, question: Question) -> Score:
    answer = api.post("memory/recall", scope=scope, cue=question.cue, k=10)
    daemon.check_embedded(answer)
    found = [hit["id"] in question.evidence for hit in answer["hits"]]
    return Score(100 * sum(found) / len(question.evidence), 100 * any(found[:5]))


def _average(scores: Sequence[Score]) -> Score:
    return Score(*map(mean, zip(*scores, strict=True)))
