"""Whether a large ledger slows anything down."""

from collections.abc import Callable
from dataclasses import replace
from statistics import median

from .. import history, load, nginx, report, tendle
from ..options import Options
from ..process import require
from ..report import Target
from ..tendle import SESSION, Tendle

SIZE = 50_000
REPEATS = 21
USAGE_MS = 20
GROUPINGS = ["model", "day", "session"]
# Two equal daemons differ by about this much from run to run.
NOISE = 0.05


def run(options: Options) -> None:
    report.text("## Ledger")
    with nginx.upstream() as direct, tendle.start() as empty, tendle.start() as full:
        gateways = [empty.gateway(direct, "empty"), full.gateway(direct, "full")]
        # Both are restarted, so that they differ only in their ledgers.
        for daemon in (empty, full):
            daemon.run("daemon", "stop")
        report.progress(f"writing {options.calls:,} calls")
        history.fill(full.database, options.calls)
        for place, daemon in enumerate((empty, full)):
            daemon.run("daemon", "start")
            gateways[place] = replace(gateways[place], pid=daemon.daemon_pid())
        _check_history(full, options.calls)
        earlier = full.usage()["calls"]
        report.text(
            f"The full ledger starts with {options.calls:,} calls over {history.DAYS} days, "
            f"{history.MODELS} models and {history.REMOVED_SESSIONS + 1:,} sessions, in "
            f"{full.database.stat().st_size / 2**20:,.0f} MiB that are in the page cache. "
            f"50 KB requests. {load.describe(options)}"
        )
        results = load.measure([direct, *gateways], SIZE, options)
        empty.check_ledger(results["empty"].completed)
        full.check_ledger(results["full"].completed, earlier)
        load.print_table(results, base="empty")
        slowest_ms = _time_commands(empty, full)
    share = results["full"].rate / results["empty"].rate
    wanted = f"no slower, within {NOISE:.0%}"
    report.targets(
        Target("Requests/s, full vs empty", f"{share:.2f}x", wanted, share >= 1 - NOISE),
        report.under("Slowest `usage` command", slowest_ms, USAGE_MS, "ms"),
    )


def _check_history(full: Tendle, calls: int) -> None:
    for grouping in GROUPINGS:
        usage = full.json("usage", "--by", grouping)
        counts = (usage["totals"]["calls"], sum(row["calls"] for row in usage["rows"]))
        require(counts == (calls, calls), f"usage --by {grouping} counts {counts}, not {calls}")


def _restart_ms(daemon: Tendle) -> float:
    daemon.run("daemon", "stop")
    return daemon.run("daemon", "start").ms


def _time_commands(empty: Tendle, full: Tendle) -> float:
    """Returns the time of the slowest `usage` on the full ledger."""
    rows = []

    def compare(line: str, time_ms: Callable[[Tendle], float] | None = None) -> float:
        time_ms = time_ms or (lambda daemon: daemon.run(*line.split()).ms)
        pairs = [(time_ms(empty), time_ms(full)) for _ in range(REPEATS)]
        empty_ms, full_ms = map(median, zip(*pairs, strict=True))
        ratio = report.ratio(full_ms, empty_ms)
        rows.append([f"`tendle {line}`", f"{empty_ms:.1f} ms", f"{full_ms:.1f} ms", ratio])
        return float(full_ms)

    lines = ["usage", f"usage {SESSION}", *(f"usage --by {grouping}" for grouping in GROUPINGS)]
    slowest_ms = max(map(compare, lines))
    compare("daemon start", _restart_ms)
    report.table([f"Whole command, median of {REPEATS}", "empty", "full", "Ratio"], rows)
    return slowest_ms
