"""Sessions and processes. The witness is the kernel."""

from faults.processes import Table
from faults.world import World


def one_daemon_answers(world: World) -> None:
    if not (table := Table()).keepers() and not table.daemons():
        # It is replaced by itself only while some session needs it.
        world.tendle.do("daemon", "start")
    pid, daemons = world.get("daemon")["pid"], Table().daemons()
    assert daemons == [pid], f"{pid} answers, and {daemons} run"


def no_session_is_lost_or_stuck(world: World) -> None:
    instances = world.instances()
    for name, session in world.sessions.items():
        is_owed = session.is_acknowledged and not session.may_be_removed
        assert name in instances or not is_owed, f"{name} is gone"
    for name, instance in instances.items():
        assert instance["state"] not in ("starting", "stopping"), f"{name} is {instance['state']}"
        assert instance["state"] != "failed" or instance.get("failed_cause"), f"{name} has no cause"


def no_process_is_duplicated_or_orphaned(world: World) -> None:
    alive = [each for each in world.instances().values() if each["state"] in ("running", "paused")]
    table = Table()
    programs = set(table.programs())
    lost = {each["name"]: each.get("pid") for each in alive if each.get("pid") not in programs}
    assert not lost, f"said to run, but do not: {lost}"
    extra = programs - {each["pid"] for each in alive}
    assert not extra, f"no session has {[table.lineage(pid) for pid in extra]}"
    keepers = {table.keeper_of(pid) for pid in programs}
    assert None not in keepers and len(keepers) == len(programs), (
        "a program has no keeper to itself"
    )
    staff = table.daemons() + table.spawners()
    strays = [
        each
        for pid, each in table.all.items()
        if table.keeper_of(pid) not in keepers and pid not in staff
    ]
    assert not strays, f"left behind: {strays}"
    children = [table.keeper_of(pid) for pid, each in table.all.items() if each.name == "sleep"]
    assert len(children) == len(set(children)), "the child of an earlier life lives on"
