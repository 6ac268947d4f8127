"""One fault of each kind. `scripts/faults` runs a thousand."""

import os
import subprocess
import sys

from faults.strikes import DECK
from harness.tendle import BINARY, REPOSITORY


def test_the_rules_hold_after_each_fault() -> None:
    options = ["--seed", "1", "--sessions", "12", "--faults", str(len(DECK))]
    environment = {"PATH": os.defpath, "PYTHONPATH": "tests", "TENDLE_BIN": str(BINARY)}
    # In a process of its own, which can still make namespaces as it has no thread.
    run = subprocess.run(
        [sys.executable, "-m", "faults", *options],
        cwd=REPOSITORY,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert all(f"fault {strike.__name__}:" in run.stdout for strike in DECK), run.stdout
