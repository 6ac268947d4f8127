"""The agents that take keys of several providers. Only scripts/test-agents has them."""

import pytest

from harness.agents import CHOSEN, KINDS, Agent
from harness.checks import assert_only_bound_key_was_sent
from harness.tendle import Tendle
from provider.server import Provider

# Each agent's first provider is in test_agent_kinds.py.
ROUTES = [
    ("opencode", "openai", "local/model", "/v1/chat/completions"),
    ("opencode", "gemini", "gemini-2.5-pro", ":streamGenerateContent"),
    ("opencode", "gemini", None, ":streamGenerateContent"),
    ("opencode", "openrouter", "openai/gpt-4.1", "/v1/chat/completions"),
    ("opencode", "openrouter", None, "/v1/chat/completions"),
    ("hermes", "openrouter", "openai/gpt-4.1", "/v1/chat/completions"),
]


@pytest.mark.parametrize(("kind", "maker", "model", "path"), ROUTES)
def test_the_key_decides_the_api(
    sandbox: Tendle, provider: Provider, kind: str, maker: str, model: str | None, path: str
) -> None:
    if kind not in CHOSEN:
        pytest.skip(f"NOT CHECKED: {kind}; scripts/test-agents checks it")
    agent = Agent(KINDS[kind], sandbox, provider)
    agent.add_key(maker)
    # A key that is given wins over one that is only stored.
    agent.add_key("anthropic")
    agent.start("--key", maker, model=model)

    agent.tell("Write it.", agent.write("it.txt"))
    asked = agent.request()
    assert asked["summary"] == "edit: it.txt"
    sandbox.do("approve", asked["id"])
    agent.expect("succeeded")

    assert agent.read("it.txt") == "This is it.txt.\n"
    assert any(request.path.endswith(path) for request in provider.requests)
    (used,) = {turn.model for turn in provider.turns if turn.can_act}
    assert model in (used, None)
    assert_only_bound_key_was_sent(provider, maker)
