"""The memory tools, as the official MCP client and Claude Code use them."""

import asyncio
import json
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from mcp import Client, StdioServerParameters

from harness.agents import KINDS, TOOLS, Agent
from harness.commands import claude
from harness.tendle import Tendle
from harness.waiting import PATIENCE_SECONDS, wait_until
from provider.deeds import Tools
from provider.server import Provider
from provider.turn import Api, Ask, Call, Json, Turn

MODEL = TOOLS / "models/e5-small-v2"
NAMES = {f"memory_{verb}" for verb in ("recall", "write", "reinforce", "revise", "link")}
FACT = "Customer invoices are kept in PostgreSQL."
OTHER_FACTS = ("The logo is drawn in pale green.", "Flaky tests get retried twice.")
# It has no word of any fact.
CUE = "which database stores billing records?"
WRITE = Call("mcp__tendle__memory_write", {"text": FACT})
RECALL = Call("mcp__tendle__memory_recall", {"cue": "invoices"})
# With the handshake, and without.
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}


class Caller(Provider):
    """Has an agent make these calls, one in each turn."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []

    def play(self, api: Api, ask: Ask, request: bytes, tools: Tools) -> Turn:
        turn = super().play(api, ask, request, tools)
        if not self.calls or not turn.can_act:
            return turn
        wanted = self.calls[0].tool
        if wanted in tools:
            call = self.calls.pop(0)
        else:
            # Claude Code only names an MCP tool until the model asks for it.
            call = Call("ToolSearch", {"query": f"select:{wanted}"})
            if any(earlier.call == call for earlier in self.turns[-3:]):
                return turn
        self.turns[-1] = replace(turn, call=call)
        return self.turns[-1]

    def last_result(self) -> Any:
        """What the model was told about its last call."""
        assert self.calls == [], "the agent did not offer the tool"
        called = [turn.number for turn in self.turns if turn.call][-1]
        request = [turn.request for turn in self.turns if turn.can_act][-1]
        (result,) = (
            block
            for message in json.loads(request)["messages"]
            for block in message["content"]
            if isinstance(block, dict) and block.get("tool_use_id") == f"toolu_{called}"
        )
        assert not result.get("is_error"), result
        content = result["content"]
        text = content if isinstance(content, str) else content[0]["text"]
        # Claude Code may append reminders of its own.
        return json.JSONDecoder().raw_decode(text)[0]


@pytest.fixture
def provider() -> Iterator[Caller]:
    with Caller() as provider:
        yield provider


def give_model(tendle: Tendle) -> None:
    assert MODEL.is_dir(), "the embedding model is missing; run scripts/tools"
    state = Path(tendle.environment["TENDLE_HOME"])
    state.mkdir(mode=0o700)
    (state / "models").mkdir()
    (state / "models" / MODEL.name).symlink_to(MODEL)


def connect(tendle: Tendle, mode: str) -> Client:
    server = StdioServerParameters(
        command=str(tendle.binary), args=["mcp"], env=tendle.environment, cwd=tendle.workspace
    )
    return Client(server, mode=mode, read_timeout_seconds=PATIENCE_SECONDS)


async def use(client: Client, tool: str, arguments: Json) -> Any:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.structured_content


def texts(recalled: Any) -> list[str]:
    return [hit["text"] for hit in recalled["hits"]]


@pytest.mark.parametrize("mode", REVISIONS)
def test_the_official_client_recalls_by_meaning_what_it_wrote(keyless: Tendle, mode: str) -> None:
    def is_embedded() -> bool:
        return bool(keyless.report("memory", "model")["meaning"]["pending"] == 0)

    async def converse() -> Any:
        async with connect(keyless, mode) as client:
            assert client.protocol_version == REVISIONS[mode]
            assert {tool.name for tool in (await client.list_tools()).tools} == NAMES
            # In the middle, so that age cannot put it first.
            for text in (OTHER_FACTS[0], FACT, OTHER_FACTS[1]):
                await use(client, "memory_write", {"text": text})
            wait_until(is_embedded, "every entry has its vector")
            return await use(client, "memory_recall", {"cue": CUE})

    give_model(keyless)
    recalled = asyncio.run(converse())

    assert (texts(recalled)[:1], recalled["notes"]) == ([FACT], [])


@pytest.mark.parametrize("mode", REVISIONS)
def test_bad_arguments_are_a_tool_error_and_store_nothing(keyless: Tendle, mode: str) -> None:
    mistakes: list[tuple[str, Json]] = [
        ("memory_write", {}),
        ("memory_write", {"text": 7}),
        ("memory_write", {"text": FACT, "tier": "forever"}),
        ("memory_write", {"text": FACT, "scope": "another"}),
        ("memory_write", {"text": FACT, "files": ["missing.txt"]}),
        ("memory_recall", {"cue": CUE, "k": 0}),
        ("memory_reinforce", {"id": "unknown"}),
    ]

    async def converse() -> Any:
        async with connect(keyless, mode) as client:
            for tool, arguments in mistakes:
                result = await client.call_tool(tool, arguments)
                assert result.is_error and result.content, (tool, arguments)
            return await use(client, "memory_recall", {"cue": FACT})

    assert texts(asyncio.run(converse())) == []


def test_only_what_the_protocol_calls_malformed_is_refused(keyless: Tendle) -> None:
    incomplete = {"io.modelcontextprotocol/protocolVersion": REVISIONS["auto"]}
    recall = {"name": "memory_recall", "arguments": {"cue": CUE, "k": 5.0}}
    requests: list[Json] = [
        {"id": None, "method": "tools/list"},
        {"id": 1, "method": "tools/list", "params": {"_meta": incomplete}},
        {"id": 2, "method": "tools/call", "params": recall},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **it}) + "\n" for it in requests)

    printed = subprocess.check_output(
        [keyless.binary, "mcp"], input=lines.encode(), timeout=PATIENCE_SECONDS, **keyless.setting()
    )

    without_id, without_capabilities, recalled = map(json.loads, printed.splitlines())
    assert (without_id["error"]["code"], without_capabilities["error"]["code"]) == (-32600, -32602)
    assert not recalled["result"]["isError"]


def test_claude_code_writes_and_recalls_through_its_mcp_config(
    tendle: Tendle, provider: Caller
) -> None:
    server = {"command": str(tendle.binary), "args": ["mcp"]}
    config = json.dumps({"mcpServers": {"tendle": server}})
    provider.calls = [WRITE, RECALL]

    tendle.run("--memory", *claude("--mcp-config", config, "--allowedTools", "mcp__tendle"))

    assert texts(provider.last_result()) == [FACT]
    assert texts(tendle.report("memory", "recall", "invoices")) == [FACT]


def test_an_agent_recalls_what_another_wrote_and_still_does_after_a_park(
    sandbox: Tendle, provider: Caller
) -> None:
    def have(agent: Agent, call: Call) -> Any:
        provider.calls = [call]
        agent.do("Use your memory.")
        return provider.last_result()

    def servers() -> list[str]:
        return sandbox.inside("grep -lzx '[m]cp' /proc/[0-9]*/cmdline || true").split()

    writer = Agent(KINDS["claude"], sandbox, provider, "writer")
    writer.start("--memory", "--approve", "sandbox")
    written = have(writer, WRITE)
    sandbox.do("remove", "--force", writer.name)
    assert texts(sandbox.report("memory", "recall", "invoices")) == [FACT]

    reader = Agent(KINDS["claude"], sandbox, provider)
    reader.start("--memory", "--approve", "sandbox")
    assert [hit["id"] for hit in have(reader, RECALL)["hits"]] == [written["id"]]

    (server,) = servers()
    sandbox.park()
    sandbox.wake()
    assert texts(have(reader, RECALL)) == [FACT]
    assert servers() == [server]
