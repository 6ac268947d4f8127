"""A daemon on a disk of its own, and the ways to command it and look at it."""

import http.client
import json
import os
import random
import socket
import subprocess
from collections import Counter, deque
from pathlib import Path

from faults.enclosure import Disk
from faults.records import Command, Json, Limit, Outcome, Session
from faults.upstream import Upstream
from harness import toolbox
from harness.tendle import BINARY, Tendle
from harness.waiting import PATIENCE_SECONDS

AGENT = Path(os.environ.get("SCRIPTED_AGENT", BINARY.parent / "examples/scripted_agent"))
Started = list[tuple[Command, subprocess.Popen[str]]]


class World:
    def __init__(self, scratch: Path, upstream: Upstream, seed: int) -> None:
        self.dice, self.upstream = random.Random(seed), upstream
        self.disk = Disk(scratch / "disk")
        self.state, self.tools = self.disk.path / "state", scratch / "bin"
        self.witness = scratch / "witness"
        for folder, mode in ((self.tools, 0o755), (self.witness, 0o777)):
            folder.mkdir()
            folder.chmod(mode)
        self.worker, self.agent = self.tools / "worker.sh", self.tools / "scripted_agent"
        toolbox.place(AGENT, self.agent)
        toolbox.place(Path(__file__).with_name(self.worker.name), self.worker)
        toolbox.place(toolbox.CRIU, self.tools / "criu")
        self.tendle = Tendle(scratch)
        self.tendle.binary = self.tools / "tendle"
        toolbox.place(BINARY, self.tendle.binary)
        self.tendle.environment |= {
            "TENDLE_HOME": str(self.state),
            "PATH": f"{self.tools}:/usr/bin:/bin",
        }
        (self.tendle.workspace / "README").write_text("A workspace.\n")
        self.tendle.add_keys(upstream.url)

        self.sessions: dict[str, Session] = {}
        self.limits: dict[str, Limit] = {}
        self.used_approvals: set[str] = set()
        self.highest_spend: dict[str, int] = {}
        # Since the last round of checks.
        self.touched: set[str] = set()
        self.outcomes: list[Outcome] = []
        self.has_filled_disk = False
        self.step = 0
        self.diary: deque[str] = deque(maxlen=400)
        self.tally: Counter[str] = Counter()
        self._serial = 0

    def unique(self, prefix: str) -> str:
        self._serial += 1
        return f"{prefix}{self._serial}"

    def tag(self, session: Session) -> str:
        return self.unique(f"{session.name}_") + "x"

    def owner_of(self, tag: str) -> Session:
        return self.sessions[tag.partition("_")[0]]

    def marks(self, tag: str) -> list[str]:
        file = self.witness / tag
        return file.read_text().split() if file.exists() else []

    def note(self, text: str) -> None:
        self.diary.append(f"{self.step}: {text.replace(f'{self.tools}/', '')}")

    def get(self, route: str) -> Json:
        """Over the socket, where a command would start a daemon that is missing."""
        connection = http.client.HTTPConnection("tendle")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.settimeout(PATIENCE_SECONDS)
            connection.sock.connect(str(self.state / "daemon.sock"))
            connection.request("GET", f"/v1/{route}")
            reply = connection.getresponse()
            document: Json = json.load(reply)
        assert reply.status == 200, (route, document)
        return document

    def instances(self) -> dict[str, Json]:
        return {each["name"]: each for each in self.get("sessions")["instances"]}

    def start(self, commands: list[Command]) -> Started:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options: Json = self.tendle.setting() | pipes
        program = [str(self.tendle.binary), "--json"]
        return [
            (each, subprocess.Popen(program + each.arguments, text=True, **options))
            for each in commands
        ]

    def finish(self, started: Started) -> None:
        for command, process in started:
            line = " ".join(command.arguments)
            try:
                stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                raise AssertionError(f"every_command_returns: `{line}` hangs") from None
            self.note(f"{line} -> {process.returncode} {stderr.strip()[:300]}")
            self.outcomes.append(Outcome(command.arguments, process.returncode, stderr))
            self.tally[f"{command.arguments[0]} {'refused' if process.returncode else 'done'}"] += 1
            if process.returncode == 0:
                command.on_success(json.loads(stdout or "{}"))
            # A raise that cannot resume its session prints what it has done, and then fails.
            elif not stdout and "daemon_unreachable" not in stderr:
                command.on_refusal()
