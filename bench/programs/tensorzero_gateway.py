"""Runs the gateway in TensorZero's wheel. Takes its config, and a file to write its URL to."""

import importlib
import signal
import sys
from pathlib import Path


def main(config: str, url_file: str) -> None:
    # This is what the wheel's `patch_openai_client` calls; Python takes no part in a request.
    gateway = importlib.import_module("tensorzero")._start_http_gateway(
        config_file=config,
        clickhouse_url=None,
        postgres_url=None,
        valkey_url=None,
        async_setup=False,
    )
    Path(url_file).write_text(gateway.base_url)
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
