"""A large scope, without the minutes that embedding it would take."""

import json
import random
import sqlite3
from collections.abc import Sequence
from contextlib import closing

from ...process import require
from ...tendle import Tendle

SCOPE = "large"
THREAD_LENGTH = 20


def splice(texts: Sequence[str], chance: random.Random) -> str:
    """A new text, whose length and words are as common as those of real ones."""
    pieces = [text.split() for text in chance.sample(texts, 3)]
    return " ".join(
        word
        for third, words in enumerate(pieces)
        for word in words[len(words) * third // 3 : len(words) * (third + 1) // 3]
    )


def fill(tendle: Tendle, texts: Sequence[str], size: int, chance: random.Random) -> None:
    """Leaves the daemon stopped."""
    path = tendle.home / "entries.jsonl"

    def add(numbers: range) -> None:
        with path.open("w") as file:
            for number in numbers:
                text, thread = splice(texts, chance), f"t{number // THREAD_LENGTH}"
                entry = {"id": f"e{number}", "text": text, "thread": thread, "tier": "ltm"}
                print(json.dumps(entry), file=file)
        answer = tendle.json("memory", "import", "--scope", SCOPE, str(path))
        require(answer["added"] == len(numbers), f"{len(numbers)} were imported as {answer}")

    # One real vector makes the store record its model, which then takes the others for its own.
    add(range(1))
    tendle.run("memory", "model", "--off")
    add(range(1, size))
    tendle.run("daemon", "stop")
    with closing(sqlite3.connect(tendle.database.with_name("memory.db"))) as sql, sql:
        real = sql.execute("SELECT vector FROM vectors").fetchone()
        require(real, "the model did not embed the first entry")
        vectors = (
            (row, chance.randbytes(len(real[0])))
            for (row,) in sql.execute("SELECT row FROM pending").fetchall()
        )
        sql.executemany("INSERT INTO vectors (row, vector) VALUES (?, ?)", vectors)
        sql.execute("DELETE FROM pending")
        sql.execute("DELETE FROM settings WHERE name = 'model'")
