"""Sets of entries, with questions whose answers are known."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...process import Failure, require

ENTRIES = ".entries.jsonl"
QUESTIONS = ".questions.jsonl"


@dataclass(frozen=True)
class Question:
    cue: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Corpus:
    name: str
    path: Path
    texts: list[str]
    questions: list[Question]


def _lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _read(path: Path) -> Corpus:
    name = path.name.removesuffix(ENTRIES)
    try:
        texts = [entry["text"] for entry in _lines(path)]
        questions = [
            Question(line["cue"], frozenset(line["evidence"]))
            for line in _lines(path.with_name(name + QUESTIONS))
        ]
    except (OSError, ValueError, KeyError) as error:
        raise Failure(f"cannot read the set {name}: {error!r}") from error
    is_whole = texts and questions and all(question.evidence for question in questions)
    require(is_whole, f"the set {name} needs entries, and questions that all have evidence")
    return Corpus(name, path, texts, questions)


def load(folder: Path | None) -> list[Corpus]:
    paths = sorted(folder.glob(f"*{ENTRIES}")) if folder else []
    require(paths, f"--data must be a folder with NAME{ENTRIES} and NAME{QUESTIONS}")
    return [_read(path) for path in paths]
