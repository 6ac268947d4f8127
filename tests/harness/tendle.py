"""The tendle binary, with a scratch home and nothing of the caller's environment."""

import json
import os
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from harness.waiting import PATIENCE_SECONDS, kill, wait_until

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TENDLE_BIN", REPOSITORY / "target/debug/tendle")).absolute()
SESSION = "job"
STOPPED_BY_BUDGET = 7
# It has no account, and so no name, groups or files.
ORDINARY_USER = 54_321

Isolation = Literal["none", "sandbox"]
Result = subprocess.CompletedProcess[str]


def secret_of(provider: str) -> str:
    return f"made-up-{provider}-key"


class Tendle:
    """Runs one session, named `SESSION`, on the host unless a test sets `isolation`."""

    def __init__(self, scratch: Path, isolation: Isolation = "none") -> None:
        self.isolation = isolation
        self.binary = BINARY
        # Another user's id, under which every command runs.
        self.user: int | None = None
        self.scratch = scratch
        self.home = scratch / "home"
        self.workspace = scratch / "workspace"
        temporary = scratch / "tmp"
        for directory in (self.home, self.workspace, temporary):
            directory.mkdir()
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "HF_HUB_OFFLINE": "1",
            "TMPDIR": str(temporary),
            "TENDLE_HOME": str(scratch / "state"),
        }

    def hand_to(self, user: int) -> None:
        """For a scratch folder in which nothing has been done yet."""
        self.user = user
        for path in (self.scratch, *self.scratch.iterdir()):
            os.chown(path, user, user)

    def setting(self) -> dict[str, Any]:
        """For `subprocess`: where and as whom the user types a command."""
        ids = {"user": self.user, "group": self.user, "extra_groups": []} if self.user else {}
        return {"cwd": self.workspace, "env": self.environment, **ids}

    def on_host(self, *command: str | Path, stdin: str = "") -> Result:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
            timeout=PATIENCE_SECONDS,
            **self.setting(),
        )

    def prepare(self, script: str) -> str:
        result = self.on_host("sh", "-ec", script)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def attempt(self, *arguments: str, stdin: str = "") -> Result:
        return self.on_host(self.binary, *arguments, stdin=stdin)

    def do(self, *arguments: str, stdin: str = "") -> str:
        result = self.attempt(*arguments, stdin=stdin)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def report(self, *arguments: str) -> Any:
        return json.loads(self.do("--json", *arguments))

    def add_keys(self, url: str) -> None:
        for provider, path in (("anthropic", ""), ("openai", "/v1"), ("gemini", "")):
            place = ("--provider", provider, "--base-url", url + path)
            self.do("key", "add", provider, *place, stdin=secret_of(provider))

    def files_to_write(self, count: int) -> dict[Path, str]:
        return {self.workspace / f"{n}.txt": f"File {n}.\n" for n in range(count)}

    def run(self, *arguments: str, exits: int | None = 0) -> Result:
        result = self.attempt("run", "--name", SESSION, "--isolation", self.isolation, *arguments)
        assert exits in (None, result.returncode), result.stdout + result.stderr
        return result

    def inside(self, script: str, session: str = SESSION) -> str:
        return self.do("exec", session, "--", "sh", "-ec", script)

    def state(self, session: str = SESSION) -> str:
        return str(self.report("show", session)["instance"]["state"])

    def sandboxed_processes(self) -> list[int]:
        """By the kernel's account: those for which the workspace is a mount."""
        found = []
        for table in Path("/proc").glob("[0-9]*/mountinfo"):
            with suppress(OSError):
                if f" {self.workspace} ".encode() in table.read_bytes():
                    found.append(int(table.parent.name))
        return found

    def park(self) -> None:
        checkpoint = self.report("park", SESSION)["checkpoint"]
        assert checkpoint["holds"] == "memory", checkpoint
        assert (self.state(), self.sandboxed_processes()) == ("parked", [])

    def wake(self) -> None:
        assert self.report("wake", SESSION)["restored"] == "memory"

    def usage(self) -> Any:
        """The session's figures, once none of its calls is open."""
        wait_until(
            lambda: self.report("usage", SESSION)["usage"]["open_calls"] == 0, "every call settles"
        )
        return self.report("usage", SESSION)["usage"]

    def follow_advice(self, paused: Result) -> None:
        """Types the commands that `run` printed when the budget paused its session."""
        commands = re.findall(r"`tendle ((?:budget raise|resume|wake) [^`]*)`", paused.stderr)
        assert any(command.startswith("budget raise") for command in commands), paused.stderr
        assert any(re.search("resume|wake", command) for command in commands), paused.stderr
        for command in commands:
            self.do(*shlex.split(command))

    def finish(self) -> None:
        result = self.attempt("wait", SESSION)
        assert result.returncode == 0, result.stderr + self.do("logs", SESSION)

    def kill_daemon(self) -> None:
        kill(self.report("daemon", "status")["pid"])

    def close(self) -> None:
        # An autopilot adds and removes sessions until it is gone itself.
        while sessions := self.report("list")["instances"]:
            for session in sessions:
                result = self.attempt("remove", "--force", session["name"])
                assert result.returncode in (0, 3), result.stdout + result.stderr
        self.do("daemon", "stop")
