"""How soon a streamed answer starts, and what many open streams cost."""

import time
from contextlib import ExitStack, closing
from statistics import median
from urllib.parse import urljoin
from urllib.request import urlopen

from .. import chat, nginx, procfs, report, servers, tendle
from ..client import Connection, Endpoint
from ..options import Options
from ..process import PATIENCE, require
from ..report import Target

SIZE = 50_000
WARM_UP_CALLS = 20
TIMED_CALLS = 200
STREAMS = 2000


def run(options: Options) -> None:
    report.text("## Streams")
    report.targets(_first_byte(options), _many_at_once())


def _median_first_byte_ms(endpoint: Endpoint) -> float:
    message, times = endpoint.message(SIZE, stream=True), []
    with closing(Connection(endpoint)) as connection:
        for _ in range(WARM_UP_CALLS + TIMED_CALLS):
            began = time.perf_counter()
            connection.send(message)
            connection.read_text()
            times.append((time.perf_counter() - began) * 1000)
            connection.read_end_of_stream()
    return median(times[WARM_UP_CALLS:])


def _first_byte(options: Options) -> Target:
    with (
        servers.stream_upstream("/paced") as direct,
        nginx.proxy(direct, buffering=False) as floor,
        servers.tensorzero(direct) as peer,
        tendle.start() as daemon,
    ):
        endpoints = [direct, floor, peer, daemon.gateway(direct)]
        times: dict[str, list[float]] = {endpoint.name: [] for endpoint in endpoints}
        for endpoint in options.interleave(endpoints):
            times[endpoint.name].append(_median_first_byte_ms(endpoint))
        daemon.check_ledger(options.rounds * (WARM_UP_CALLS + TIMED_CALLS))
    added = {
        name: median(own - base for own, base in zip(rounds, times[direct.name], strict=True))
        for name, rounds in times.items()
    }
    report.text(
        "From sending a 50 KB request on an open connection to its first event. Medians of "
        f"{options.rounds} interleaved rounds of {TIMED_CALLS} calls."
    )
    rows = [[direct.name, f"{median(times.pop(direct.name)):.3f} ms", "", ""]]
    for name, rounds in times.items():
        against_peer = report.ratio(added[name], added[peer.name])
        rows.append([name, f"{median(rounds):.3f} ms", f"{added[name]:.3f} ms", against_peer])
    report.table(["", "First byte", "Added", f"vs {peer.name}"], rows)
    return report.under("Added time to first byte", added["tendle"], 0.5, "ms", digits=3)


def _many_at_once() -> Target:
    with servers.stream_upstream("/held") as direct, tendle.start() as daemon, ExitStack() as stack:
        gateway = daemon.gateway(direct)
        message = gateway.message(SIZE, stream=True)
        idle_mib = procfs.rss_mib(gateway.pid)
        streams = [stack.enter_context(closing(Connection(gateway))) for _ in range(STREAMS)]
        # One burst, so that requests pile up in the daemon as far as they can.
        began = time.perf_counter()
        for stream in streams:
            stream.send(message)
        for stream in streams:
            stream.read_text()
        seconds = time.perf_counter() - began
        open_mib = procfs.rss_mib(gateway.pid)
        reserved = daemon.usage()["open_calls"]
        with urlopen(urljoin(direct.base_url, "/release"), timeout=PATIENCE) as reply:
            held = int(reply.read())
        require(held == reserved == STREAMS, f"{held} streams were open, and {reserved} reserved")
        for stream in streams:
            stream.read_end_of_stream()
        daemon.check_ledger(STREAMS)
        usage = daemon.usage()
        counted = (usage["calls"], usage["cumulative_output_tokens"])
        require(counted == (STREAMS, STREAMS * chat.OUTPUT_TOKENS), f"the ledger has {usage}")
        peak_mib = procfs.peak_rss_mib(gateway.pid)
    report.text(
        f"{STREAMS:,} streams of 50 KB requests, sent in one burst. All were open together at the "
        "client, the daemon and the upstream; then all finished and were metered."
    )
    report.table(
        ["Time to open all", "Daemon RSS before", "With all open", "Peak"],
        [[f"{seconds:.2f} s", *(f"{mib:.1f} MiB" for mib in (idle_mib, open_mib, peak_mib))]],
    )
    return report.under(f"Peak RSS with {STREAMS:,} streams", peak_mib, 200, "MiB")
