"""A daemon that has the default embedding model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ... import tendle
from ...process import require
from ...tendle import Tendle

MODEL = "e5-small-v2"


@contextmanager
def start() -> Iterator[Tendle]:
    with tendle.start(HF_HUB_OFFLINE="1") as daemon:
        models = daemon.database.with_name("models")
        models.mkdir(exist_ok=True)
        (models / MODEL).symlink_to(Path(os.environ["MODELS"], MODEL))
        yield daemon


def check_embedded(answer: Any) -> None:
    """Without its model, recall still answers, and sooner."""
    meaning = answer["meaning"]
    is_whole = meaning["pending"] == 0 and "problem" not in meaning
    require(is_whole, f"recall by meaning is not ready: {meaning}")
