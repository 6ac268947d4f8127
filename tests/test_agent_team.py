"""Several real agents at once."""

from itertools import cycle

from harness.agents import CHOSEN, KINDS, Agent
from harness.tendle import Tendle
from provider.server import Provider

NAMES = ("ann", "bob", "cyd")
BEGIN = """
    git init --quiet
    git config user.name Someone
    git config user.email someone@example.com
    echo Hello >README
    git add README
    git commit --quiet -m Begin
"""


def test_three_agents_under_one_pool_end_as_three_branches(
    sandbox: Tendle, provider: Provider
) -> None:
    sandbox.prepare(BEGIN)
    sandbox.add_keys(provider.url)
    sandbox.do("budget", "set", "team", "--dollars", "10")
    agents = []
    for name, kind in zip(NAMES, cycle(CHOSEN)):
        agent, task = Agent(KINDS[kind], sandbox, provider, name), f"Write the file of {name}."
        provider.deeds[task] = agent.write(f"{name}.txt")
        agent.start("--pool", "team", "--approve", "edits", "--detach", "--task", task)
        agents.append(agent)

    for agent in agents:
        agent.expect("succeeded")
        sandbox.do("apply", agent.name, "--branch", agent.name)

    for name in NAMES:
        assert sandbox.prepare(f"git diff --name-only HEAD {name}") == f"{name}.txt\n"
        assert sandbox.prepare(f"git show {name}:{name}.txt") == f"This is {name}.txt.\n"
    assert sandbox.prepare("git status --porcelain") == ""
    sandbox.do("stop", *NAMES)
    spent = [sandbox.report("usage", name)["usage"]["cumulative_dollars"] for name in NAMES]
    (pool,) = sandbox.report("budget", "list")["budgets"]
    assert min(spent) > 0
    assert pool["limit"] == 10_000_000
    # Each figure is rounded to a millionth.
    assert abs(pool["spent"] - sum(spent)) <= len(NAMES)
