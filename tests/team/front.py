"""A proxy in front of a server, which can speak TLS, count what passes, and go wrong."""

import re
import select
import socket
import ssl
import threading
from contextlib import suppress
from urllib.parse import urlsplit

REQUEST_LINE = re.compile(rb"^(GET|POST|DELETE) (\S+) HTTP/1\.1\r\n")


def response(status: str, kind: str, body: str) -> bytes:
    head = f"HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}"
    return f"{head}\r\nconnection: close\r\n\r\n{body}".encode()


class Front:
    def __init__(self, behind: str, prefix: str = "", tls: ssl.SSLContext | None = None) -> None:
        self._behind, self._prefix, self._tls = urlsplit(behind), prefix.encode(), tls
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.url = f"{'https://localhost' if tls else 'http://127.0.0.1'}:{port}{prefix}"
        self.connections = 0
        self.paths: list[str] = []
        # Every byte that clients have sent.
        self.received = b""
        # By how a path ends, what to answer in the server's place. The last answer repeats.
        self.answers: dict[str, list[bytes]] = {}
        # While this is clear, connections stay open and nothing moves.
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.socket() as server:
            self.flowing.wait()
            with self._tls.wrap_socket(client, server_side=True) if self._tls else client as near:
                server.connect((self._behind.hostname, self._behind.port))
                while self._pass(near, server):
                    pass

    def _pass(self, client: socket.socket, server: socket.socket) -> bool:
        source = select.select([client, server], [], [])[0][0]
        self.flowing.wait()
        data = source.recv(1 << 16)
        if source is server:
            client.sendall(data)
            return bool(data)
        self.received += data
        if request := REQUEST_LINE.match(data):
            path = request[2].decode().partition("?")[0]
            self.paths.append(path)
            for ending, answers in self.answers.items():
                if path.endswith(ending) and answers:
                    client.sendall(answers.pop(0) if answers[1:] else answers[0])
                    return False
            data = data.replace(self._prefix, b"", 1)
        server.sendall(data)
        return bool(data)

    def close(self) -> None:
        self.flowing.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
