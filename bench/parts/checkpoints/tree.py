"""The folders that are saved, and the changes made to them."""

import os
import random
import shutil
from collections.abc import Sequence
from pathlib import Path

from ...process import command, require
from .witness import Session

SYSTEM = Path("/usr/share")
CHANGED = 10
FILES_PER_FOLDER = 50
FILLED_ONE_IN = 10
FOLDERS_PER_FOLDER = 100
APPEND = 'line=$1; shift; for file; do echo "$line" >>"$file"; done'


def files_in(root: Path) -> list[str]:
    """Regular files, by their relative paths."""
    found = command(["find", root, "-type", "f", "-readable", "-printf", r"%P\0"])
    return sorted(found.output.split("\0")[:-1])


def copy_system(root: Path) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        # Only what every contender would save: tendle follows git's rules, and restic does not.
        paths = {name: Path(folder, name) for name in names}
        return [
            name
            for name, path in paths.items()
            if name.startswith((".git", ".env"))
            or not (path.is_symlink() or os.access(path, os.R_OK))
        ]

    shutil.copytree(SYSTEM, root, symlinks=True, ignore=left_out)


def generate(root: Path, count: int) -> None:
    """Most are empty: a disk block for each, in every copy, would take minutes just to free."""
    chance = random.Random(0)
    for number in range(count):
        group, index = divmod(number, FILES_PER_FOLDER)
        folder = "{}/package-{}/module-{}".format(root, *divmod(group, FOLDERS_PER_FOLDER))
        if index == 0:
            os.makedirs(folder)
        with open(f"{folder}/file-{index}.txt", "wb", buffering=0) as file:
            if index % FILLED_ONE_IN == 0:
                file.write(chance.randbytes(chance.randrange(20, 1500)).hex(" ", 3).encode())


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = files_in(root)
        self._chance = random.Random(0)
        self._changed: set[str] = set()

    def change(self, sessions: Sequence[Session]) -> None:
        """Appends a line to files picked from all over, here and in each session."""
        chosen = self._chance.sample(self.files, CHANGED)
        self._changed.update(chosen)
        append = ["sh", "-c", APPEND, "sh", self._chance.randbytes(8).hex(), *chosen]
        command(append, {"HOME": str(self.root)})
        for session in sessions:
            session.execute(*append)

    def check_changes(self, session: Session) -> None:
        checksums = ["cksum", "--", *sorted(self._changed)]
        expected = command(checksums, {"HOME": str(self.root)}).output
        require(session.execute(*checksums) == expected, f"{session.name} has lost a change")

    def check_count(self, session: Session) -> None:
        count = len(session.execute("find", ".", "-type", "f", "-printf", "."))
        require(count == len(self.files), f"{session.name} has {count} of {len(self.files)} files")
