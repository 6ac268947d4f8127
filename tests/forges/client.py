"""The Rust client by itself, and a checkout that gives it something to look at."""

import json
import subprocess
from pathlib import Path
from typing import Any

from forges.hub import Hub
from harness.tendle import BINARY
from harness.waiting import PATIENCE_SECONDS

PROGRAM = BINARY.parent / "examples/forge_calls"


class Client:
    """Each call is a new process, so whatever is remembered has outlasted a restart."""

    def __init__(self, hub: Hub, cache: Path) -> None:
        self.hub, self.cache = hub, cache
        self.origin, self.url, self.environment = hub.origin, hub.url, dict(hub.environment)

    def __call__(self, *call: object) -> Any:
        result = self.attempt(*call)
        assert "Ok" in result, result
        return result["Ok"]

    def error(self, *call: object) -> str:
        result = self.attempt(*call)
        assert "Err" in result, result
        return str(result["Err"]["code"])

    def attempt(self, *call: object) -> Any:
        done = subprocess.run(
            [PROGRAM, self.hub.kind, self.origin, self.url, self.cache],
            input=json.dumps(call),
            env=self.environment,
            capture_output=True,
            check=False,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert not any(token in done.stdout for token in self.environment.values())
        return json.loads(done.stdout)


class Checkout:
    def __init__(self, hub: Hub, folder: Path) -> None:
        self.hub, self.folder = hub, folder
        folder.mkdir()
        self.git("init", "--initial-branch=main")
        self.push("main", "first\n")

    def push(self, branch: str, text: str, path: str = "notes.txt") -> str:
        """Commits to a branch, which starts at main."""
        self.git("switch", *([] if self.git("branch", "--list", branch) else ["-C"]), branch)
        (self.folder / path).write_text(text)
        self.git("add", path)
        self.git("commit", "--message", f"Write {path}")
        self.git("push", self.hub.push_url, branch)
        self.git("switch", "main")
        return self.git("rev-parse", branch)

    def git(self, *arguments: str) -> str:
        who = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.invalid"]
        return subprocess.run(
            ["git", *who, *arguments],
            cwd=self.folder,
            env={"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            timeout=PATIENCE_SECONDS,
        ).stdout.strip()
