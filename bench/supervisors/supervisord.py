"""supervisord, with its programs in its config file."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..process import Finished, command, scratch, server

TOOLS = Path(sys.executable).parent
CONFIG_FILE = "supervisord.conf"
CONFIG = """
[supervisord]
nodaemon = true
childlogdir = %(here)s

[unix_http_server]
file = %(here)s/socket

[supervisorctl]
serverurl = unix://%(here)s/socket

[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface
"""
# By default `start` would watch the program for a second before it returns.
PROGRAM = """
[program:{name}]
command = {command}
autostart = false
autorestart = true
startsecs = 0
"""


class Supervisord:
    name = "supervisord"

    def __init__(self, home: Path, pid: int) -> None:
        self.home = home
        self.pid = pid

    def run(self, *arguments: str) -> Finished:
        control = [str(TOOLS / "supervisorctl"), "-c", str(self.home / CONFIG_FILE)]
        return command([*control, *arguments], {"HOME": str(self.home)})

    def start_one(self, name: str) -> float:
        return self.run("start", name).ms

    def start_all(self) -> float:
        return self.run("start", "all").ms

    def stop_all(self) -> None:
        self.run("stop", "all")

    def list_text(self) -> float:
        return self.run("status").ms

    def list_json(self) -> None:
        return None

    def running(self) -> int:
        return self.run("status").output.count("RUNNING")

    def processes(self) -> dict[str, set[int]]:
        return {"daemon": {self.pid}}


@contextmanager
def start(names: Sequence[str], program: Sequence[str]) -> Iterator[Supervisord]:
    with scratch() as home:
        line = shlex.join(program).replace("%", "%%")
        config = home / CONFIG_FILE
        config.write_text(CONFIG + "".join(PROGRAM.format(name=n, command=line) for n in names))
        arguments = [str(TOOLS / "supervisord"), "-c", str(config)]
        is_ready = (home / "supervisord.pid").exists
        with server("supervisord", arguments, home, is_ready) as pid:
            supervisord = Supervisord(home, pid)
            try:
                yield supervisord
            finally:
                # Its programs have process groups of their own, and would outlive it.
                supervisord.stop_all()
