"""A refused client gives up at once, and shows its user why."""

import json
from datetime import datetime, timedelta

import pytest

from harness.commands import claude, configured_codex, sdk
from harness.tendle import SESSION, Result, Tendle
from provider.server import Provider

SDK_CALLS = [
    "openai:chat",
    "openai:responses-stream",
    "anthropic:messages",
    "anthropic:messages-stream",
    "gemini:generate",
    "gemini:generate-stream",
]
CLIENTS = {
    **{call: sdk(call) for call in SDK_CALLS},
    "claude": claude(),
    "codex": configured_codex(),
}
# Codex takes five seconds to end when it is offline. An agent that retries takes minutes.
TIME_TO_GIVE_UP = timedelta(seconds=15)


def assert_gave_up(tendle: Tendle, result: Result, refusal: str, advice: str) -> None:
    assert result.returncode != 0
    assert advice in result.stderr
    assert "Reconnecting" not in result.stderr
    events = [json.loads(line) for line in tendle.do("events", "--json").splitlines()]
    times = {event["kind"]: datetime.fromisoformat(event["at"]) for event in reversed(events)}
    assert times["session.failed"] - times[refusal] < TIME_TO_GIVE_UP
    assert tendle.usage()["calls"] == 0


@pytest.mark.parametrize("client", CLIENTS)
def test_a_blocked_client_stops_and_shows_how_to_raise_the_budget(
    tendle: Tendle, provider: Provider, client: str
) -> None:
    budget = ("--budget-tokens", "10", "--set", "budget.breach_action=block")
    result = tendle.run(*budget, *CLIENTS[client], exits=None)

    assert_gave_up(tendle, result, "budget.breach", f"tendle budget raise {SESSION}")
    assert provider.requests == []


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_without_a_key_stops_and_shows_how_to_add_one(
    keyless: Tendle, client: str
) -> None:
    result = keyless.run(*CLIENTS[client], exits=None)

    assert_gave_up(keyless, result, "call.refused", "tendle key add")
