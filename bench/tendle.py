"""A tendle with a state directory of its own."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import chat
from .client import Endpoint
from .process import Finished, command, require, scratch, wait_until

SESSION = "agent"
POOL = "team"
KEY = "k"
DOLLARS = "1000000"
MANIFEST = """
contract_version = "1.0.0"
adapter.kind = "bench"
lifecycle.start = {{ exec = {exec}, args = {args} }}
capabilities.pause.linux = "guaranteed"
metering.source = "self-reported"
"""


def binary() -> str:
    return os.environ["TENDLE_BIN"]


class Tendle:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.database = home / "state" / "tendle.db"
        self.socket = self.database.with_name("daemon.sock")
        self.bases = self.database.parent / "store" / "bases"
        self.variables = {"HOME": str(home), "TENDLE_HOME": str(self.database.parent)}

    def run(self, *arguments: str) -> Finished:
        return command([binary(), *arguments], self.variables)

    def shell(self, script: str) -> Finished:
        """Runs a pipeline, in which "$0" is tendle."""
        return command(["bash", "-o", "pipefail", "-c", script, binary()], self.variables)

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run("--json", *arguments).output)

    def daemon_pid(self) -> int:
        return int(self.json("daemon", "status")["pid"])

    def stored_bytes(self) -> int:
        return sum(pack.stat().st_size for pack in self.bases.with_name("packs").iterdir())

    def manifest(self, program: Sequence[str]) -> str:
        """Writes the manifest of a self-reporting program, and returns its path."""
        path = self.home / "adapter.toml"
        path.write_text(MANIFEST.format(exec=json.dumps(program[0]), args=json.dumps(program[1:])))
        return str(path)

    def register(self, name: str, manifest: str, *settings: str) -> None:
        self.run("register", name, "--manifest", manifest, *(f"--set={each}" for each in settings))

    def add_key(self, to: Endpoint) -> None:
        script = f'echo made-up-key | "$0" key add {KEY} --provider openai --base-url {to.base_url}'
        self.shell(script)

    def gateway(self, to: Endpoint, name: str = "tendle") -> Endpoint:
        """Starts a session with a budget of its own and a pool's, and returns its gateway."""
        self.add_key(to)
        self.run("budget", "set", POOL, "--dollars", DOLLARS)
        flags = ["--name", SESSION, "--key", KEY, "--pool", POOL, "--budget-dollars", DOLLARS]
        script = 'echo "$OPENAI_BASE_URL"; exec sleep 86400'
        self.run("run", "--detach", "--isolation", "none", *flags, "--", "sh", "-c", script)

        def urls() -> list[str]:
            return re.findall(r"http://127\.0\.0\.1:\S+", self.run("logs", SESSION).output)

        wait_until(urls, "the session to print its gateway")
        return Endpoint(name, urls()[0], self.daemon_pid())

    def usage(self) -> Any:
        return self.json("usage", SESSION)["usage"]

    def check_ledger(self, completed: int, earlier: int = 0) -> int:
        """Returns how many calls were metered, leaving out those that a client cut off."""
        wait_until(lambda: self.usage()["open_calls"] == 0, "every call to be settled")
        usage = self.usage()
        metered: int = usage["calls"] - usage["estimated_calls"] - earlier
        require(metered >= completed, f"{completed} calls completed, but the ledger has {usage}")
        tokens = (completed + earlier) * chat.INPUT_TOKENS
        require(usage["cumulative_input_tokens"] >= tokens, f"tokens are missing from {usage}")
        require(usage["unpriced_calls"] == 0, f"{chat.MODEL} has no price: {usage}")
        return metered

    def close(self) -> None:
        try:
            names = [
                session["name"]
                for session in self.json("list")["instances"]
                if session["state"] not in ("registered", "stopped", "failed")
            ]
            if names:
                self.run("stop", "--timeout", "2", *names)
        finally:
            self.run("daemon", "stop")


@contextmanager
def start(**variables: str) -> Iterator[Tendle]:
    with scratch() as home:
        tendle = Tendle(home)
        tendle.variables |= variables
        try:
            tendle.run("daemon", "start")
            yield tendle
        finally:
            tendle.close()
