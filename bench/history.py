"""Writes a year of calls into the database of a stopped daemon."""

import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from . import chat
from .tendle import SESSION

DAYS = 365
MODELS = 10
REMOVED_SESSIONS = 1000
DAY_MS = 86_400_000
SUMS = """sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost),
    sum(calls), sum(estimated_calls), sum(unpriced_calls)"""

# Every session uses every model on every day, which makes `spend` as large as it can be.
CALLS = f"""
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :calls)
INSERT INTO calls
SELECT n + 1, spenders.id, :start + n * {DAYS * DAY_MS} / :calls,
    'model-' || (n / :sessions % {MODELS}), 'metered',
    {chat.INPUT_TOKENS} + n % 1000, 100 + n % 100, n % 4000, 0, 2000000 + n % 1000 * 150
FROM numbers CROSS JOIN spenders ON place = n % :sessions
"""
SUMMARIES = [
    f"""INSERT INTO spend
    SELECT session, at / {DAY_MS}, model, sum(input), sum(output), sum(cache_read),
        sum(cache_write), sum(cost), count(*), 0, 0
    FROM calls GROUP BY 1, 2, 3""",
    f"""INSERT INTO spend SELECT pools.id, sums.*
    FROM (SELECT day, model, {SUMS} FROM spend GROUP BY day, model) AS sums, pools""",
    f"INSERT INTO totals SELECT scope, 0, {SUMS} FROM spend GROUP BY scope",
]


def fill(database: Path, calls: int) -> None:
    """The database must have one session, which is in every pool, and no calls yet."""
    with closing(sqlite3.connect(database)) as sql:
        query = "SELECT id, owner FROM sessions WHERE name = ?"
        live, owner = sql.execute(query, [SESSION]).fetchone()
        rng = random.Random(0)
        removed = [rng.getrandbits(64) - 2**63 for _ in range(REMOVED_SESSIONS)]
        sql.execute("PRAGMA cache_size = -262144")
        with sql:
            rows = [(session, owner, f"old-{place}") for place, session in enumerate(removed)]
            sql.executemany("INSERT INTO sessions VALUES (?, ?, ?, NULL)", rows)
            sql.execute("CREATE TEMP TABLE spenders (place INTEGER PRIMARY KEY, id INTEGER)")
            sql.executemany("INSERT INTO spenders VALUES (?, ?)", enumerate([live, *removed]))
            start = (int(time.time() * 1000) // DAY_MS - DAYS) * DAY_MS
            sql.execute(CALLS, {"calls": calls, "start": start, "sessions": len(removed) + 1})
            for statement in SUMMARIES:
                sql.execute(statement)
            # Each session has had one run.
            sql.execute(
                f"""INSERT INTO totals SELECT scope, true, {SUMS} FROM totals
                WHERE scope IN (SELECT id FROM spenders) GROUP BY scope"""
            )
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
