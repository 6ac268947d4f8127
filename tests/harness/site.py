"""A web site for tools to fetch from: a page, a git repository, a wheel and an npm package."""

import subprocess
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.certificates import server_side
from harness.serving import running

# Loopback, but not the address for which tools go round a proxy.
HOST = "127.0.0.2"
GREETING = "Hello from outside."
# Through a tunnel to an address, node looks for `localhost` in the certificate.
BUILD = f"""
    mkdir package hello
    echo '{GREETING}' | tee page package/page >/dev/null
    echo '{{"name": "hello", "version": "1.0.0"}}' >package/package.json
    tar czf hello.tgz package
    git -C package init --quiet
    git -C package add page
    git -C package -c user.name=Someone -c user.email=someone@example.com commit --quiet -m Begin
    git clone --quiet --bare package hello.git
    git -C hello.git update-server-info
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site \
        -addext subjectAltName=IP:{HOST},DNS:localhost \
        -keyout key.pem -out certificate.pem 2>/dev/null
"""
WHEEL = {
    "page": f"{GREETING}\n",
    "hello-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: hello\nVersion: 1.0\n",
    "hello-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "hello-1.0.dist-info/RECORD": "",
}


@dataclass(frozen=True)
class Site:
    address: str
    url: str
    requests: list[str]


def build(folder: Path) -> None:
    subprocess.run(["sh", "-ec", BUILD], cwd=folder, env={"PATH": "/usr/bin:/bin"}, check=True)
    with zipfile.ZipFile(folder / "hello/hello-1.0-py3-none-any.whl", "w") as wheel:
        for name, content in WHEEL.items():
            wheel.writestr(name, content)


@contextmanager
def serve(folder: Path, scheme: str) -> Iterator[Site]:
    requests: list[str] = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, format: str, *arguments: object) -> None:
            requests.append(self.path)

    server = ThreadingHTTPServer((HOST, 0), partial(Handler, directory=folder))
    if scheme == "https":
        server.socket = server_side(folder).wrap_socket(server.socket, server_side=True)
    address = f"{HOST}:{server.server_port}"
    with running(server):
        yield Site(address, f"{scheme}://{address}", requests)
