"""Certificates for servers on loopback."""

import ssl
import subprocess
from pathlib import Path

CERTIFICATE, KEY = "certificate.pem", "key.pem"


def certify(folder: Path, names: str = "IP:127.0.0.1,DNS:localhost") -> tuple[Path, list[str]]:
    """A new self-signed certificate, and the options with which `serve` uses it."""
    certificate, key = folder / CERTIFICATE, folder / KEY
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=server"
        f" -addext basicConstraints=critical,CA:FALSE -addext subjectAltName={names}"
    )
    subprocess.run(
        [*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    return certificate, ["--tls-cert", str(certificate), "--tls-key", str(key)]


def server_side(folder: Path) -> ssl.SSLContext:
    """For a server of our own, with the certificate in `folder`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / CERTIFICATE, folder / KEY)
    return context
