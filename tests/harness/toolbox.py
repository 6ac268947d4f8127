"""Puts programs where any user can run them, as the repository may be in a private home."""

import os
import shutil
import subprocess
from pathlib import Path

from harness.commands import AGENTS
from harness.tendle import BINARY, REPOSITORY

CRIU = REPOSITORY / "target/tools/criu/bin/criu"


def fill(prefix: Path) -> Path:
    """Returns the folder that belongs on PATH."""
    folder = prefix / "bin"
    folder.mkdir()
    for each in (prefix, folder):
        each.chmod(0o755)
    # What is on PATH may be a version manager's shim.
    node = Path(subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip())
    programs = {"tendle": BINARY, "criu": CRIU, "node": node}
    for name, source in (programs | {name: AGENTS / name for name in ("claude", "codex")}).items():
        place(source.resolve(), folder / name)
    return folder


def place(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)
