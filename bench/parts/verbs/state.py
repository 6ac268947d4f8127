"""A state directory as weeks of use leave it."""

import json
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.tendle import Tendle as User

from ...tendle import Tendle
from ..agents.agent import Team

USUAL = {
    "sessions": 20,
    "files": 2_000,
    "log lines": 20_000,
    "instructions": 20,
    "memories": 1_000,
    "memories to embed again": 50,
    "accounts": 5,
    "autopilot turns": 10,
}
WORDS = [
    "retry",
    "cache",
    "parser",
    "token",
    "branch",
    "flaky",
    "index",
    "socket",
    "budget",
    "merge",
    "deploy",
    "schema",
]


def sentence(dice: random.Random) -> str:
    return " ".join(f"{dice.choice(WORDS)}{dice.randrange(400)}" for _ in range(12))


def as_user(daemon: Tendle) -> User:
    """The same daemon for the tests' harness, with a home and a workspace of its own."""
    user = User(Path(tempfile.mkdtemp(dir=daemon.home)), "sandbox")
    user.environment |= {"TENDLE_HOME": daemon.variables["TENDLE_HOME"]}
    return user


def write_files(top: Path, files: int, dice: random.Random) -> None:
    for number in range(files):
        path = top / f"part{number % 50}/module{number // 1000}/file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{sentence(dice)}\n" for _ in range(dice.randrange(1, 30))))


def make_repository(daemon: Tendle, top: Path, files: int, dice: random.Random) -> None:
    write_files(top, files, dice)
    daemon.shell(f"""set -e; cd {top}; git init --quiet
        git config user.name Someone; git config user.email someone@example.invalid
        git add .; git commit --quiet --message Begin""")


def fill(team: Team, scale: int) -> None:
    """Leaves the sessions `agent`, `box` and `shell`, and has commands run in their repository."""
    size, dice = {name: count * scale for name, count in USUAL.items()}, random.Random(scale)
    daemon, top = team.tendle, team.workspace("repository")
    make_repository(daemon, top, size["files"], dice)

    manifest = daemon.manifest(["/bin/sleep", "86400"])
    names = [f"service-{number}" for number in range(size["sessions"] - 3)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: daemon.register(name, manifest), names))
    daemon.run("start", *names[: len(names) // 2])

    agent = team.start("agent", top)
    for number in range(size["instructions"]):
        script = f"say {sentence(dice)};; do echo {number} >>part{number % 50}/notes.txt"
        agent.outcome(agent.queue(script))
    talk = f"seq {size['log lines']}; echo changed >>README; exec cat"
    daemon.run("run", "--detach", "--name=box", f"--workspace={top}", "--", "sh", "-c", talk)
    daemon.run("run", "--detach", "--name=shell", f"--workspace={top}")

    # The part `memory` times recall by meaning.
    daemon.run("memory", "model", "--off")
    daemon.variables["PWD"] = str(top)
    remember(daemon, size["memories"], dice)


def remember(daemon: Tendle, count: int, dice: random.Random) -> None:
    entries = ({"id": f"e{number}", "text": sentence(dice)} for number in range(count))
    file = daemon.home / "entries.jsonl"
    file.write_text("".join(f"{json.dumps(it)}\n" for it in entries))
    daemon.run("memory", "import", str(file))


def invite(daemon: Tendle, scale: int) -> None:
    for number in range(USUAL["accounts"] * scale):
        daemon.run("account", "invite", f"member-{number}")
