"""The scripted agent, whose instructions are scripts: see crates/tendle/examples."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import chat, servers, tendle
from ...api import Api
from ...process import require, wait_until
from ...tendle import KEY, Tendle

JOURNAL = "turns.txt"


def turn(number: int) -> str:
    """A model call, and a line in a file that shows afterwards which turns ran."""
    return f"call;; do echo {number} >>{JOURNAL}"


@dataclass(frozen=True)
class Agent:
    tendle: Tendle
    api: Api
    name: str

    def queue(self, script: str) -> str:
        told = self.api.post(f"sessions/{self.name}/instructions", text=script)
        return str(told["instruction"]["id"])

    def steer(self, action: str) -> None:
        self.api.post(f"sessions/{self.name}/queue", action=action, finding="for the benchmark")

    def instructions(self) -> list[Any]:
        return list(self.api.get(f"sessions/{self.name}/queue")["instructions"])

    def checkpoints(self) -> list[Any]:
        return list(self.api.get(f"sessions/{self.name}/checkpoints")["checkpoints"])

    def outcome(self, instruction: str) -> Any:
        """Waits without polling, which would compete with what is being timed."""
        ended = self.api.get(f"sessions/{self.name}/outcome?id={instruction}")["instruction"]
        require(ended["state"] == "succeeded", f"{self.name} ended with {ended}")
        return ended

    def heard_after_ms(self, instruction: str, began_ns: int) -> float:
        """For an instruction that ends in `clock`."""
        heard_ns = int(self.outcome(instruction)["answer"])
        require(began_ns < heard_ns < time.time_ns(), f"{self.name} answered an earlier request")
        return (heard_ns - began_ns) / 1e6

    def tell_by_command(self) -> float:
        told = self.tendle.run("tell", self.name, "clock")
        return self.heard_after_ms(told.output.split()[1], told.began_ns)

    def tell_by_api(self) -> float:
        began_ns = time.time_ns()
        return self.heard_after_ms(self.queue("clock"), began_ns)

    def request(self) -> str:
        """Waits until it asks for an approval."""
        path = f"approvals?session={self.name}"
        wait_until(lambda: self.api.get(path)["approvals"], f"{self.name} to ask")
        return str(self.api.get(path)["approvals"][0]["id"])

    def await_memory_checkpoint(self) -> None:
        wait_until(
            lambda: self.checkpoints()[-1]["holds"] == "memory",
            f"{self.name} to be saved with its memory",
        )

    def check_turns(self, count: int) -> None:
        """Each ran once and in order, and its call was answered and metered."""
        states = {each["state"] for each in self.instructions()}
        require(states == {"succeeded"}, f"the instructions of {self.name} are {states}")
        ran = self.tendle.run("exec", self.name, "--", "cat", JOURNAL).output.split()
        require(ran == list(map(str, range(count))), f"{self.name} ran the turns {ran}")
        usage = self.tendle.json("usage", self.name)["usage"]
        metered = (usage["calls"], usage["cumulative_output_tokens"])
        require(metered == (count, count * chat.OUTPUT_TOKENS), f"{self.name} used {usage}")


class Team:
    def __init__(self, daemon: Tendle, stack: ExitStack) -> None:
        self.tendle = daemon
        self._stack = stack

    def workspace(self, name: str) -> Path:
        folder = self.tendle.home / name
        folder.mkdir()
        (folder / "README").write_text("A small workspace.\n")
        return folder

    def start(self, name: str, workspace: Path, on_host: bool = False) -> Agent:
        """With default settings. Each has a connection of its own, for the sake of threads."""
        program = os.environ["SCRIPTED_AGENT"]
        host = ["--isolation=none", f"--set=process.directory={workspace}"]
        flags = ["--name", name, "--key", KEY, *(host if on_host else [f"--workspace={workspace}"])]
        self.tendle.run("run", "--detach", "--agent", "acp", *flags, "--", program)
        api = self._stack.enter_context(closing(Api(self.tendle.socket)))
        agent = Agent(self.tendle, api, name)
        agent.outcome(agent.queue("say ready"))
        return agent


@contextmanager
def team() -> Iterator[Team]:
    """A daemon whose provider takes a second for each call."""
    with (
        servers.stream_upstream("/slow") as upstream,
        tendle.start() as daemon,
        ExitStack() as stack,
    ):
        daemon.add_key(upstream)
        yield Team(daemon, stack)
