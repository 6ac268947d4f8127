"""A release server on loopback, laid out as GitHub's, and what goes on it."""

import hashlib
import io
import platform
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.certificates import certify, server_side
from harness.serving import running
from harness.tendle import BINARY, REPOSITORY

LATEST = "/latest/download/version.txt"

Reply = bytes | Callable[[BaseHTTPRequestHandler], None]
Entry = tuple[tarfile.TarInfo, bytes]


def version_of(binary: Path) -> str:
    return subprocess.check_output([binary, "--version"], env={}, text=True).split()[1]


CURRENT = version_of(BINARY)
# Of the same length, so that it can be patched into a binary.
NEWER = "9" + CURRENT[1:]


def folder_of(version: str) -> str:
    return f"tendle-{version}-{platform.machine()}-unknown-linux-gnu"


def path_of(version: str) -> str:
    return f"/download/v{version}/{folder_of(version)}.tar.gz"


def stand_in(version: str) -> bytes:
    """Passes for tendle with an installer, and is quicker to pack."""
    return f"#!/bin/sh\n# durable, budgeted services\necho tendle {version}\n".encode()


def entry(name: str, content: bytes = b"", kind: bytes = tarfile.REGTYPE, link: str = "") -> Entry:
    header = tarfile.TarInfo(name)
    header.size, header.type, header.linkname = len(content), kind, link
    return header, content


def pack(*entries: Entry) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", format=tarfile.USTAR_FORMAT) as archive:
        for header, content in entries:
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def script(
    name: str, *arguments: str | Path, address: str = "", cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    environment = {"PATH": "/usr/bin:/bin", "TENDLE_RELEASE_URL": address}
    command = [REPOSITORY / "scripts" / name, *arguments]
    return subprocess.run(
        command, env=environment, cwd=cwd, capture_output=True, text=True, check=False
    )


def build(binary: Path, out: Path, address: str = "") -> Path:
    result = script("release", "--binary", binary, "--out", out, address=address)
    assert result.returncode == 0, result.stderr
    return out


def redirect(to: str) -> Reply:
    def reply(handler: BaseHTTPRequestHandler) -> None:
        handler.send_response(302)
        handler.send_header("location", to)
        handler.send_header("content-length", "0")
        handler.end_headers()

    return reply


def stream(length: int | None, mebibytes: int) -> Reply:
    """Declares `length`, and sends that many zeros instead."""

    def reply(handler: BaseHTTPRequestHandler) -> None:
        handler.send_response(200)
        if length:
            handler.send_header("content-length", str(length))
        handler.end_headers()
        for _ in range(mebibytes):
            handler.wfile.write(bytes(1 << 20))

    return reply


class Releases:
    def __init__(self, url: str) -> None:
        self.url = url
        self.files: dict[str, Reply] = {}
        self.requests: list[str] = []

    def publish(self, dist: Path) -> None:
        """Offers what scripts/release has built."""
        self.files[LATEST] = (dist / "version.txt").read_bytes()
        version = (dist / "version.txt").read_text().strip()
        self.files |= {f"/download/v{version}/{it.name}": it.read_bytes() for it in dist.iterdir()}

    def offer(self, version: str, archive: bytes | None = None) -> None:
        archive = archive or pack(entry(f"{folder_of(version)}/tendle", stand_in(version)))
        self.files[LATEST] = f"{version}\n".encode()
        self.files[path_of(version)] = archive
        checksum = f"{hashlib.sha256(archive).hexdigest()}  {folder_of(version)}.tar.gz\n"
        self.files[f"{path_of(version)}.sha256"] = checksum.encode()


@contextmanager
def serve(certify_in: Path | None = None) -> Iterator[Releases]:
    """With TLS if there is a folder for its `certificate.pem`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            releases.requests.append(self.path)
            reply = releases.files.get(self.path)
            with suppress(ConnectionError):
                if reply is None:
                    self.send_error(404)
                elif isinstance(reply, bytes):
                    self.send_response(200)
                    self.send_header("content-length", str(len(reply)))
                    self.end_headers()
                    self.wfile.write(reply)
                else:
                    reply(self)

        def log_message(self, format: str, *arguments: object) -> None:
            """A test looks at `Releases.requests` instead."""

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if certify_in:
        certify(certify_in, "IP:127.0.0.1")
        server.socket = server_side(certify_in).wrap_socket(server.socket, server_side=True)
    releases = Releases(f"http{'s' if certify_in else ''}://127.0.0.1:{server.server_port}")
    with running(server):
        yield releases


def _holding(content: bytes) -> Callable[[Releases], None]:
    return lambda it: it.offer(NEWER, pack(entry(f"{folder_of(NEWER)}/tendle", content)))


def _serving(reply: Reply, suffix: str = "") -> Callable[[Releases], None]:
    return lambda it: it.files.update({path_of(NEWER) + suffix: reply})


# Ways to spoil an offer of NEWER, each with what `tendle update` says of it.
FAULTS: dict[str, tuple[Callable[[Releases], None], str]] = {
    "wrong checksum": (_serving(b"0" * 64 + b"  x\n", ".sha256"), "does not match its checksum"),
    "empty checksum": (_serving(b"", ".sha256"), "holds no checksum"),
    "no archive": (lambda it: it.files.__delitem__(path_of(NEWER)), "there is no"),
    "page for a version": (lambda it: it.files.update({LATEST: b"<html>"}), "holds no version"),
    "truncated download": (_serving(stream(2 << 20, 1)), "cannot download"),
    "declared too large": (_serving(stream(1 << 40, 0)), "larger than 128 MiB"),
    "silently too large": (_serving(stream(None, 130)), "larger than 128 MiB"),
    "not an archive": (lambda it: it.offer(NEWER, b"plain text" * 100), "damaged"),
    "truncated archive": (
        lambda it: it.offer(NEWER, pack(entry(f"{folder_of(NEWER)}/tendle", stand_in(NEWER)))[:-6]),
        "damaged",
    ),
    "no binary": (lambda it: it.offer(NEWER, pack(entry(f"{folder_of(NEWER)}/a"))), "no tendle"),
    "binary that fails": (_holding(b"#!/bin/sh\necho no GLIBC_9 >&2; exit 1\n"), "no GLIBC_9"),
    "binary for another machine": (_holding(b"\x7fELF" + bytes(60)), "does not run here"),
    "another version": (_holding(stand_in("0.0.1")), "holds 0.0.1"),
}
