"""Appends each line of its input to a file that it keeps open, and answers with what it remembers.

diary.js does the same. The token is on no disk, only its hash is.
"""

import hashlib
import json
import os
import secrets
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

token = secrets.token_bytes(16)
heard: list[str] = []
# Not in append mode, so that a lost offset overwrites what is there.
diary = os.open("diary.txt", os.O_WRONLY | os.O_CREAT | os.O_EXCL)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(hashlib.sha256(token).hexdigest().encode())

    def log_message(self, format: str, *arguments: object) -> None:
        """The output holds only answers."""


server = HTTPServer(("127.0.0.1", 0), Handler)
Thread(target=server.serve_forever, daemon=True).start()
for line in sys.stdin:
    heard.append(line.strip())
    os.write(diary, line.encode())
    with urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}") as reply:
        print(json.dumps({"proof": reply.read().decode(), "heard": heard}), flush=True)
