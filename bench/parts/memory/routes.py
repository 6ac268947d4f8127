"""The three ways to reach memory. Each call gives its answer, and how long that took."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from ...api import Api
from ...process import PATIENCE, is_readable, require, spawn
from ...tendle import Tendle, binary
from .store import SCOPE


class Timed(NamedTuple):
    answer: Any
    ms: float


class Route(NamedTuple):
    name: str
    recall: Callable[[str], Timed]
    write: Callable[[str], Timed]


def _timed(call: Callable[[], Any]) -> Timed:
    began = time.perf_counter()
    answer = call()
    return Timed(answer, (time.perf_counter() - began) * 1000)


@contextmanager
def api(tendle: Tendle) -> Iterator[Route]:
    with closing(Api(tendle.socket)) as connection:
        yield Route(
            "API",
            lambda cue: _timed(lambda: connection.post("memory/recall", scope=SCOPE, cue=cue)),
            lambda text: _timed(lambda: connection.post("memory/entries", scope=SCOPE, text=text)),
        )


def cli(tendle: Tendle) -> Route:
    def run(verb: str, text: str) -> Timed:
        finished = tendle.run("--json", "memory", verb, "--scope", SCOPE, "--", text)
        return Timed(json.loads(finished.output), finished.ms)

    return Route("CLI", lambda cue: run("recall", cue), lambda text: run("write", text))


def tool_call(tool: str, **arguments: object) -> str:
    # This revision has no handshake.
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


@contextmanager
def mcp(tendle: Tendle) -> Iterator[Route]:
    arguments, pipe = [binary(), "mcp", "--scope", SCOPE], subprocess.PIPE
    with spawn(arguments, tendle.variables, pipe, sys.stderr.buffer, stdin=pipe) as server:

        def call(tool: str, **arguments: object) -> Any:
            assert server.stdin and server.stdout
            server.stdin.write(tool_call(tool, **arguments).encode() + b"\n")
            server.stdin.flush()
            require(is_readable(server.stdout.fileno(), PATIENCE), f"{tool} did not answer")
            line = server.stdout.readline()
            result = json.loads(line or "{}").get("result", {})
            require("structuredContent" in result, f"{tool} answered {line!r}")
            return result["structuredContent"]

        yield Route(
            "MCP",
            lambda cue: _timed(lambda: call("memory_recall", cue=cue, k=10)),
            lambda text: _timed(lambda: call("memory_write", text=text)),
        )
