"""Finds the commands in a page's `sh` blocks."""

import re
import shlex

from harness.tendle import REPOSITORY

BLOCK = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands_of(page: str) -> list[str]:
    """Each on one line, without its comment."""
    commands, pending = [], ""
    for block in BLOCK.findall((REPOSITORY / page).read_text()):
        for line in block.replace("\\\n", "").splitlines():
            pending += re.sub(r"(^|\s+)# .*", "", line)
            try:
                shlex.split(pending)
            except ValueError:
                # A quotation goes on in the next line.
                continue
            commands.append(pending)
            pending = ""
    return [command for command in commands if command]


def with_commands() -> list[str]:
    docs = sorted(f"docs/{it.name}" for it in (REPOSITORY / "docs").glob("*.md"))
    return [page for page in ("README.md", *docs) if commands_of(page)]
