"""A budget pauses a client in the middle of its work, and nothing is lost or paid for twice."""

import pytest

from harness.checks import assert_ledger_matches, assert_task_is_done, price
from harness.commands import claude, sdk
from harness.tendle import SESSION, STOPPED_BY_BUDGET, Result, Tendle
from harness.waiting import outlast
from provider.server import Provider
from provider.turn import TEXT

# Pays for about two thirds of the task.
CLAUDE_BUDGET = 0.20
CLAUDE_FILES = 24
CLIENT_TIMEOUT_SECONDS = 3


def pause_claude(tendle: Tendle, provider: Provider, *flags: str) -> Result:
    provider.files = tendle.files_to_write(CLAUDE_FILES)
    command = claude("--model", "claude-sonnet-4-6")
    budget = ("--budget-dollars", str(CLAUDE_BUDGET))
    paused = tendle.run(*budget, *flags, *command, exits=STOPPED_BY_BUDGET)
    assert tendle.state() == "paused"
    assert 0 < sum(path.exists() for path in provider.files) < CLAUDE_FILES
    return paused


def assert_claude_finishes(tendle: Tendle, provider: Provider) -> None:
    tendle.finish()
    assert TEXT in tendle.do("logs", SESSION)
    assert_task_is_done(tendle, provider)
    assert_ledger_matches(tendle, provider)


def test_claude_code_stops_within_its_budget_and_finishes_once_it_is_raised(
    tendle: Tendle, provider: Provider
) -> None:
    paused = pause_claude(tendle, provider)

    assert 0.8 * CLAUDE_BUDGET < sum(price(turn) for turn in provider.turns) <= CLAUDE_BUDGET
    assert_ledger_matches(tendle, provider)
    # Each call that was answered wrote a file, so the one that is held has not gone out.
    assert len(provider.requests) == sum(path.exists() for path in provider.files)

    tendle.follow_advice(paused)
    assert_claude_finishes(tendle, provider)


def test_claude_code_survives_a_pause_longer_than_its_timeout(
    tendle: Tendle, provider: Provider
) -> None:
    timeout = f"API_TIMEOUT_MS={CLIENT_TIMEOUT_SECONDS * 1000}"
    paused = pause_claude(tendle, provider, "--env", timeout)
    sent = len(provider.requests)

    outlast(CLIENT_TIMEOUT_SECONDS)
    assert len(provider.requests) == sent

    tendle.follow_advice(paused)
    assert_claude_finishes(tendle, provider)


def test_claude_code_stays_paused_when_the_daemon_is_killed_and_then_finishes(
    tendle: Tendle, provider: Provider
) -> None:
    paused = pause_claude(tendle, provider)
    sent, pid = len(provider.requests), tendle.report("show", SESSION)["instance"]["pid"]

    tendle.kill_daemon()
    session = tendle.report("show", SESSION)["instance"]
    assert (session["state"], session["pid"], len(provider.requests)) == ("paused", pid, sent)
    assert_ledger_matches(tendle, provider)

    tendle.follow_advice(paused)
    assert_claude_finishes(tendle, provider)


@pytest.mark.parametrize(
    "call", ["openai:chat", "openai:responses-stream", "anthropic:messages-stream"]
)
def test_a_call_held_past_an_sdks_timeout_is_paid_for_only_if_it_is_read(
    tendle: Tendle, provider: Provider, call: str
) -> None:
    command = sdk(call, "--timeout", str(CLIENT_TIMEOUT_SECONDS))
    tendle.run("--budget-tokens", "1000", *command, exits=STOPPED_BY_BUDGET)

    outlast(CLIENT_TIMEOUT_SECONDS)
    assert len(provider.requests) == 1

    tendle.do("budget", "raise", SESSION, "--tokens", "100000", "--resume")
    tendle.finish()
    assert tendle.do("logs", SESSION).count(TEXT) == len(provider.requests) == 3
    assert_ledger_matches(tendle, provider)
