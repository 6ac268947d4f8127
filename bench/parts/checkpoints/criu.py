"""Bare CRIU on a process of the host: no sandbox, no files, no hashes and no compression."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...process import command, require, scratch
from .witness import ask

FLAGS = ["--no-default-config", "--unprivileged", "--manage-cgroups=ignore"]


def is_possible() -> bool:
    """Only the machine's root may choose a pid outside a sandbox."""
    is_host = Path("/proc/self/uid_map").read_text().split() == ["0", "0", "4294967295"]
    return is_host and os.geteuid() == 0


class Bare:
    def __init__(self, program: Sequence[str], folder: Path, cache: str) -> None:
        self._image, self._input, self._output = folder / "image", folder / "in", folder / "out"
        self._variables = {"XDG_RUNTIME_DIR": cache}
        os.mkfifo(self._input)
        # Open for writing too, so that the program never reads an end.
        with self._input.open("r+b", buffering=0) as stdin, self._output.open("ab") as out:
            self._child = subprocess.Popen(
                program,
                env={},
                cwd="/",
                stdin=stdin,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )
        self._is_alive = True
        self._secret = self._answer()

    def park(self) -> float:
        """A dump, and then a sync of its image."""
        self._image.mkdir()
        ms = self._criu("dump", f"--tree={self._child.pid}")
        began = time.perf_counter()
        for path in [*self._image.iterdir(), self._image]:
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        ms += (time.perf_counter() - began) * 1000
        self._reap()
        return ms

    def wake(self) -> float:
        # As our child again, so that its pid is ours until we reap it.
        ms = self._criu("restore", "--restore-detached", "--restore-sibling")
        self._is_alive = True
        require(self._answer() == self._secret, "bare CRIU has lost the program's memory")
        shutil.rmtree(self._image)
        return ms

    def close(self) -> None:
        if self._is_alive:
            with suppress(ProcessLookupError):
                os.kill(self._child.pid, signal.SIGKILL)
            self._reap()

    def _reap(self) -> None:
        self._child.returncode = os.waitpid(self._child.pid, 0)[1]
        self._is_alive = False

    def _answer(self) -> str:
        return ask(lambda line: self._input.write_text(f"{line}\n"), self._output.read_text)

    def _criu(self, *arguments: str) -> float:
        return command(["criu", *arguments, *FLAGS, "-D", self._image], self._variables).ms


@contextmanager
def start(program: Sequence[str]) -> Iterator[Bare]:
    # CRIU remembers what it has probed of the kernel, but only on a tmpfs.
    with scratch() as folder, tempfile.TemporaryDirectory(dir="/dev/shm") as cache:
        bare = Bare(program, folder, cache)
        try:
            yield bare
        finally:
            bare.close()
