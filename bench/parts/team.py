"""What a team's server adds: the network, many accounts, and credit."""

import random
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from statistics import median, quantiles

from harness.certificates import certify
from harness.team import Person, Team
from harness.tendle import Tendle

from .. import load, nginx, report
from ..client import Endpoint
from ..options import Options
from ..process import command, require, scratch, wait_until
from ..report import Target

ACCOUNTS, SESSIONS_EACH = 100, 10
READS = [
    *("sessions", "sessions/s0", "sessions/s0/checkpoints", "sessions/s0/logs"),
    *("status", "usage", "budgets", "approvals", "keys", "credit"),
]
ADMINS_READS = ["accounts", "spend"]
READERS = 16


def run(options: Options) -> None:
    report.text("## A team's server")
    with _team() as team:
        credit = _credit(team, options)
    with _team() as team:
        _fill(team.server)
        _fill(team.admin.tendle)
        report.targets(_list(team, options), *_reads(team, options), credit)


@contextmanager
def _team() -> Iterator[Team]:
    with scratch() as folder:
        server = Tendle(folder, "sandbox")
        server.environment["PATH"] = command(["sh", "-c", "echo $PATH"]).output.strip()
        chain, tls = certify(server.workspace)
        with closing(server), closing(Team(server, *tls, authority=chain)) as team:
            server.do("credit", "on")
            yield team


def _fill(tendle: Tendle) -> None:
    for number in range(SESSIONS_EACH):
        tendle.do("run", "--name", f"s{number}", "--detach", "--", "sleep", "86400")
        require(tendle.report("park", f"s{number}")["checkpoint"]["holds"] == "memory", "no memory")


def _list(team: Team, options: Options) -> Target:
    times = defaultdict(list)
    for _ in range(20):
        for tendle in options.interleave([team.server, team.admin.tendle]):
            finished = command([tendle.binary, "list"], tendle.environment)
            require(finished.output.count("parked") == SESSIONS_EACH, finished.output)
            times[tendle].append(finished.ms)
    local, remote = median(times[team.server]), median(times[team.admin.tendle])
    report.text(f"`tendle list` takes {local:.1f} ms locally, and {remote:.1f} ms over TLS.")
    return report.under("What the network adds to `list`", remote - local, 10, "ms")


def _reads(team: Team, options: Options) -> list[Target]:
    people = [team.admin]
    for number in range(1, ACCOUNTS):
        report.progress(f"account {number}")
        people.append(team.member(f"member-{number}"))
        _fill(people[-1].tendle)
    chosen, times = random.Random(1), defaultdict(list)
    with closing(team.connect()) as connection:
        for _ in range(200 * options.rounds):
            for path in READS + ADMINS_READS:
                person = team.admin if path in ADMINS_READS else chosen.choice(people)
                began = time.perf_counter()
                connection.request("GET", f"/v1/{path}", headers=_bearer(person))
                response = connection.getresponse()
                answer = response.read()
                times[path].append((time.perf_counter() - began) * 1000)
                require(response.status == 200, f"{path} answered {answer!r}")
    p99 = {path: quantiles(each, n=100)[-1] for path, each in times.items()}
    rows = ([path, f"{median(times[path]):.2f} ms", f"{p99[path]:.2f} ms"] for path in times)
    report.table(["GET", "Median", "99th percentile"], rows)
    return [
        report.under("99th percentile of the slowest read", max(p99.values()), 20, "ms"),
        report.under(f"That of `sessions`, {READERS} at once", _crowd(team, options), 20, "ms"),
    ]


def _bearer(person: Person) -> dict[str, str]:
    return {"Authorization": f"Bearer {person.token}"}


def _crowd(team: Team, options: Options) -> float:
    headers = [f"-H{name}: {value}" for name, value in _bearer(team.admin).items()]
    flags = ["-t1", f"-c{READERS}", f"-d{options.seconds}s", "--latency", *headers]
    output = command(["wrk", *flags, f"{team.url}/v1/sessions"]).output
    require("Non-2xx" not in output and "errors" not in output, output)
    number, unit = re.findall(r"99%\s+([\d.]+)(\w+)", output)[0]
    return float(number) * {"us": 0.001, "ms": 1, "s": 1000}[unit]


def _credit(team: Team, options: Options) -> Target:
    """Two sessions of one account and one daemon, which differ only in their keys."""
    admin, pid = team.admin.tendle, team.server.report("daemon", "status")["pid"]

    def gateway(name: str, keeper: Tendle, upstream: Endpoint) -> Endpoint:
        place = ("--provider", "openai", "--base-url", upstream.base_url)
        keeper.do("key", "add", name, *place, stdin="made-up")
        if keeper is not admin:
            keeper.do("key", "share", name)
        flags = ("--name", name, "--key", name, "--budget-dollars", "1000000", "--detach")
        script = 'echo "$OPENAI_BASE_URL"; exec sleep 86400'
        admin.do("run", "--isolation", "none", *flags, "--", "sh", "-c", script)

        def urls() -> list[str]:
            return re.findall(r"http://127\.0\.0\.1:\S+", admin.do("logs", name))

        wait_until(urls, "the session to print its gateway")
        return Endpoint(name, urls()[0], pid)

    granted = admin.report("credit", "grant", "admin", "--dollars", "1000000")["balance"]
    with nginx.upstream() as direct:
        both = [gateway("own", admin, direct), gateway("shared", team.server, direct)]
        results = load.measure([direct, *both], 50_000, options)
    require(admin.report("credit", "show")["balance"] < granted, "no credit was drawn")
    load.print_table(results, base="own")
    pairs = zip(results["own"].cpus_ms, results["shared"].cpus_ms, strict=True)
    added = median(shared / own - 1 for own, shared in pairs) * 100
    return report.under("What credit adds to the gateway's CPU for a call", added, 5, "%")
