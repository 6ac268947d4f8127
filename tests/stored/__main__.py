"""Makes the state of the version at hand. scripts/keep-state runs it."""

import json
import shutil
import sys
import tarfile
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from autopilot.model import Model
from autopilot.project import Project
from harness import network
from harness.agents import put
from harness.commands import PROGRAMS
from harness.members import CALL, limit
from harness.team import Team
from harness.tendle import BINARY, Tendle, secret_of
from harness.waiting import wait_until
from provider.server import Provider
from stored import kept

WORKER = f"{CALL} >/dev/null; echo $WORD >>work.txt; echo worked; exec sleep 600"
LOOKS = (
    "list",
    "usage --by session",
    "usage --by model",
    "budget list",
    "key list",
    "config get worker",
    "checkpoints worker",
    "checkpoints scribe",
    "diff worker",
    "diff done",
    "queue show scribe",
    "logs worker",
    "logs scribe",
    "logs host",
    "events",
    "memory export",
    "notify show",
    "account list",
    "account limits ada",
    "account spend",
    "audit",
    "autopilot status",
)
# An init is a copy of tendle, which only a checkpoint with memory needs. The rest is of this boot.
LEFT_OUT = ("*/inits/*", "state/reserve", "state/daemon.*", "*/files/seal", "*/files/work/*")
# They name this machine.
REFLOGS = "*/.git/logs"


def run_sessions(tendle: Tendle) -> None:
    tendle.do("budget", "set", "night", "--dollars", "10")
    options = ("--key", "work", "--pool", "night", "--budget-dollars", "2", "--label", "shift=late")
    worker = ("--name", "worker", *options, "--env", "WORD=walrus", "--", "sh", "-c", WORKER)
    tendle.do("run", "--detach", *worker)
    wait_until(lambda: "worked" in tendle.do("logs", "worker"), "it has worked")
    tendle.do("save", "worker")
    tendle.do("fork", "worker", "--name", "twin")
    wait_until(lambda: "worked" in tendle.do("logs", "twin"), "its fork has worked")
    tendle.inside("echo later >>work.txt", "worker")
    tendle.do("park", "worker", "twin", "--files-only")

    tendle.do("run", "--name", "done", "--", "sh", "-c", "echo again >>notes.txt; cat notes.txt")

    tendle.do("register", "service", "--kind", "mock")
    tendle.do("run", "--name", "host", "--isolation", "none", "--", "echo", "on the host")

    tendle.do("run", "--name", "scribe", "--agent", "acp", "--", "python3", "chronicler.py")
    for word in ("apple", "banana"):
        tendle.do("tell", "scribe", word, "--wait")
    tendle.do("queue", "hold", "scribe", "--finding", "Not tonight.")
    tendle.do("tell", "scribe", "cherry")
    tendle.do("park", "scribe", "--files-only")


def serve_a_team(tendle: Tendle) -> None:
    with closing(Team(tendle, port=kept.SERVER_PORT)) as team:
        limit(team, "memory=off", "cpus=off", "processes=off")
        ada = team.member("ada").tendle
        limit(team, "ada", "sessions=3")
        tendle.do("key", "share", "work")
        tendle.do("credit", "on")
        tendle.do("credit", "grant", "ada", "--dollars", "20", "--id", "payment-1")
        ada.workspace = tendle.workspace
        ada.environment["HOME"] = str(tendle.home)
        ada.do("run", "--name", "hers", "--key", "work", "--", "sh", "-c", CALL)


def fill(tendle: Tendle, provider: Provider, model: Model) -> None:
    # Without git's sample hooks.
    tendle.prepare("git init --quiet --template= --initial-branch=main")
    put(tendle.workspace, {"chronicler.py": (PROGRAMS / "chronicler.py").read_text()})
    plain_path = tendle.environment["PATH"]
    tendle.environment["GIT_TEMPLATE_DIR"] = ""
    Project(tendle, model).ship()
    tendle.do("key", "remove", "openai")
    tendle.environment["PATH"] = plain_path

    place = ("--provider", "openai", "--base-url", f"{provider.url}/v1")
    tendle.do("key", "add", "work", *place, stdin=secret_of("openai"))
    tendle.do("memory", "write", "Releases are cut from main.", "--tier", "ltm")
    run_sessions(tendle)
    serve_a_team(tendle)
    tendle.do("notify", "set", "--command", 'cat >"$TENDLE_HOME/../notified"')

    for session in tendle.report("list")["instances"]:
        if session["isolation"] == "sandbox":
            saved = tendle.report("checkpoints", session["name"])["checkpoints"]
            # Memory would hold this machine's libraries, and come back on no other.
            assert all(it["holds"] == "files" for it in saved), "run this where there is no CRIU"


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if any(fnmatch(entry.name, pattern) for pattern in (*LEFT_OUT, REFLOGS)):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def keep(tendle: Tendle, folder: Path) -> None:
    for init in (tendle.scratch / "state/inits").iterdir():
        init.unlink()
    tendle.do("backup", str(tendle.scratch / kept.BACKUP))
    answers = {look: tendle.do("--json", *look.split()).splitlines() for look in LOOKS}
    tendle.do("daemon", "stop")

    folder.mkdir()
    shutil.copyfile(tendle.scratch / kept.BACKUP, folder / kept.BACKUP)
    documents = {look: list(map(json.loads, lines)) for look, lines in answers.items()}
    lines = (f"{json.dumps(look)}: {json.dumps(it)}" for look, it in documents.items())
    (folder / kept.ANSWERS).write_text("{\n" + ",\n".join(lines) + "\n}\n")
    with tarfile.open(folder / kept.DIRECTORIES, "w:gz") as archive:
        for name in ("state", "workspace"):
            archive.add(tendle.scratch / name, name, filter=anonymous)


def main() -> None:
    network.isolate()
    kept.MADE_IN.mkdir()
    tendle = Tendle(kept.MADE_IN, "sandbox")
    try:
        # Sessions record where the binary is.
        tendle.binary = Path(shutil.copy(BINARY, kept.MADE_IN / "tendle"))
        folder = kept.FOLDER / tendle.do("--version").split()[-1]
        if folder.exists():
            sys.exit(f"{folder} exists, and what a release has written is never changed")
        with Provider(kept.PROVIDER_PORT) as provider, Model() as model:
            fill(tendle, provider, model)
            keep(tendle, folder)
        print(folder)
    finally:
        tendle.close()
        shutil.rmtree(kept.MADE_IN, ignore_errors=True)


main()
