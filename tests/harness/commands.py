"""The arguments with which `tendle run` starts each client."""

import sys
from pathlib import Path

from harness.tendle import REPOSITORY

AGENTS = REPOSITORY / "target/tools/agents/bin"
HERMES = REPOSITORY / "target/tools/hermes/bin"
PROGRAMS = REPOSITORY / "tests/programs"
TASK = "Write the files."


def sdk(call: str, *options: str) -> list[str]:
    return ["--", sys.executable, str(PROGRAMS / "sdk.py"), call, *options]


def claude(*options: str, folder: Path = AGENTS) -> list[str]:
    return ["--", str(folder / "claude"), "-p", TASK, "--permission-mode", "acceptEdits", *options]


def codex(folder: Path = AGENTS) -> list[str]:
    # Codex's own sandbox does not work on every host, and its only commands here are scripted.
    plain = ["--skip-git-repo-check", "--sandbox", "danger-full-access"]
    return ["--", str(folder / "codex"), "exec", *plain, TASK]


def configured_codex() -> list[str]:
    """Codex with the gateway as its provider, the way that a script of the user's would set it."""
    table = "{name='gateway',base_url='$OPENAI_BASE_URL',env_key='OPENAI_API_KEY'}"
    script = f'exec "$0" -c model_provider=gateway -c "model_providers.gateway={table}" "$@"'
    return ["--", "sh", "-c", script, *codex()[1:]]
