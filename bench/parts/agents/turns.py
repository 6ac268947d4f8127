"""What the checkpoint after each turn adds to a task."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ... import report
from ...process import require
from ...report import Target
from ..checkpoints import tree
from .agent import Agent, team, turn

TURNS = 20
FILES = 43_000
LIMIT_PERCENT = 2


def measure() -> list[Target]:
    rows, targets = [], []
    with team() as agents:
        large = agents.tendle.home / "large"
        tree.generate(large, FILES)
        workspaces = {"one file": agents.workspace("small"), f"{FILES:,} files": large}
        for mode, (label, task) in enumerate([("Queued", _queued), ("`tell --wait`", _one_by_one)]):
            # No setting turns these checkpoints off, but a session on the host has none.
            bare = agents.start(f"bare-{mode}", agents.workspace(f"{mode}"), on_host=True)
            saved = [
                agents.start(f"saved-{mode}-{number}", workspace)
                for number, workspace in enumerate(workspaces.values())
            ]
            os.sync()
            base, *times = _side_by_side(task, [bare, *saved])
            bare.check_turns(TURNS)
            require(_saved_turns(bare) == 0, f"{bare.name} has checkpoints")
            for size, agent, seconds in zip(workspaces, saved, times, strict=True):
                agent.await_memory_checkpoint()
                agent.check_turns(TURNS)
                require(_saved_turns(agent) == TURNS, f"{agent.name} lacks a turn's checkpoint")
                name, added = f"{label}, {size}", seconds - base
                rows.append(
                    [name, f"{base:.3f} s", f"{seconds:.3f} s", f"{added / TURNS * 1000:.1f} ms"]
                )
                targets.append(report.under(name, added / base * 100, LIMIT_PERCENT, "%", digits=2))
    report.text(f"{TURNS} turns, each with a model call of one second and a write to a file.")
    report.table(["Task", "On the host, unsaved", "In a sandbox, saved", "Added to a turn"], rows)
    return targets


def _queued(agent: Agent) -> None:
    for number in range(TURNS):
        agent.tendle.run("tell", agent.name, turn(number))
    agent.tendle.run("wait", agent.name, "--idle")


def _one_by_one(agent: Agent) -> None:
    for number in range(TURNS):
        agent.tendle.run("tell", agent.name, turn(number), "--wait")


def _side_by_side(task: Callable[[Agent], None], agents: list[Agent]) -> list[float]:
    """They mostly sleep. Their starts are spread over a second, so that their turns end apart."""

    def seconds(agent: Agent) -> float:
        time.sleep(agents.index(agent) / len(agents))
        began = time.perf_counter()
        task(agent)
        return time.perf_counter() - began

    with ThreadPoolExecutor(len(agents)) as pool:
        return list(pool.map(seconds, agents))


def _saved_turns(agent: Agent) -> int:
    return len(
        {each["checkpoint"] for each in agent.instructions()[-TURNS:] if "checkpoint" in each}
    )
