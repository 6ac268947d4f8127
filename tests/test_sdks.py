"""The official Python SDKs, unchanged, through `tendle run`."""

import pytest

from harness.checks import assert_ledger_matches, assert_only_bound_key_was_sent
from harness.commands import sdk
from harness.tendle import STOPPED_BY_BUDGET, Tendle
from provider.server import Provider
from provider.turn import TEXT

GENERATIONS = [
    "openai:chat",
    "openai:chat-stream",
    "openai:chat-stream-usage",
    "openai:responses",
    "openai:responses-stream",
    "anthropic:messages",
    "anthropic:messages-stream",
    "gemini:generate",
    "gemini:generate-stream",
]


@pytest.mark.parametrize("call", [*GENERATIONS, "openai:embed", "gemini:embed"])
def test_the_ledger_equals_the_providers_report(
    tendle: Tendle, provider: Provider, call: str
) -> None:
    result = tendle.run("--budget-dollars", "5", *sdk(call))

    assert result.stdout.splitlines() == [TEXT if call in GENERATIONS else "[0.5, -0.5]"] * 3
    assert len(provider.turns) == 3
    assert_ledger_matches(tendle, provider)
    assert_only_bound_key_was_sent(provider, call.partition(":")[0])


def test_counting_tokens_is_free(tendle: Tendle, provider: Provider) -> None:
    result = tendle.run("--budget-tokens", "1", *sdk("anthropic:count"))

    assert [int(line) > 1 for line in result.stdout.splitlines()] == [True] * 3
    assert provider.turns == []
    assert_ledger_matches(tendle, provider)
    assert_only_bound_key_was_sent(provider, "anthropic")


@pytest.mark.parametrize(
    "call", ["openai:chat", "openai:responses-stream", "anthropic:messages", "gemini:generate"]
)
def test_a_long_reply_is_cut_to_what_is_left_of_the_budget(
    tendle: Tendle, provider: Provider, call: str
) -> None:
    provider.reply_tokens = range(6000, 7000)

    tendle.run("--budget-tokens", "10000", *sdk(call), exits=STOPPED_BY_BUDGET)

    assert [turn.is_cut_short for turn in provider.turns] == [False, True]
    assert 9700 < sum(turn.counts.input + turn.counts.output for turn in provider.turns) <= 10_000
    assert_ledger_matches(tendle, provider)
