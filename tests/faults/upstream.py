"""The scripted provider, with ways to break and with books of its own."""

import json
import time
from collections import defaultdict
from contextlib import suppress

from provider import chat
from provider.server import Handler, Provider, encode

BREAKS = ("error", "limit", "hang-up", "cut", "garbage")


class Upstream(Provider):
    def __init__(self) -> None:
        super().__init__()
        self.broken: str | None = None
        # By model, which is the call's tag: the tokens billed each time that it came.
        self.bills: defaultdict[str, list[int]] = defaultdict(list)
        self._server.RequestHandlerClass = Unreliable

    def billed(self) -> dict[str, list[int]]:
        with self.lock:
            return {tag: list(bills) for tag, bills in self.bills.items()}


class Unreliable(Handler):
    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        upstream = self.server.provider
        assert isinstance(upstream, Upstream)
        length, broken = int(self.headers["content-length"]), upstream.broken
        if len(raw := self.rfile.read(length)) < length:
            return
        body = json.loads(raw)
        ask = chat.read(self.path, body)
        with upstream.lock:
            turn = upstream.play(chat.COMPLETION, ask, raw, {})
            is_free = broken in ("error", "limit", "garbage")
            upstream.bills[ask.model].append(
                0 if is_free else turn.counts.input + turn.counts.output
            )
        # A model takes its time, and so faults meet open calls.
        time.sleep(turn.number % 5 * 0.02)
        self.close_connection = broken is not None
        if broken == "garbage":
            self._send({"unheard": "of"})
        elif is_free:
            self._send({"error": {"message": "not now"}}, 500 if broken == "error" else 429)
        elif broken == "cut":
            kind = b"text/event-stream" if ask.streamed else b"application/json"
            start = encode(chat.stream(body, turn)[0]) if ask.streamed else b'{"id":'
            head = b"HTTP/1.1 200 OK\r\ncontent-type: %s\r\ncontent-length: 9999\r\n\r\n" % kind
            self.wfile.write(head + start)
        elif broken is None and ask.streamed:
            self._stream(chat.stream(body, turn))
        elif broken is None:
            self._send(chat.whole(body, turn))
