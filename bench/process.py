"""Starts processes with a bare environment and a deadline, and leaves none behind."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

Arguments = Sequence[str | Path]
PATIENCE = 120


class Failure(Exception):
    """Something went wrong that would make the figures meaningless."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        require(time.monotonic() < deadline, f"waited {PATIENCE} s for {what}")
        time.sleep(0.02)


def is_readable(descriptor: int, timeout: float) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(timeout * 1000))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tendle-bench-") as name:
        try:
            yield Path(name)
        finally:
            # Many at once, since on some disks each deletion waits for a discard.
            files = 'find "$0" -ignore_readdir_race -type f -size +0 -print0'
            delete = f"{files} | xargs -0r -P 32 -n 500 rm -f"
            subprocess.run(["sh", "-c", f'{delete}; rm -rf "$0"', name], check=False)


@contextmanager
def spawn(
    arguments: Arguments,
    variables: Mapping[str, str],
    stdout: IO[bytes] | int,
    stderr: IO[bytes] | int,
    stdin: int = subprocess.DEVNULL,
) -> Iterator[subprocess.Popen[bytes]]:
    child = subprocess.Popen(
        arguments,
        env={"PATH": os.environ["PATH"], **variables},
        cwd=variables.get("PWD") or variables.get("HOME"),
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )
    try:
        yield child
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()


@dataclass(frozen=True)
class Finished:
    output: str
    ms: float
    # By the wall clock, which a sandbox shares.
    began_ns: int


def command(
    arguments: Arguments, variables: Mapping[str, str] | None = None, timeout: float = PATIENCE
) -> Finished:
    """Runs a command that must succeed, and times it from before its start to its exit."""
    shown = " ".join(map(str, arguments))
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        began, began_ns = time.perf_counter(), time.time_ns()
        with spawn(arguments, variables or {}, stdout, stderr) as child:
            # Popen.wait with a timeout polls, which would blur times of a few milliseconds.
            with open(os.pidfd_open(child.pid), "rb", buffering=0) as ending:
                ended = is_readable(ending.fileno(), timeout)
            ms = (time.perf_counter() - began) * 1000
            require(ended, f"`{shown}` did not end in {timeout} s")
            code = child.wait()
        stdout.seek(0)
        stderr.seek(0)
        require(code == 0, f"`{shown}` exited with {code}: {stderr.read().decode()}")
        return Finished(stdout.read().decode(), ms, began_ns)


@contextmanager
def server(
    name: str, arguments: Arguments, home: Path, is_ready: Callable[[], object], **variables: str
) -> Iterator[int]:
    """Keeps a server running, and yields its pid."""
    log = home / "log"
    with (
        log.open("wb") as output,
        spawn(arguments, {"HOME": str(home), **variables}, output, output) as child,
    ):
        wait_until(lambda: child.poll() is not None or is_ready(), f"{name} to start")
        require(child.poll() is None, f"{name} did not start: {log.read_text()}")
        yield child.pid
        require(child.poll() is None, f"{name} died: {log.read_text()}")
