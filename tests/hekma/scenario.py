"""Every verb of the adapter contract, in good and bad cases. Steps follow `PROGRAM agent`."""

from collections.abc import Iterator
from dataclasses import dataclass

from hekma.manifests import INVALID, VALID

# Where tendle differs on purpose, in ways that show in an exit code or a document.
SUPERVISES = "Hekma supervises only while a command runs; tendle always does"
STDIN_KEPT = f"{SUPERVISES}, so it keeps the program's stdin"
PAUSE_LASTS = f"{SUPERVISES}, so a pause outlasts the command"
USAGE_KEPT = f"{SUPERVISES}, so a detached agent's usage counts"
ANY_DETACH = f"{SUPERVISES}, and accepts --detach for every kind"
NO_ACP = "tendle has no `acp` kind yet"
BAD_VALUE = "Hekma stores any text as a URL; tendle refuses every bad value"
SPENT_BUDGET = "Hekma's budget fires once; a spent budget refuses tendle's start and resume"


@dataclass(frozen=True)
class Known:
    """Exactly how a step differs, and why."""

    reason: str
    differences: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    command: str
    known: Known | None = None
    # For a program that has just started, and has yet to print.
    delay_seconds: float = 0


Steps = Iterator[Step | str]


def differs(command: str, reason: str, *differences: str) -> Step:
    return Step(command, Known(reason, differences))


def look(name: str) -> Steps:
    yield from (f"show {name} --json", f"usage {name} --json", "list --json", "usage --json")


def send_while_running(name: str) -> Step:
    return differs(f"send {name} hello", STDIN_KEPT, "exit: 5 -> 0")


def show_while_paused(name: str) -> Step:
    return differs(f"show {name} --json", PAUSE_LASTS, ".instance.state: running -> paused")


def resume_while_paused(name: str) -> Step:
    return differs(f"resume {name}", PAUSE_LASTS, "exit: 4 -> 0")


def nothing_registered() -> Steps:
    yield from ("list", "list --json", "usage", "usage --json", "frobnicate", "list --frobnicate")
    for verb in ("register", "show", "logs", "send", "config get", "config set", "memory detach"):
        yield verb
    for verb in ("start", "stop", "pause", "resume", "remove"):
        yield verb
    for name in ("ghost", "'Bad Name'"):
        for verb in ("show", "usage", "logs", "config get", "memory detach"):
            yield from (f"{verb} {name}", f"{verb} {name} --json")
        for verb in ("start --detach", "stop", "pause", "resume", "remove", "remove --force"):
            yield f"{verb} {name}"
        yield f"send {name} hello"
        yield f"config set {name} model m"
        yield f"memory attach {name} --kind native"


def registering() -> Steps:
    for kind in ("mock", "hermes", "no-such-kind"):
        yield from (f"register {kind} --kind {kind}", f"show {kind} --json")
    yield differs("register acp --kind acp", NO_ACP, "exit: 0 -> 2")
    yield differs("remove acp", NO_ACP, "exit: 0 -> 3")
    yield from ("start mock --detach", "show mock --json", "register mock --kind mock")
    yield from ("register mock --manifest plain.toml", "register neither")
    yield "register both --kind mock --manifest plain.toml"
    for name in ("''", "Upper", "_a", "a.b", "a/b", "'a b'", "é", "a" * 129, "a" * 128, "0_a-b"):
        yield f"register {name} --kind mock"
    for n, path in enumerate(("directory", "directory/adapter.toml", "any.name", "bare", "gone")):
        yield f"register path-{n} --manifest {path}"
    for name in VALID | INVALID:
        yield from (f"register {name} --manifest {name}.toml", f"show {name} --json")
    yield from ("list", "list --json", "show plain", "usage plain", "logs plain --json")


def configuring() -> Steps:
    yield from ("register a --kind mock", "config get a", "config get a --json")
    yield from ("config get a model", "config get a model --json", "config get a modle")
    good = {
        "model": "small",
        "agent.COLOUR": "-x",
        "agent.nested.key": "1",
        "metering.upstream_base_url": "http://127.0.0.1:9/v1",
        "budget.tokens.per_run": "1000",
        "budget.tokens.cumulative": "5000",
        "cost.rate.input": "3",
        "cost.rate.output": "15.5",
        "cost.rate.cached": "0.3",
        "budget.dollars.per_run": "0.000001",
        "budget.dollars.cumulative": "2.50",
    }
    for key, value in good.items():
        yield from (f"config set a {key} {value}", f"config get a {key} --json")
        yield from look("a")
    for action in ("stop", "warn", "pause", "explode"):
        yield from (f"config set a budget.breach_action {action}", "show a --json")
    for key in ("modle", "budget", "budget.tokens", "agent", "agent.", "''"):
        yield f"config set a {key} 1"
    for value in ("many", "-1", "1.5", "''", "9" * 30):
        yield f"config set a budget.tokens.per_run {value}"
    for key in ("budget.dollars.cumulative", "cost.rate.input"):
        for value in ("much", "-1", "0.0000001", "1e3", "''"):
            yield f"config set a {key} {value}"
    yield from ("config get a", "config get a model", "config get a --json")
    yield differs("config set a metering.upstream_base_url 'not a url'", BAD_VALUE, "exit: 0 -> 1")


