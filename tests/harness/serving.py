"""Runs a server of the standard library beside a test."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from socketserver import BaseServer
from typing import TypeVar

Server = TypeVar("Server", bound=BaseServer)
# How long a shutdown may go unnoticed.
POLL_SECONDS = 0.02


def start(server: BaseServer) -> None:
    threading.Thread(target=server.serve_forever, args=(POLL_SECONDS,), daemon=True).start()


def stop(server: BaseServer) -> None:
    server.shutdown()
    server.server_close()


@contextmanager
def running(server: Server) -> Iterator[Server]:
    start(server)
    try:
        yield server
    finally:
        stop(server)
