"""The call at which a budget parks a program is answered after the wake, without a retry."""

import shutil

import pytest

from harness.checks import assert_ledger_matches
from harness.commands import PROGRAMS
from harness.tendle import SESSION, STOPPED_BY_BUDGET, Tendle
from provider.script import BYTES_PER_TOKEN
from provider.server import Provider
from provider.turn import TEXT

CALLS = 3


def park_at_second_call(tendle: Tendle, provider: Provider, prompt_bytes: int) -> str:
    """Returns how many tokens pay for one call and not for two."""
    tendle.add_keys(provider.url)
    shutil.copy(PROGRAMS / "once.py", tendle.workspace)
    tokens = str(prompt_bytes // BYTES_PER_TOKEN * 3 // 2)
    command = ("--", "python3", "once.py", str(CALLS), str(prompt_bytes))
    tendle.run("--budget-tokens", tokens, *command, exits=STOPPED_BY_BUDGET)
    assert (tendle.state(), len(provider.requests)) == ("parked", 1)
    return tokens


@pytest.mark.parametrize("prompt_bytes", [40_000, 400_000])
def test_a_held_call_is_answered_also_after_a_second_park(
    anyones: Tendle, provider: Provider, prompt_bytes: int
) -> None:
    tendle = anyones
    tokens = park_at_second_call(tendle, provider, prompt_bytes)

    tendle.do("budget", "raise", SESSION, "--tokens", str(int(tokens) * 2 // 3), "--resume")
    tendle.do("wait", SESSION, "--state", "parked")
    assert len(provider.requests) == 2
    tendle.kill_daemon()
    tendle.do("budget", "raise", SESSION, "--tokens", tokens, "--resume")
    tendle.finish()

    assert tendle.do("logs", SESSION).count(TEXT) == len(provider.requests) == CALLS
    assert_ledger_matches(tendle, provider)


def test_a_fork_gets_an_answer_of_its_own_to_its_parents_held_call(
    anyones: Tendle, provider: Provider
) -> None:
    tendle = anyones
    park_at_second_call(tendle, provider, 40_000)
    tendle.do("budget", "raise", SESSION, "--tokens", "100000")

    tendle.do("fork", SESSION, "--name", "twin")
    tendle.do("wait", "twin")
    assert tendle.state() == "parked"
    tendle.wake()
    tendle.finish()

    assert tendle.do("logs", "twin").count(TEXT) == CALLS - 1
    assert len(provider.requests) == CALLS + CALLS - 1
