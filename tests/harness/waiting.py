"""Waits on conditions."""

import time
from collections.abc import Callable

PATIENCE_SECONDS = 60


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)


def outlast(timeout_seconds: float) -> None:
    """For a frozen client, whose timeout passes without any sign."""
    time.sleep(timeout_seconds + 1)
