"""Starts the servers in programs/."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import chat
from .client import Endpoint
from .process import scratch, server

TENSORZERO_CONFIG = """
[gateway]
disable_pseudonymous_usage_analytics = true
observability.enabled = false

[models.bench]
routing = ["upstream"]

[models.bench.providers.upstream]
type = "openai"
model_name = "{model}"
api_base = "{base_url}"
api_key_location = "none"
"""


@contextmanager
def _program(name: str, settings: bytes, **variables: str) -> Iterator[tuple[str, int]]:
    with scratch() as home:
        settings_file, url_file = home / "settings", home / "url"
        settings_file.write_bytes(settings)
        url_file.touch()
        script = Path(__file__).parent / "programs" / f"{name}.py"
        arguments = [sys.executable, "-I", str(script), str(settings_file), str(url_file)]
        with server(name, arguments, home, url_file.read_text, **variables) as pid:
            yield url_file.read_text(), pid


@contextmanager
def tensorzero(to: Endpoint) -> Iterator[Endpoint]:
    config = TENSORZERO_CONFIG.format(model=chat.MODEL, base_url=to.base_url).encode()
    quiet = {"TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS": "1", "RUST_LOG": "error"}
    with _program("tensorzero_gateway", config, **quiet) as (url, pid):
        yield Endpoint("TensorZero", url, pid, "tensorzero::model_name::bench")


@contextmanager
def stream_upstream(path: str) -> Iterator[Endpoint]:
    with _program("stream_upstream", b"".join(chat.stream_events())) as (url, pid):
        yield Endpoint("direct", f"{url}{path}/v1", pid)
