"""What idle sessions cost, how fast commands answer, and how fast a keeper passes bytes."""

import time
from statistics import median

from .. import procfs, report, tendle
from ..options import Options
from ..process import require
from ..report import Target
from ..tendle import Tendle

SESSIONS = 100
IDLE_SECONDS = 5
PIPED_MIB = 256
RUN = ["run", "--isolation", "none"]


def run(options: Options) -> None:
    report.text("## Keepers")
    names = [f"idle-{number}" for number in range(SESSIONS)]
    with tendle.start() as daemon:
        detach = [[*RUN, "--detach", "--name", name, "--", "sleep", "86400"] for name in names]
        times = {"run --detach": _median_ms(daemon, detach)}
        memory = _idle_cost(daemon)
        for label, commands in {
            "list": [["list"]] * SESSIONS,
            "show": [["show", name] for name in names],
            "logs": [["logs", name] for name in names],
            "events": [["events"]] * SESSIONS,
            "run -- true": [[*RUN, "--", "true"]] * SESSIONS,
            "stop": [["stop", name] for name in names],
        }.items():
            times[label] = _median_ms(daemon, commands)
        report.table(
            [f"Whole command, median of {SESSIONS}", "Time"],
            ([f"`tendle {label}`", f"{ms:.1f} ms"] for label, ms in times.items()),
        )
        _throughput(daemon, options)
    report.targets(memory)


def _median_ms(daemon: Tendle, commands: list[list[str]]) -> float:
    return median(daemon.run(*arguments).ms for arguments in commands)


def _idle_cost(daemon: Tendle) -> Target:
    keepers = {procfs.parent(session["pid"]) for session in daemon.json("list")["instances"]}
    names = [procfs.name(pid) for pid in keepers]
    require(names == ["tendle-keeper"] * SESSIONS, f"the programs' parents are {names}")
    spawners = {procfs.parent(pid) for pid in keepers}
    require(len(spawners) == 1, f"the keepers have several parents: {spawners}")
    groups = {"daemon": {daemon.daemon_pid()}, "spawner": spawners, f"{SESSIONS} keepers": keepers}
    groups["together"] = everyone = set().union(*groups.values())
    # Lets the last writes reach the disk, which is not idling.
    time.sleep(2)
    before = {pid: procfs.cpu_ms(pid) for pid in everyone}
    time.sleep(IDLE_SECONDS)
    cpu_ms = {pid: procfs.cpu_ms(pid) - before[pid] for pid in everyone}
    pss = {pid: procfs.pss_mib(pid) for pid in everyone}
    rows = []
    for label, pids in groups.items():
        mib, ms = sum(pss[pid] for pid in pids), sum(cpu_ms[pid] for pid in pids)
        each = f"{mib * 1024 / len(pids):,.0f} KiB" if pids is keepers else ""
        rows.append(
            [label, f"{mib:.1f} MiB", each, f"{ms:.2f} ms ({ms / IDLE_SECONDS / 1000:.3%})"]
        )
    report.text(f"{SESSIONS} detached sessions of `sleep`, not counting the programs themselves.")
    report.table(["", "PSS", "Each", f"CPU in {IDLE_SECONDS} idle seconds"], rows)
    return report.under(f"PSS with {SESSIONS} sessions", sum(pss.values()), 25, "MiB")


def _throughput(daemon: Tendle, options: Options) -> None:
    # Short lines of text, since output is searched for usage lines.
    daemon.shell("seq -f 'line %.0f of what a build or a test run might print' 30000 >lines")
    lines = (daemon.home / "lines").read_bytes()[: 2**20]
    with (daemon.home / "data").open("wb") as data:
        data.writelines([lines] * PIPED_MIB)
    checksum = daemon.shell("cksum <data").output
    run = f'"$0" {" ".join(RUN)} --name piped --'
    pipelines = {
        "a bare pipe": "cat data | cksum",
        "stdout of `tendle run`": f"{run} cat data | cksum",
        "stdin of `tendle run`": f"cat data | {run} cksum",
    }
    rates: dict[str, list[float]] = {label: [] for label in pipelines}
    for label, pipeline in options.interleave(list(pipelines.items())):
        finished = daemon.shell(pipeline)
        require(finished.output == checksum, f"{label} gave {finished.output!r}, not {checksum!r}")
        rates[label].append(PIPED_MIB / finished.ms * 1000)
        if run in pipeline:
            daemon.run("remove", "piped")
    bare = median(rates["a bare pipe"])
    report.table(
        [f"{PIPED_MIB} MiB of text, median of {options.rounds}", "Throughput", "vs a bare pipe"],
        (
            [label, f"{median(rate):,.0f} MiB/s", report.ratio(median(rate), bare)]
            for label, rate in rates.items()
        ),
    )
