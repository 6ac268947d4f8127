"""A budget parks a real agent in the middle of its task, and nothing is lost or paid for twice."""

from pathlib import Path

import pytest

from harness.checks import assert_ledger_matches, price
from harness.commands import claude, codex
from harness.tendle import SESSION, STOPPED_BY_BUDGET, Tendle
from provider.server import Provider
from provider.turn import TEXT

FILES = 10
# Each pays for a part of the task.
BUDGETS = {"claude": 0.15, "codex": 0.19}


@pytest.mark.parametrize("daemon", ["daemon-lives", "daemon-killed"])
@pytest.mark.parametrize("agent", BUDGETS)
def test_an_agent_parked_by_its_budget_finishes_after_the_printed_commands(
    anyones: Tendle, tools: Path, provider: Provider, agent: str, daemon: str
) -> None:
    tendle = anyones
    tendle.add_keys(provider.url)
    provider.files = tendle.files_to_write(FILES)
    commands = {
        "claude": claude("--model", "claude-sonnet-4-6", folder=tools),
        "codex": codex(tools),
    }

    budget = ("--budget-dollars", str(BUDGETS[agent]))
    parked = tendle.run(*budget, *commands[agent], exits=STOPPED_BY_BUDGET)

    assert (tendle.state(), tendle.sandboxed_processes()) == ("parked", []), parked.stderr
    assert tendle.report("checkpoints", SESSION)["checkpoints"][-1]["holds"] == "memory"
    assert 0 < sum(turn.write is not None for turn in provider.turns) < FILES
    assert sum(price(turn) for turn in provider.turns) <= BUDGETS[agent]
    assert_ledger_matches(tendle, provider)

    if daemon == "daemon-killed":
        tendle.kill_daemon()
        assert tendle.state() == "parked"
    tendle.follow_advice(parked)
    tendle.finish()

    assert TEXT in tendle.do("logs", SESSION)
    assert tendle.inside("cat *.txt") == "".join(provider.files.values())
    assert [turn.step for turn in provider.turns if turn.step is not None] == [*range(FILES + 1)]
    assert not any(path.exists() for path in provider.files)
    assert_ledger_matches(tendle, provider)
