"""Starting and listing many sessions."""

from collections import defaultdict
from statistics import median

from ... import report
from ...options import Options
from ...process import require
from ...report import Target
from ...supervisors import tendle
from ...supervisors.base import Supervisor
from . import contest, idle

SESSIONS = 100
MANY_SESSIONS = 5000
REPEATS = 11
PROGRAM = ["/bin/sleep", "86400"]
START_ONE = "Start one"
START_ALL = f"Start {SESSIONS}"
LIST = f"List {SESSIONS}"
LIST_JSON = f"List {SESSIONS} as JSON"
LIMITS_MS = {START_ONE: 15, START_ALL: 220, LIST: 5, LIST_JSON: 5}


def beside_peers(options: Options) -> list[Target]:
    names = contest.session_names(SESSIONS)
    times: dict[str, dict[str, list[float]]] = {label: defaultdict(list) for label in LIMITS_MS}
    with contest.start(names, PROGRAM) as supervisors:
        for name in names[:REPEATS]:
            for each in supervisors:
                times[START_ONE][each.name].append(each.start_one(name))
        for each in options.interleave(supervisors):
            each.stop_all()
            times[START_ALL][each.name].append(each.start_all())
            _require_running(each, SESSIONS)
        memory = idle.measure(supervisors, SESSIONS)
        for each in supervisors * REPEATS:
            times[LIST][each.name].append(each.list_text())
            if (ms := each.list_json()) is not None:
                times[LIST_JSON][each.name].append(ms)
    contest.print_table("Whole command", times)
    speeds = [
        report.under(label, median(times[label]["tendle"]), limit, "ms")
        for label, limit in LIMITS_MS.items()
    ]
    return [*speeds, memory]


def large() -> Target:
    report.progress(f"registering {MANY_SESSIONS:,} sessions")
    with tendle.start(contest.session_names(MANY_SESSIONS), PROGRAM) as fleet:
        times = {"start --all": [fleet.start_all()]}
        _require_running(fleet, MANY_SESSIONS)
        for line in ("list", "list --json", "status"):
            times[line] = [fleet.daemon.run(*line.split()).ms for _ in range(REPEATS)]
        times["stop --all"] = [fleet.daemon.run("stop", "--all").ms]
        _require_running(fleet, 0)
    report.table(
        [f"Whole command, {MANY_SESSIONS:,} sessions", "Median of", "Time"],
        ([f"`tendle {line}`", str(len(ms)), f"{median(ms):,.1f} ms"] for line, ms in times.items()),
    )
    slower_ms = max(median(times["list"]), median(times["list --json"]))
    return report.under(
        f"List {MANY_SESSIONS:,}, the slower of text and JSON", slower_ms, 100, "ms"
    )


def _require_running(supervisor: Supervisor, wanted: int) -> None:
    running = supervisor.running()
    require(running == wanted, f"{supervisor.name} runs {running} programs, not {wanted}")
