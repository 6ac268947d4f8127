"""The kernel's account of the enclosure's processes."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

KEEPER = "tendle-keeper"


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    name: str
    command: tuple[str, ...]


class Table:
    """Everything alive but the run itself and its init."""

    def __init__(self) -> None:
        assert os.getppid() == 1 and os.getpid() == 2, "this is not an enclosure"
        self.all: dict[int, Process] = {}
        for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit())[2:]:
            with suppress(OSError):
                name, _, rest = read(pid, "stat").partition("(")[2].rpartition(")")
                state, parent = rest.split()[:2]
                if state != "Z":
                    command = tuple(read(pid, "cmdline").split("\0")[:-1])
                    self.all[pid] = Process(pid, int(parent), name, command)

    def lineage(self, pid: int) -> list[Process]:
        """The process, its parent, and so on."""
        process = self.all.get(pid)
        return [process, *self.lineage(process.parent)] if process else []

    def keeper_of(self, pid: int) -> int | None:
        keepers = [each.pid for each in self.lineage(pid) if each.name == KEEPER]
        return keepers[-1] if keepers else None

    def daemons(self) -> list[int]:
        return [each.pid for each in self.all.values() if each.command[1:3] == ("daemon", "run")]

    def spawners(self) -> list[int]:
        candidates = (each for each in self.all.values() if each.command[1:2] == ("keeper",))
        return [each.pid for each in candidates if not self.keeper_of(each.pid)]

    def keepers(self) -> list[int]:
        return [pid for pid in self.all if self.keeper_of(pid) == pid]

    def programs(self) -> list[int]:
        """Workers and agents, without the copies that they fork."""
        like = {pid for pid, each in self.all.items() if _is_program(each.command)}
        return sorted(pid for pid in like if self.all[pid].parent not in like)


def _is_program(command: tuple[str, ...]) -> bool:
    is_worker = command[:1] == ("/bin/bash",) and command[2:] == ("serve",)
    return is_worker or (len(command) == 1 and command[0].endswith("scripted_agent"))


def read(pid: int, file: str) -> str:
    return Path(f"/proc/{pid}/{file}").read_text(errors="replace")


def kill(pids: list[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
