"""The rules that always hold. Each check is named for its rule, and asserts it."""

import time
from collections.abc import Callable
from http.client import HTTPException

from faults.checks import agents, conduct, money, supervision
from faults.world import World
from harness.waiting import PATIENCE_SECONDS

Check = Callable[[World], None]

# These may take a moment to come true, as when a new daemon is still adopting its keepers.
EVENTUALLY: list[Check] = [
    supervision.one_daemon_answers,
    supervision.no_session_is_lost_or_stuck,
    supervision.no_process_is_duplicated_or_orphaned,
    money.every_call_is_in_the_ledger_once,
    money.every_usage_line_is_in_the_ledger_once,
    agents.no_instruction_is_lost,
    agents.the_transcript_has_every_instruction,
]
AT_ONCE: list[Check] = [
    money.spend_never_falls,
    money.budgets_hold,
    agents.no_instruction_runs_twice_without_a_decision,
    agents.an_approval_is_used_once,
    conduct.no_key_is_in_a_session,
    conduct.acknowledged_checkpoints_verify,
    conduct.every_error_has_a_code_and_a_hint,
]
# These take longer, and need a fleet that has come to rest.
NOW_AND_THEN: list[Check] = [
    conduct.an_idle_daemon_uses_no_cpu,
    conduct.looking_changes_nothing,
    conduct.files_are_private_and_hold_no_key,
]


def check_all(world: World, is_thorough: bool) -> None:
    """Unless it is thorough, what is costly is checked only for the sessions that were touched."""
    if is_thorough:
        world.touched |= set(world.sessions)
    for check in EVENTUALLY:
        _insist(world, check, PATIENCE_SECONDS)
    for check in AT_ONCE + (NOW_AND_THEN if is_thorough else []):
        _insist(world, check, 0)
    world.touched.clear()
    world.outcomes.clear()
    world.has_filled_disk = False


def _insist(world: World, check: Check, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check(world)
        except (AssertionError, OSError, HTTPException) as failure:
            if time.monotonic() >= deadline:
                raise AssertionError(f"{check.__name__}: {failure}") from failure
        time.sleep(0.05)
