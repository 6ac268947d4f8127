"""Waits on conditions."""

import os
import select
import signal
import time
from collections.abc import Callable

PATIENCE_SECONDS = 60


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)


def kill(pid: int) -> None:
    """Returns once it has ended."""
    process = os.pidfd_open(pid)
    try:
        signal.pidfd_send_signal(process, signal.SIGKILL)
        if not select.select([process], [], [], PATIENCE_SECONDS)[0]:
            raise TimeoutError(f"process {pid} lives on")
    finally:
        os.close(process)


def outlast(timeout_seconds: float) -> None:
    """For a frozen client, whose timeout passes without any sign."""
    time.sleep(timeout_seconds + 1)
