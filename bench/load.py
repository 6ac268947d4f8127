"""Loads endpoints with wrk, in turns."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from . import chat, procfs, report
from .client import HEADERS, Connection, Endpoint
from .options import Options
from .process import PATIENCE, command, require, scratch

CONNECTIONS = 64
SCRIPT = Path(__file__).parent / "wrk.lua"


@dataclass
class Samples:
    """One entry for each round."""

    p50s_ms: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    cpus_ms: list[float] = field(default_factory=list)
    peak_rss_mib: float = 0
    completed: int = 0

    @property
    def rate(self) -> float:
        return median(self.rates)

    def added_ms(self, direct: "Samples") -> float:
        return median(own - base for own, base in zip(self.p50s_ms, direct.p50s_ms, strict=True))


def _wrk(endpoint: Endpoint, body: Path, connections: int, seconds: int) -> dict[str, int]:
    flags = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"-s{SCRIPT}"]
    flags += [f"-H{name}: {value}" for name, value in HEADERS.items()]
    output = command(["wrk", *flags, endpoint.url, "--", body], timeout=seconds + PATIENCE).output
    result: dict[str, int] = json.loads(output.splitlines()[-1])
    is_clean = result["completed"] and not result["failed"]
    require(is_clean, f"requests to {endpoint.name} failed:\n{output}")
    return result


def _call_once(endpoint: Endpoint, size: int) -> None:
    """Shows that the answer is right, and lets the calls that wrk abandoned drain."""
    with closing(Connection(endpoint)) as connection:
        connection.send(endpoint.message(size))
        connection.read_text()


def measure(endpoints: Sequence[Endpoint], size: int, options: Options) -> dict[str, Samples]:
    results = {endpoint.name: Samples() for endpoint in endpoints}
    with scratch() as directory:
        for endpoint in endpoints:
            body = directory / endpoint.name
            body.write_bytes(chat.request(size, endpoint.model))
            results[endpoint.name].completed += _wrk(endpoint, body, CONNECTIONS, 1)["completed"]
            _call_once(endpoint, size)
        for endpoint in options.interleave(endpoints):
            samples, body = results[endpoint.name], directory / endpoint.name
            alone = _wrk(endpoint, body, 1, options.seconds)
            cpu_before = procfs.cpu_ms(endpoint.pid)
            busy = _wrk(endpoint, body, CONNECTIONS, options.seconds)
            samples.cpus_ms.append((procfs.cpu_ms(endpoint.pid) - cpu_before) / busy["completed"])
            _call_once(endpoint, size)
            samples.p50s_ms.append(alone["p50_us"] / 1000)
            samples.rates.append(busy["completed"] / busy["us"] * 1e6)
            samples.completed += alone["completed"] + busy["completed"]
            samples.peak_rss_mib = procfs.peak_rss_mib(endpoint.pid)
    return results


def describe(options: Options) -> str:
    return (
        f"Medians of {options.rounds} interleaved rounds of {options.seconds} s, after a warm-up."
    )


def print_table(results: Mapping[str, Samples], base: str) -> None:
    """`base` names the row that the others are compared with."""
    direct = results["direct"]

    def row(name: str, samples: Samples) -> list[str]:
        p50 = f"{median(samples.p50s_ms):.3f} ms"
        rate = f"{samples.rate:,.0f} ({min(samples.rates):,.0f} to {max(samples.rates):,.0f})"
        if samples is direct:
            return [name, p50, "", "", rate, "", "", ""]
        added = samples.added_ms(direct)
        return [
            name,
            p50,
            f"{added:.3f} ms",
            report.ratio(added, results[base].added_ms(direct)),
            rate,
            report.ratio(samples.rate, results[base].rate),
            f"{median(samples.cpus_ms):.3f} ms",
            f"{samples.peak_rss_mib:.1f} MiB",
        ]

    header = ["", "p50, 1 connection", "Added", f"vs {base}"]
    header += [f"Requests/s, {CONNECTIONS} connections (range)", f"vs {base}"]
    header += ["CPU per request", "Peak RSS"]
    report.table(header, (row(name, samples) for name, samples in results.items()))
