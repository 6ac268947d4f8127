"""A morning after a night's work: real sessions and real metering, with scripted models."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from harness.tendle import REPOSITORY, Tendle
from harness.waiting import wait_until
from provider.server import Provider

ASKING = "fix-retries"
LARGE, SMALL = "gpt-4o", "gpt-4o-mini"
FILES = {
    "src/retry.py": """\
def with_retries(send, attempts=5):
    for attempt in range(attempts):
        try:
            return send()
        except Timeout:
            time.sleep(1)
    raise GaveUp(attempts)
""",
    "docs/orders.md": "# Orders\n\nPOST /order makes one.\n",
}
DIAGNOSIS = """\
The test is right, and the **retry loop** is wrong:

- every client waits exactly `1` second, so they all come back at once
- the fifth wave still overloads the stub, about one run in ten

I will back off exponentially, with jitter."""


class Part(NamedTuple):
    name: str
    dollars: str
    task: str
    scene: list[list[Any]]
    # Its activity, or else its state, once the scene has gone as far as it will.
    ends: str


def calls(count: int, model: str = LARGE) -> list[list[Any]]:
    return [["call", model, 40_000 + 9_000 * number] for number in range(count)]


PARTS = [
    Part(
        ASKING,
        "2",
        "Find out why test_checkout is flaky, and fix it",
        [
            *calls(7),
            ["run", "pytest -q --count 50 -k test_checkout", "5 failed, 45 passed in 41.07s"],
            ["say", DIAGNOSIS],
            ["ask to edit", "src/retry.py", "sleep(1)", "sleep(random.uniform(0, 2**attempt))"],
            ["say", "Fixed: 50 runs of 50 pass."],
        ],
        "waiting_approval",
    ),
    Part(
        "upgrade-deps",
        "3",
        "Upgrade the dependencies, one at a time",
        [*calls(5), ["say", "That is 11 of 19."], ["end", "max_turn_requests"]],
        "failed",
    ),
    Part("port-to-v2", "1.50", "Port the billing client to API v2", calls(30), "parked"),
    Part(
        "review-auth", "5", "Review the sign-in code for races", [*calls(9), ["think"]], "working"
    ),
    Part(
        "speed-up-ci",
        "4",
        "Find the ten slowest tests and speed them up",
        [*calls(4), *calls(6, SMALL), ["think"]],
        "working",
    ),
    Part(
        "write-docs",
        "2",
        "Bring the API docs up to date",
        [
            *calls(3),
            ["edit", "docs/orders.md", "/order ", "/v2/orders "],
            ["say", "The docs match the routes again."],
        ],
        "ready",
    ),
]


def has_settled(tendle: Tendle, part: Part) -> bool:
    shown = tendle.report("show", part.name)["instance"]
    wanted = sum(step[0] == "call" for step in part.scene)
    has_called = shown["usage"]["calls"] == wanted
    return part.ends in (shown["state"], has_called and shown["activity"])


def cast(tendle: Tendle) -> None:
    scenes = json.dumps({part.task: part.scene for part in PARTS})
    for name, text in (FILES | {".scenes.json": scenes}).items():
        (tendle.workspace / name).parent.mkdir(exist_ok=True)
        (tendle.workspace / name).write_text(text)
    shutil.copy(Path(__file__).with_name("actor.py"), tendle.workspace / ".actor.py")
    tendle.do("budget", "set", "all", "--dollars", "20", "--per", "day")
    for part in PARTS:
        flags = ["--name", part.name, "--budget-dollars", part.dollars, "--task", part.task]
        actor = ["python3", ".actor.py", ".scenes.json"]
        tendle.do("run", "--detach", "--agent", "acp", *flags, "--", *actor)
    server = ["python3", "-um", "http.server", "8000"]
    tendle.do("run", "--detach", "--name", "preview", "--", *server)
    wait_until(lambda: all(has_settled(tendle, part) for part in PARTS), "each has played its part")
    tendle.do("fork", "write-docs", "--name", "write-docs-de")
    tendle.do("queue", "resume", "write-docs-de", "--finding", "nothing is queued")
    tendle.do("park", "write-docs-de")


@contextmanager
def staged() -> Iterator[Tendle]:
    with (
        tempfile.TemporaryDirectory(prefix="tendle-", ignore_cleanup_errors=True) as scratch,
        Provider() as provider,
        closing(Tendle(Path(scratch).resolve(), "sandbox")) as tendle,
    ):
        tendle.environment["PATH"] += f":{REPOSITORY / 'target/tools/criu/bin'}"
        tendle.add_keys(provider.url)
        cast(tendle)
        yield tendle
