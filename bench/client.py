"""A bare HTTP client, since a general one would spend longer parsing than a proxy takes."""

import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from . import chat
from .process import PATIENCE, Failure

HEADERS = {"Content-Type": "application/json", "Authorization": "Bearer made-up"}


@dataclass(frozen=True)
class Endpoint:
    """Something that answers Chat Completions, and the process that does so."""

    name: str
    base_url: str
    pid: int
    model: str = chat.MODEL

    @property
    def url(self) -> str:
        return f"{self.base_url.rstrip('/')}/chat/completions"

    def message(self, size: int, stream: bool = False) -> bytes:
        url, body = urlsplit(self.url), chat.request(size, self.model, stream)
        headers = {"Host": url.netloc, **HEADERS, "Content-Length": len(body)}
        lines = [f"POST {url.path} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        return "\r\n".join(lines).encode() + body


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        url = urlsplit(endpoint.url)
        self.name = endpoint.name
        self.received = b""
        self.socket = socket.create_connection((url.hostname, url.port or 80), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        self.socket.close()

    def send(self, message: bytes) -> None:
        self.received = b""
        self.socket.sendall(message)

    def read_until(self, marker: bytes) -> None:
        while marker not in self.received:
            try:
                piece = self.socket.recv(65536)
            except OSError as error:
                raise Failure(f"{self.name}: {error} after {self.received!r}") from error
            self.received += piece
            is_ok = b"HTTP/1.1 200".startswith(self.received[:12])
            if not piece or not is_ok or len(self.received) > 65536:
                raise Failure(f"{self.name} answered {self.received[:2000]!r}, not {marker!r}")

    def read_text(self) -> None:
        """Waits for the model's words, since a proxy may send its headers ahead of them."""
        self.read_until(chat.REPLY_TEXT.encode())

    def read_end_of_stream(self) -> None:
        # TensorZero's next event waits for this acknowledgement, which Linux delays by 40 ms.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        self.read_until(b"data: [DONE]")
        self.read_until(b"\r\n0\r\n\r\n")
