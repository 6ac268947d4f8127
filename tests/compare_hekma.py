"""Plays one scenario against Hekma and tendle, and compares their exit codes and JSON.

Fails on a difference that the scenario does not list, and on a listed one that is gone.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import network
from harness.waiting import PATIENCE_SECONDS
from hekma.answers import Answer, differences
from hekma.manifests import FILES
from hekma.scenario import PARTS, Step


class Program:
    """Hekma or tendle, with a scratch home and nothing of the caller's environment."""

    def __init__(self, binary: Path, state_variable: str, scratch: Path) -> None:
        self._binary = binary.absolute()
        self._scratch = scratch
        self._environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(scratch),
            # Keeps Hekma from looking for updates.
            "CI": "true",
            "FROM_ENVIRONMENT": "made-up-variable",
            state_variable: str(scratch / "state"),
        }
        for name, text in FILES.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)
        secrets = scratch / "state/secrets.toml"
        secrets.parent.mkdir(mode=0o700)
        secrets.touch(mode=0o600)
        secrets.write_text('FROM_FILE = "made-up-entry"\n')

    def run(self, *words: str) -> Answer:
        result = subprocess.run(
            [self._binary, *words],
            cwd=self._scratch,
            env=self._environment,
            input="",
            capture_output=True,
            text=True,
            check=False,
            timeout=PATIENCE_SECONDS,
        )
        return Answer(result.returncode, result.stdout, result.stderr)

    def end_sessions(self) -> None:
        for session in json.loads(self.run("agent", "list", "--json").stdout)["instances"]:
            if session["state"] != "registered":
                self.run("agent", "stop", session["name"], "--timeout", "1")


@contextmanager
def fresh(hekma_binary: Path, tendle_binary: Path) -> Iterator[tuple[Program, Program]]:
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        hekma = Program(hekma_binary, "KTESIO_STATE_DIR", Path(theirs))
        tendle = Program(tendle_binary, "TENDLE_HOME", Path(ours))
        try:
            yield hekma, tendle
        finally:
            hekma.end_sessions()
            tendle.end_sessions()
            tendle.run("daemon", "stop")


def play(label: str, step: Step, hekma: Program, tendle: Program) -> str:
    """Prints what is worth knowing, and returns the verdict."""
    time.sleep(step.delay_seconds)
    words = shlex.split(step.command)
    theirs, ours = hekma.run("agent", *words), tendle.run("agent", *words)
    found = differences(words, theirs, ours)
    if step.known and found == list(step.known.differences):
        print(f"known {label}: {step.command}\n  {'; '.join(found)}\n  {step.known.reason}")
        return "known"
    if not step.known and not found:
        return "same"
    print(f"FAILED {label}: {step.command}\n  Hekma -> tendle: {'; '.join(found) or 'the same'}")
    if step.known:
        print(f"  listed as: {'; '.join(step.known.differences)}")
    for name, answer in (("Hekma", theirs), ("tendle", ours)):
        if answer.code != 0:
            print(f"  {name}: {' '.join(answer.stderr.split())}")
    return "failed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hekma", type=Path)
    parser.add_argument("tendle", type=Path)
    names = [part.__name__ for part in PARTS]
    parser.add_argument("--part", action="append", choices=names, help="play only this part")
    arguments = parser.parse_args()
    network.isolate()

    verdicts: Counter[str] = Counter()
    for part in PARTS:
        if part.__name__ not in (arguments.part or names):
            continue
        with fresh(arguments.hekma, arguments.tendle) as programs:
            for number, entry in enumerate(part(), 1):
                step = Step(entry) if isinstance(entry, str) else entry
                verdicts[play(f"{part.__name__} {number}", step, *programs)] += 1
    print(
        f"{verdicts.total()} steps: {verdicts['same']} the same, "
        f"{verdicts['known']} different on purpose, {verdicts['failed']} failed"
    )
    return 1 if verdicts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
