"""The ledger and budgets. The witnesses are the provider's books and the programs' marks."""

from collections import Counter

from faults.records import Json
from faults.world import World

USAGE_LINE_TOKENS = 100


def _ledger(world: World) -> dict[str, Json]:
    """Each order names a model of its own, and so has a row of its own."""
    return {row["group"]: row for row in world.get("usage?by=model").get("rows", [])}


def _tokens(row: Json) -> int:
    return int(row["input_tokens"] + row["output_tokens"])


def every_call_is_in_the_ledger_once(world: World) -> None:
    unsettled = [name for name, each in world.instances().items() if each["usage"]["open_calls"]]
    assert not unsettled, f"calls of {unsettled} stay open"
    billed, ledger = world.upstream.billed(), _ledger(world)
    nothing = dict.fromkeys(("calls", "estimated_calls", "input_tokens", "output_tokens"), 0)
    for tag in billed.keys() | ledger.keys():
        session, bills, row = world.owner_of(tag), billed.get(tag, []), ledger.get(tag, nothing)
        if session.kind == "adapter":
            continue
        story = f"{tag} was billed {bills}, and the ledger has {row}"
        assert row["calls"] >= sum(map(bool, bills)) and _tokens(row) >= sum(bills), story
        assert row["estimated_calls"] or _tokens(row) == sum(bills), story
        assert row.get("dollars", 0) == _tokens(row), story
        # A call that was written down may not have gone out before the daemon died.
        assert row["calls"] - row["estimated_calls"] <= len(bills) or not _tokens(row), story
        if not session.may_repeat:
            made = world.marks(tag).count("began") if session.kind == "agent" else 1
            assert max(len(bills), row["calls"]) <= made, story


def every_usage_line_is_in_the_ledger_once(world: World) -> None:
    ledger = _ledger(world)
    for tag, row in ledger.items():
        if world.owner_of(tag).kind == "adapter":
            assert (row["calls"], _tokens(row)) == (1, USAGE_LINE_TOKENS), row
    for session in world.sessions.values():
        for tag in session.usage_lines - ledger.keys():
            assert not world.marks(tag), f"{tag} was reported, and is not counted"


def spend_never_falls(world: World) -> None:
    now = {tag: _tokens(row) for tag, row in _ledger(world).items()}
    now["in all"] = world.get("usage")["totals"].get("total_dollars", 0)
    for what, before in world.highest_spend.items():
        assert now.get(what, 0) >= before, f"{what} fell from {before} to {now.get(what)}"
    world.highest_spend = now


def budgets_hold(world: World) -> None:
    """The requests are such that an estimate of their input is never too low."""
    spent: Counter[str] = Counter()
    for tag, bills in world.upstream.billed().items():
        spent.update(dict.fromkeys(world.owner_of(tag).payers, sum(bills)))
    for name, limit in world.limits.items():
        assert spent[name] <= limit.asked, f"{name} was billed {spent[name]} under {limit}"
    for budget in world.get("budgets")["budgets"]:
        if known := world.limits.get(budget["name"]):
            assert known.acknowledged <= budget["limit"] <= known.asked, f"{budget} is not {known}"
