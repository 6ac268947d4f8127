"""Compares what tendle and an agent did with what the provider saw."""

from decimal import Decimal

from genai_prices import Usage, calc_price

from harness.tendle import Tendle, secret_of
from provider.server import Provider
from provider.turn import Turn

PRICE_LISTS = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}


def price(turn: Turn) -> Decimal:
    counts = turn.counts
    usage = Usage(
        input_tokens=counts.input,
        output_tokens=counts.output,
        cache_read_tokens=counts.cache_read,
        cache_write_tokens=counts.cache_write,
        cache_write_1h_tokens=counts.cache_write_1h,
    )
    return calc_price(usage, turn.model, provider_id=PRICE_LISTS[turn.maker]).total_price


def assert_ledger_matches(tendle: Tendle, provider: Provider) -> None:
    usage, turns = tendle.usage(), provider.turns
    expected = {
        "calls": len(turns),
        "estimated_calls": 0,
        "unpriced_calls": 0,
        "cumulative_input_tokens": sum(turn.counts.input for turn in turns),
        "cumulative_output_tokens": sum(turn.counts.output for turn in turns),
        "cumulative_cached_tokens": sum(turn.counts.cache_read for turn in turns),
        "cumulative_cache_write_tokens": sum(turn.counts.cache_write for turn in turns),
    }
    assert {key: usage[key] for key in expected} == expected
    micros = sum(price(turn) for turn in turns) * 1_000_000
    assert abs(usage.get("cumulative_dollars", 0) - micros) <= 1


def assert_only_bound_key_was_sent(provider: Provider, maker: str) -> None:
    assert {request.keys for request in provider.requests} == {(secret_of(maker),)}


def assert_task_is_done(tendle: Tendle, provider: Provider) -> None:
    """Every file is written, and the provider was asked for each step once."""
    assert {path: path.read_text() for path in tendle.workspace.glob("*.txt")} == provider.files
    steps = [turn.step for turn in provider.turns if turn.step is not None]
    assert steps == list(range(len(provider.files) + 1))
