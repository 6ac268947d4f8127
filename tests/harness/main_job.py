"""What tendle is for, as a check of a tendle that has just been installed."""

import shutil
from pathlib import Path

from harness.checks import assert_ledger_matches
from harness.tendle import REPOSITORY, SESSION, STOPPED_BY_BUDGET, Tendle
from harness.toolbox import CRIU, place
from provider.server import Provider
from provider.turn import TEXT

CALLS = 6


def adopt(tendle: Tendle, binary: Path) -> None:
    """From here on every command is `binary`'s, and nothing that it uses is in the checkout."""
    assert not binary.is_relative_to(REPOSITORY)
    tools = tendle.scratch / "tools"
    tools.mkdir()
    place(CRIU.resolve(), tools / "criu")
    tendle.binary, tendle.isolation = binary, "sandbox"
    tendle.environment["PATH"] = f"{tools}:/usr/bin:/bin"


def spend_until_parked(tendle: Tendle, provider: Provider) -> None:
    tendle.add_keys(provider.url)
    shutil.copy(REPOSITORY / "tests/programs/once.py", tendle.workspace)
    budget = ("--budget-tokens", "4000")
    tendle.run(*budget, "--", "python3", "once.py", str(CALLS), "4000", exits=STOPPED_BY_BUDGET)
    tendle.do("wait", SESSION, "--state", "parked")
    assert 0 < len(provider.turns) < CALLS
    assert tendle.report("checkpoints", SESSION)["checkpoints"][-1]["holds"] == "memory"


def raise_and_finish(tendle: Tendle, provider: Provider) -> None:
    tendle.do("budget", "raise", SESSION, "--tokens", "100000", "--resume")
    tendle.finish()
    # A program that had started again would have made more.
    assert tendle.do("logs", SESSION).count(TEXT) == len(provider.turns) == CALLS
    assert_ledger_matches(tendle, provider)
