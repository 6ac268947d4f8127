"""What a proxy costs a call that is not streamed."""

from importlib.metadata import version

from .. import load, nginx, report, servers, tendle
from ..options import Options
from ..report import Target

TARGET_SIZE = 50_000
SIZES = {"50 KB": TARGET_SIZE, "1 KB": 1000, "1 MB": 1_000_000}


def run(options: Options) -> None:
    report.text("## Gateway")
    report.text(f"Beside nginx {nginx.version()} and TensorZero {version('tensorzero')}.")
    report.text(
        f"Chat requests, not streamed. {load.describe(options)} tendle checks two budgets and "
        "writes its ledger; the peers do neither. TensorZero's RSS includes the Python that "
        "loads it."
    )
    for label, size in SIZES.items():
        report.text(f"### {label} requests")
        _compare(size, options)


def _compare(size: int, options: Options) -> None:
    # Fresh processes, so that each peak RSS belongs to this size.
    with (
        nginx.upstream() as direct,
        nginx.proxy(direct) as floor,
        servers.tensorzero(direct) as peer,
        tendle.start() as daemon,
    ):
        results = load.measure([direct, floor, peer, daemon.gateway(direct)], size, options)
        completed = results["tendle"].completed
        metered = daemon.check_ledger(completed)
    load.print_table(results, base=peer.name)
    report.text(
        f"tendle reached {report.ratio(results['tendle'].rate, results[floor.name].rate)} nginx's "
        f"requests/s. wrk completed {completed:,} calls through it, and it metered {metered:,}, "
        "which includes some that were in flight when wrk stopped."
    )
    if size != TARGET_SIZE:
        return
    ours, theirs = results["tendle"], results[peer.name]
    our_ms, their_ms = ours.added_ms(results["direct"]), theirs.added_ms(results["direct"])
    report.targets(
        Target(
            "Requests/s vs TensorZero",
            report.ratio(ours.rate, theirs.rate),
            "at least 2x",
            ours.rate >= 2 * theirs.rate,
        ),
        Target(
            "Added p50 vs TensorZero",
            report.ratio(our_ms, their_ms),
            "at most 0.5x",
            our_ms <= their_ms / 2,
        ),
        report.under("Peak RSS", ours.peak_rss_mib, 45, "MiB"),
    )
