"""The loopback server in front of a forge, which records requests and makes faults."""

import json
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from harness import serving

# They describe one connection, and are not passed on.
FRAMING = ("connection", "content-length", "transfer-encoding", "expect")


@dataclass(frozen=True)
class Request:
    method: str
    # With the query.
    path: str
    status: int
    was_conditional: bool


@dataclass
class Call:
    method: str
    path: str
    # Names are in lower case, in an answer too.
    headers: dict[str, str]
    body: bytes = b""


@dataclass
class Answer:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    @classmethod
    def of(cls, status: int, value: object, headers: dict[str, str] | None = None) -> Self:
        headers = {"content-type": "application/json", **(headers or {})}
        return cls(status, headers, json.dumps(value).encode())


Hook = tuple[str, str, Callable[[], object]]


class Server(ThreadingHTTPServer):
    """Serves from the moment that it is made. `respond` returns None to hang up."""

    def __init__(self, respond: Callable[[Call], Answer | None]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_port}"
        serving.start(self)

    def stop(self) -> None:
        serving.stop(self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Tests kill clients.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        headers = {k.lower(): v for k, v in self.headers.items() if k.lower() not in FRAMING}
        answer = self.server.respond(Call(self.command, self.path, headers, self._body()))
        if answer is None:
            self.close_connection = True
            return
        self.send_response_only(answer.status)
        for name, value in {"date": self.date_time_string(), **answer.headers}.items():
            if name not in FRAMING:
                self.send_header(name, value)
        self.send_header("content-length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _body(self) -> bytes:
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)


class Front:
    def __init__(self, forge: Callable[[Call], Answer]) -> None:
        self.requests: list[Request] = []
        self._forge = forge
        self._failure: Answer | None = None
        self._before: list[Hook] = []
        self._after: list[Hook] = []
        self._hooks_lock = threading.Lock()
        self._server = Server(self._respond)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    def fail_with(self, status: int | None, headers: dict[str, str] | None = None) -> None:
        """Every request gets this status and does not reach the forge, until it is None."""
        body = {"message": "Bad credentials" if status == 401 else "Made-up failure"}
        self._failure = None if status is None else Answer.of(status, body, headers)

    def before(self, method: str, path_regex: str, callback: Callable[[], object]) -> None:
        """Once: calls back before the forge sees the request."""
        self._before.append((method, path_regex, callback))

    def after(self, method: str, path_regex: str, callback: Callable[[], object]) -> None:
        """Once: lets the forge act, calls back, and then drops the reply."""
        self._after.append((method, path_regex, callback))

    def _respond(self, call: Call) -> Answer | None:
        failure = self._failure
        if not failure:
            self._call_hook(self._before, call)
        answer = failure or self._forge(call)
        is_conditional = "if-none-match" in call.headers
        self.requests.append(Request(call.method, call.path, answer.status, is_conditional))
        # git asks without a login first, and the forge has then not acted.
        has_acted = not failure and answer.status != 401
        return None if has_acted and self._call_hook(self._after, call) else answer

    def _call_hook(self, hooks: list[Hook], call: Call) -> bool:
        """The pattern is searched for in the path without its query."""
        path = call.path.partition("?")[0]
        with self._hooks_lock:
            hook = next((h for h in hooks if h[0] == call.method and re.search(h[1], path)), None)
            if hook is None:
                return False
            hooks.remove(hook)
        hook[2]()
        return True
