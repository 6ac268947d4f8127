"""Serves the script on loopback, and records what it was sent."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qs, urlsplit

from harness import serving
from provider import chat, gemini, messages, responses
from provider.deeds import offered
from provider.script import BYTES_PER_TOKEN, Script
from provider.turn import Json

# By how a path ends.
APIS = {
    "/v1/chat/completions": chat.COMPLETION,
    "/v1/embeddings": chat.EMBEDDING,
    "/v1/responses": responses.CREATION,
    "/v1/messages": messages.CREATION,
    ":generateContent": gemini.GENERATION,
    ":streamGenerateContent": gemini.GENERATION,
    ":batchEmbedContents": gemini.EMBEDDING,
}
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")


@dataclass(frozen=True)
class Request:
    path: str
    # Every credential that came with it.
    keys: tuple[str, ...]


class Provider(Script):
    def __init__(self, port: int = 0) -> None:
        super().__init__()
        self.requests: list[Request] = []
        self.last_body: Json = {}
        self.lock = threading.Lock()
        # Replies to an agent's turn wait while this is clear.
        self.is_answering = threading.Event()
        self.is_answering.set()
        self.refuses_keys = False
        self.refuses_side_calls = False
        self._server = Server(self, port)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        serving.start(self._server)
        return self

    def __exit__(self, *_: object) -> None:
        self.is_answering.set()
        serving.stop(self._server)


class Server(ThreadingHTTPServer):
    def __init__(self, provider: Provider, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.provider = provider


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        self._record()
        self._send({"error": {"message": "no such route"}}, 404)

    def do_POST(self) -> None:
        path, provider = self._record(), self.server.provider
        raw = self.rfile.read(int(self.headers["content-length"]))
        if provider.refuses_keys:
            error = {"type": "authentication_error", "code": 401, "message": "invalid key"}
            return self._send({"type": "error", "error": error}, 401)
        if path == "/v1/messages/count_tokens":
            return self._send({"input_tokens": len(raw) // BYTES_PER_TOKEN})
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self._send({"error": {"message": "no such route"}}, 404)
        body = provider.last_body = json.loads(raw)
        ask = api.read(path, body)
        items = body["input"] if isinstance(body.get("input"), list) else []
        offers = [each.get("tools") for each in (body, *items) if isinstance(each, dict)]
        # Codex's call for a title offers tools too, and wants JSON.
        tools = {} if "format" in body.get("text", {}) else offered(offers)
        with provider.lock:
            turn = provider.play(api, ask, raw, tools)
        if provider.refuses_side_calls and not turn.can_act:
            return self._send({"error": {"message": "no such model"}}, 404)
        if turn.can_act:
            provider.is_answering.wait()
        if api.stream and ask.streamed:
            self._stream(api.stream(body, turn))
        else:
            self._send(api.whole(body, turn))

    def log_message(self, format: str, *arguments: object) -> None:
        """A failing test shows `Provider.requests` instead."""

    def _record(self) -> str:
        url = urlsplit(self.path)
        keys = [value for name in KEY_HEADERS for value in self.headers.get_all(name, [])]
        keys += parse_qs(url.query).get("key", [])
        request = Request(url.path, tuple(key.removeprefix("Bearer ") for key in keys))
        self.server.provider.requests.append(request)
        return url.path

    def _send(self, document: Json, status: int = 200) -> None:
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, events: list[Json | str]) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in map(encode, events):
            # In halves, since a network does not keep events whole.
            for part in (event[: len(event) // 2], event[len(event) // 2 :]):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.wfile.write(b"0\r\n\r\n")


def encode(event: Json | str) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
