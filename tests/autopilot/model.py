"""A provider whose replies are shell scripts, for programs/obedient.py to run."""

import json
import shlex
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from harness import serving

REPORT = "/tmp/tendle-report.json"
# At gpt-4o's price.
TOKENS_PER_CENT = 4000


def reporting(script: str, **report: Any) -> str:
    return f"{script}\nprintf %s {shlex.quote(json.dumps(report))} >{REPORT}" if report else script


@dataclass
class Reply:
    text: str = ""
    cents: int = 1
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    # Runs while the agent waits.
    meanwhile: Callable[[], object] = lambda: None


class Model:
    """When its replies run out, the agent does nothing."""

    def __init__(self) -> None:
        self.replies: deque[Reply] = deque()
        self.prompts: list[str] = []
        self.times: list[float] = []
        self._server = Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def will(self, script: str = "", **report: Any) -> Reply:
        self.replies.append(Reply(reporting(script, **report)))
        return self.replies[-1]

    def will_refuse(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.replies.append(Reply(message, status=status, headers=headers or {}))

    def __enter__(self) -> Self:
        serving.start(self._server)
        return self

    def __exit__(self, *_: object) -> None:
        serving.stop(self._server)


class Server(ThreadingHTTPServer):
    block_on_close = False

    def __init__(self, model: Model) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = model


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_POST(self) -> None:
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = model.replies.popleft() if model.replies else Reply()
        model.times.append(time.time())
        model.prompts.append(request["messages"][0]["content"])
        reply.meanwhile()
        usage = {"prompt_tokens": reply.cents * TOKENS_PER_CENT, "completion_tokens": 0}
        answer = {"choices": [{"message": {"content": reply.text}}], "usage": usage}
        body = json.dumps(answer if reply.status == 200 else {"error": {"message": reply.text}})
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *arguments: object) -> None:
        """A failing test shows `Model.prompts` instead."""
