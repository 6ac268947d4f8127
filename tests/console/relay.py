"""A way to a console by a name that is not loopback, on which connections die without a word."""

import select
import socket
import socketserver
from contextlib import AbstractContextManager, suppress

from harness.browser import FOREIGN_NAME
from harness.serving import running


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.port = port
        self.url = f"http://{FOREIGN_NAME}:{self.server_address[1]}/console/"
        self.is_down = False
        self.streams: set[Connection] = set()

    def forget_streams(self) -> None:
        """As a router does with connections that have been idle."""
        for stream in list(self.streams):
            stream.is_dead = True


class Connection(socketserver.BaseRequestHandler):
    server: Relay
    is_dead = False

    def handle(self) -> None:
        relay, near = self.server, self.request
        with socket.create_connection(("127.0.0.1", relay.port)) as far, suppress(OSError):
            while True:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if source is near and (b"/v1/fleet" in data or b"follow=true" in data):
                    relay.streams.add(self)
                self.is_dead |= relay.is_down
                if not self.is_dead:
                    other = far if source is near else near
                    other.sendall(data.replace(FOREIGN_NAME.encode(), b"127.0.0.1"))


def relayed(port: int) -> AbstractContextManager[Relay]:
    return running(Relay(port))
