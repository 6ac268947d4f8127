"""A user's checkout with a policy, and what they do with its autopilot."""

import json
import shlex
from collections.abc import Callable
from typing import Any

from autopilot.model import Model
from forges.hub import Hub
from harness.agents import put, put_program
from harness.tendle import REPOSITORY, Tendle
from harness.waiting import kill, wait_until

POLICY = ".tendle.toml"
FILES = {"notes.txt": "first\n", "check.sh": "! grep -r BUG notes.txt\n"}


class Project:
    """Without a hub it has no forge. Nothing is gated or proposed unless a test says so."""

    def __init__(self, tendle: Tendle, model: Model, hub: Hub | None = None) -> None:
        self.tendle, self.model, self.hub = tendle, model, hub
        self.top = tendle.workspace
        agent = (REPOSITORY / "tests/programs/obedient.py").read_text()
        put_program(tendle, "obedient", f"exec python3 -c {shlex.quote(agent)}")
        place = ("--provider", "openai", "--base-url", model.url)
        tendle.do("key", "add", "openai", *place, stdin="made-up-key")
        self.keys: dict[str, Any] = {
            "agent.kind": "acp",
            "agent.command": ["obedient"],
            "check.command": "sh check.sh",
            "gates.actions": [],
            "permissions.strategic_work": False,
            "behavior.min_sleep": 0,
        }
        self.git("init", "--initial-branch=main")
        if hub:
            self.keys |= {"forge.kind": hub.kind, "forge.url": hub.url}
            tendle.environment |= hub.environment
            self.git("remote", "add", "origin", hub.origin)
        self.write_policy()
        self.commit(FILES)

    def git(self, *arguments: str) -> str:
        who = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.invalid"]
        return self.tendle.prepare(shlex.join(["git", *who, *arguments])).strip()

    def write_policy(self, keys: dict[str, Any] | None = None) -> None:
        """In the checkout alone. None removes a key."""
        self.keys |= keys or {}
        lines = [f"{key} = {json.dumps(it)}\n" for key, it in self.keys.items() if it is not None]
        (self.top / POLICY).write_text("".join(lines))

    def policy(self, keys: dict[str, Any]) -> None:
        self.write_policy(keys)
        self.commit({})

    def commit(self, files: dict[str, str], branch: str = "main") -> str:
        """On top of what the forge has, and pushed there."""
        put(self.top, files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change something")
        if self.hub:
            if self.hub.head_of(branch):
                self.git("pull", "--rebase", self.hub.push_url, branch)
            self.git("push", self.hub.push_url, f"HEAD:refs/heads/{branch}")
        return self.git("rev-parse", "HEAD")

    def branches(self) -> list[str]:
        """The autopilot's."""
        local = self.git("branch", "--format=%(refname:short)").split()
        return [it for it in (self.hub.branches() if self.hub else local) if it != "main"]

    def show(self, branch: str, path: str) -> str:
        if self.hub:
            self.git("fetch", self.hub.push_url, branch)
        return self.git("show", f"{'FETCH_HEAD' if self.hub else branch}:{path}")

    def task(self, text: str = "Add a note") -> None:
        self.tendle.do("autopilot", "task", text)

    def once(self, *flags: str) -> Any:
        """The status after it."""
        result = self.tendle.attempt("--json", "autopilot", "start", "--once", *flags)
        assert result.returncode == 0, result.stderr + self.log()
        return json.loads(result.stdout)

    def turn(self, outcome: str, *flags: str) -> Any:
        """Takes one, which has to end so."""
        before = self.status()["last_turn"]
        last = self.once(*flags)["last_turn"]
        assert last != before, self.log()
        assert last["outcome"] == outcome, self.log()
        return last

    def ship(self, script: str = "echo second >>notes.txt", **report: Any) -> Any:
        """Pins a task and has it done. Returns the change."""
        self.task()
        self.model.will(script, **report)
        self.turn("shipped")
        return self.change()

    def idle(self) -> Any:
        """A round in which no model is called."""
        calls = len(self.model.prompts)
        status = self.once()
        assert len(self.model.prompts) == calls, self.log()
        return status

    def fails(self, code: str, exits: int = 1, *flags: str) -> str:
        """The message and hint of a `--once` that cannot work."""
        result = self.tendle.attempt("--json", "autopilot", "start", "--once", *flags)
        assert result.returncode == exits, result.stdout + result.stderr + self.log()
        error = json.loads(result.stderr)["error"]
        assert error["code"] == code, error
        return f"{error['message']}; {error['hint']}"

    def start(self, *flags: str) -> None:
        self.tendle.do("autopilot", "start", *flags)

    def status(self) -> Any:
        return self.tendle.report("autopilot", "status")

    def change(self) -> Any:
        return self.status()["changes"][-1]

    def until(self, condition: Callable[[Any], object]) -> Any:
        try:
            wait_until(lambda: bool(condition(self.status())), "the autopilot gets there")
        except BaseException as error:
            error.add_note(f"{self.status()}\n{self.log()}")
            raise
        return self.status()

    def gates(self) -> dict[str, Any]:
        """Those that wait, by action."""
        waiting = self.tendle.report("approvals")["approvals"]
        return {it["summary"].split(":")[0]: it for it in waiting if it["kind"] == "gate"}

    def log(self) -> str:
        return self.tendle.attempt("logs", self.status()["session"], "--tail", "80").stdout

    def kill_loop(self) -> None:
        kill(self.tendle.report("show", self.status()["session"])["instance"]["pid"])
