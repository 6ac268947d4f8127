"""Programs that prove, after a wake, that they still have their memory."""

import re
import secrets
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...process import require, wait_until
from ...tendle import Tendle

HEAP_MIB = 250
SHELL = [
    "bash",
    "-c",
    'token=$SRANDOM$SRANDOM; while read -r line; do echo "$line is answered by $token"; done',
]
PYTHON = [
    str(Path(sys.executable).resolve()),
    "-c",
    (Path(__file__).parents[2] / "programs" / "witness.py").read_text(),
    str(HEAP_MIB),
]


def ask(send: Callable[[str], object], output: Callable[[], str]) -> str:
    """Each question is new, so that no earlier answer can pass for this one."""
    question = secrets.token_hex(8)
    answer = re.compile(rf"{question} is answered by (\S+)")
    send(question)
    wait_until(lambda: answer.search(output()), "the program to answer")
    return str(answer.findall(output())[0])


@dataclass
class Session:
    """Its methods return how long a whole command took, in milliseconds."""

    tendle: Tendle
    name: str
    start_ms: float = 0
    secret: str = ""

    @classmethod
    def start(
        cls, tendle: Tendle, name: str, program: Sequence[str], workspace: Path, *flags: str
    ) -> "Session":
        settings = ["--set=checkpoint.interval=off", "--set=checkpoint.keep=1000", *flags]
        run = ["run", "--detach", "--name", name, "--workspace", str(workspace), *settings]
        session = cls(tendle, name, tendle.run(*run, "--", *program).ms)
        session.secret = session.answer()
        return session

    def answer(self) -> str:
        return ask(
            lambda question: self.tendle.run("send", self.name, question),
            lambda: self.tendle.run("logs", self.name, "--tail", "5").output,
        )

    def check(self) -> None:
        require(self.answer() == self.secret, f"{self.name} has lost its memory")

    def execute(self, *arguments: str) -> str:
        return self.tendle.run("exec", self.name, "--", *arguments).output

    def save(self) -> float:
        return self._checkpoint("save")

    def park(self) -> float:
        ms = self._checkpoint("park")
        state = self.tendle.json("show", self.name)["instance"]["state"]
        require(state == "parked", f"{self.name} is {state}, not parked")
        return ms

    def wake(self) -> float:
        ms = self.tendle.run("wake", self.name).ms
        self.check()
        return ms

    def fork(self) -> "Session":
        name = f"fork-{secrets.token_hex(4)}"
        ms = self.tendle.run("fork", self.name, "--name", name).ms
        fork = replace(self, name=name, start_ms=ms)
        fork.check()
        return fork

    def stop(self) -> None:
        self.tendle.run("stop", self.name)

    def _checkpoint(self, verb: str) -> float:
        ms = self.tendle.run(verb, self.name).ms
        latest = self.tendle.json("checkpoints", self.name)["checkpoints"][-1]
        require(latest["holds"] == "memory", f"{self.name} was saved without memory: {latest}")
        return ms
