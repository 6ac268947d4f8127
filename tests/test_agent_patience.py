"""Agents wait for a person beyond their own time limits. It is slow, so CI leaves it out."""

import pytest

from harness.agents import CHOSEN, KINDS, Agent
from harness.tendle import Tendle
from harness.waiting import outlast
from provider.deeds import Command
from provider.server import Provider

# Hermes's, which is the longest that is known.
LIMIT_SECONDS = 60


@pytest.mark.skipif(len(CHOSEN) == 1, reason="NOT CHECKED: long waits; run scripts/test-agents")
def test_an_approval_counts_however_late_it_comes(sandbox: Tendle, provider: Provider) -> None:
    sandbox.add_keys(provider.url)
    agents, requests = [], []
    for name, kind in (*zip(CHOSEN, CHOSEN, strict=True), ("runner", "hermes")):
        agent = Agent(KINDS[kind], sandbox, provider, name)
        agents.append(agent)
        agent.start()
        command = Command("echo 'This is late.txt.' >late.txt")
        deed = command if agent.name == "runner" else agent.write("late.txt")
        agent.tell(f"Write it, {agent.name}.", deed)
        requests.append(agent.request())

    outlast(LIMIT_SECONDS)

    for agent, request in zip(agents, requests, strict=True):
        sandbox.do("approve", request["id"])
        agent.expect("succeeded")
        assert agent.read("late.txt") == "This is late.txt.\n", agent.log()
