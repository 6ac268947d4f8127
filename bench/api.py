"""The daemon's HTTP API, on one open connection."""

import json
import socket
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .process import PATIENCE, require


class Api(HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("tendle")
        self._path = path
        self.connect()

    def connect(self) -> None:
        """Also when the daemon has closed the connection after an answer."""
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE)
        self.sock.connect(str(self._path))

    def get(self, path: str) -> Any:
        return self._exchange("GET", path, None)

    def post(self, path: str, **document: object) -> Any:
        return self._exchange("POST", path, json.dumps(document).encode())

    def delete(self, path: str) -> Any:
        return self._exchange("DELETE", path, None)

    def _exchange(self, method: str, path: str, body: bytes | None) -> Any:
        self.request(method, f"/v1/{path}", body, {"Content-Type": "application/json"})
        response = self.getresponse()
        answer = response.read()
        require(response.status < 300, f"{method} {path} answered {answer!r}")
        return json.loads(answer)