def secrets() -> Steps:
    yield "register a --manifest plain.toml"
    for name in ("FROM_ENVIRONMENT", "FROM_FILE", "NOWHERE"):
        yield f"config set a agent.KEY secret:{name}"
        for flags in ("", " --json", " --reveal", " --reveal --json"):
            yield from (f"config get a{flags}", f"config get a agent.KEY{flags}")
        yield from ("start a --detach", "show a --json", "stop a")


def lifecycle() -> Steps:
    yield "register a --manifest plain.toml"
    yield from ("stop a", "pause a", "resume a", "send a hello", "logs a", "start a --detach")
    yield Step("logs a --json", delay_seconds=1)
    yield from look("a")
    yield from ("logs a", "start a --detach", "resume a", "remove a", send_while_running("a"))
    yield from ("config set a model m", "memory attach a --kind native", "memory detach a")
    yield from ("pause a", show_while_paused("a"), "usage a --json", "start a --detach", "remove a")
    yield differs("list --json", PAUSE_LASTS, ".instances.a.state: running -> paused")
    yield differs("pause a", PAUSE_LASTS, "exit: 0 -> 4")
    yield differs("send a hello", PAUSE_LASTS, "exit: 5 -> 4")
    yield from ("memory attach a --kind native", resume_while_paused("a"))
    yield from ("show a --json", "stop a")
    yield from look("a")
    yield from ("stop a", "pause a", "resume a", "send a hello", "logs a --json")
    yield from ("start a --detach", "pause a", "stop a --timeout 1", "show a --json")
    yield from ("stop a --timeout soon", "start a --detach", "remove a --force", "show a")


def failing() -> Steps:
    yield from ("register a --manifest no-program.toml", "start a --detach", "show a --json")
    yield from ("stop a", "pause a", "resume a", "send a hello", "start a --detach", "remove a")


def capabilities() -> Steps:
    for name in ("no-pause", "no-input", "elsewhere", "best-effort", "hooks", "mapped", "http"):
        yield f"register {name} --manifest {name}.toml"
        yield from (f"pause {name}", f"send {name} hello", f"start {name} --detach")
        takes_input = name not in ("no-input", "elsewhere")
        yield send_while_running(name) if takes_input else f"send {name} hello"
        yield f"pause {name}"
        if name in ("no-pause", "elsewhere"):
            yield from (f"show {name} --json", f"resume {name}")
        else:
            yield from (show_while_paused(name), resume_while_paused(name))
        yield f"stop {name}"
    yield "register a --manifest observed.toml"
    yield "config set a metering.upstream_base_url http://127.0.0.1:9"
    yield differs("start a --detach", ANY_DETACH, "exit: 5 -> 0")


def spending() -> Steps:
    yield from ("register a --manifest spender.toml", "config set a budget.tokens.cumulative 150")
    yield "start a --detach"
    counted = tuple(
        f".usage.{span}_{tokens}"
        for span in ("cumulative", "current_run")
        for tokens in ("input_tokens: 0 -> 100", "output_tokens: 0 -> 50")
    )
    yield Step("usage a --json", Known(USAGE_KEPT, counted), delay_seconds=2)
    yield "stop a --timeout 1"
    yield differs("start a --detach", SPENT_BUDGET, "exit: 0 -> 7")


def memory() -> Steps:
    for name, adapter in (
        ("a", "--manifest plain.toml"),
        ("b", "--manifest mapped.toml"),
        ("c", "--kind hermes"),
        ("d", "--kind mock"),
    ):
        yield from (f"register {name} {adapter}", f"memory detach {name} --json")
        for kind, other in (("filesystem", "native"), ("native", "filesystem")):
            attach = f"memory attach {name} --kind"
            yield from (f"{attach} {kind} --json", f"{attach} {kind} --json", f"{attach} {kind}")
            yield from (f"{attach} {other} --json", f"config get {name} --json")
            yield f"memory detach {name} --json"
    yield from ("memory attach a --kind paper", "memory attach a", "memory detach a")


def removing() -> Steps:
    for flags in ("", " --retain", " --delete", " --force", " --delete --retain"):
        yield from ("register a --kind mock", f"remove a{flags}", "show a", "list --json")


# Each part starts from an empty state directory.
PARTS = (
    nothing_registered,
    registering,
    configuring,
    secrets,
    lifecycle,
    failing,
    capabilities,
    spending,
    memory,
    removing,
)
