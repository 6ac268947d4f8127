"""Claude Code and Codex, as their makers ship them, through `tendle run`."""

import json

import pytest

from harness.checks import (
    assert_ledger_matches,
    assert_only_bound_key_was_sent,
    assert_task_is_done,
)
from harness.commands import claude, codex, configured_codex
from harness.tendle import Tendle
from provider.server import Provider
from provider.turn import TEXT


@pytest.mark.parametrize(
    ("command", "maker"),
    [
        pytest.param(claude(), "anthropic", id="plain-claude"),
        pytest.param(codex(), "openai", id="plain-codex"),
        pytest.param(configured_codex(), "openai", id="configured-codex"),
    ],
)
def test_an_agent_does_its_task_and_is_metered_to_the_token(
    tendle: Tendle, provider: Provider, command: list[str], maker: str
) -> None:
    provider.files = tendle.files_to_write(2)

    result = tendle.run("--budget-dollars", "1", *command)

    assert result.stdout.strip() == TEXT
    assert_task_is_done(tendle, provider)
    assert_ledger_matches(tendle, provider)
    assert_only_bound_key_was_sent(provider, maker)


def test_a_base_url_in_claude_codes_settings_does_not_lead_round_the_gateway(
    tendle: Tendle, provider: Provider
) -> None:
    provider.files = tendle.files_to_write(1)
    settings = tendle.home / ".claude/settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": provider.url}}))

    tendle.run("--budget-dollars", "1", *claude())

    assert_task_is_done(tendle, provider)
    assert_ledger_matches(tendle, provider)
