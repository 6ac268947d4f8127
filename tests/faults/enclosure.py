"""Gives the run a loopback, processes and a disk of its own, so that it can harm nothing else."""

import ctypes
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from harness import network

CLONE_NEWNS, CLONE_NEWPID = 0x20000, 0x20000000
MS_NOSUID_NODEV_NOEXEC, MS_REMOUNT, MS_REC_PRIVATE = 0xE, 0x20, 0x44000
PR_SET_PDEATHSIG = 1
DISK_BYTES = 3 << 30


def _libc(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def _mount(kind: str, target: Path | str, flags: int = 0, options: str = "") -> None:
    _libc("mount", kind.encode(), os.fsencode(target), kind.encode(), flags, options.encode())


def _exit_code_of(child: int) -> int:
    """Reaps orphans meanwhile."""
    while (ended := os.wait())[0] != child:
        pass
    return abs(os.waitstatus_to_exitcode(ended[1]))


def enter() -> Path:
    """Returns a scratch folder, in a process that sees only its own descendants.

    They all end when it does. Must be called before any thread is started.
    """
    network.isolate()
    scratch = Path(tempfile.mkdtemp(prefix="tendle-")).resolve()
    scratch.chmod(0o755)
    _libc("unshare", CLONE_NEWPID)
    if init := os.fork():
        try:
            sys.exit(_exit_code_of(init))
        finally:
            scratch.rmdir()
    _libc("prctl", PR_SET_PDEATHSIG, signal.SIGKILL)
    _libc("unshare", CLONE_NEWNS)
    _mount("none", "/", MS_REC_PRIVATE)
    _mount("proc", "/proc", MS_NOSUID_NODEV_NOEXEC)
    _mount("tmpfs", scratch, options="mode=755")
    if run := os.fork():
        os._exit(_exit_code_of(run))
    return scratch


class Disk:
    def __init__(self, mount_point: Path) -> None:
        self.path = mount_point
        self._ballast = mount_point / "ballast"
        mount_point.mkdir()
        _mount("tmpfs", mount_point, options=f"size={DISK_BYTES},mode=755")

    def fill(self, but_for_bytes: int) -> None:
        """Shrinks it first, since writing gigabytes would take long."""
        space = os.statvfs(self.path)
        self._resize((space.f_blocks - space.f_bfree) * space.f_frsize + (16 << 20))
        with self._ballast.open("wb", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(max(0, file.tell() - but_for_bytes))

    def empty(self) -> None:
        self._resize(DISK_BYTES)
        self._ballast.unlink()

    def _resize(self, size: int) -> None:
        _mount("tmpfs", self.path, MS_REMOUNT, f"size={size}")
