"""How fast commands answer, and how fast a keeper passes bytes."""

from statistics import median

from .. import report, tendle
from ..options import Options
from ..process import require
from ..tendle import Tendle

SESSIONS = 100
PIPED_MIB = 256
RUN = ["run", "--isolation", "none"]


def run(options: Options) -> None:
    report.text("## Keepers")
    names = [f"idle-{number}" for number in range(SESSIONS)]
    with tendle.start() as daemon:
        detach = [[*RUN, "--detach", "--name", name, "--", "sleep", "86400"] for name in names]
        times = {"run --detach": _median_ms(daemon, detach)}
        for label, commands in {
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


def _median_ms(daemon: Tendle, commands: list[list[str]]) -> float:
    return median(daemon.run(*arguments).ms for arguments in commands)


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
