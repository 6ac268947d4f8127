"""Keys, checkpoints, errors, files and idleness."""

import json
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from faults.processes import Table, read
from faults.world import World
from harness.tendle import secret_of
from harness.waiting import PATIENCE_SECONDS

SECRET = secret_of("openai")
# No fault of this run excuses one of these.
NEVER = ("internal", "state_damaged", "checkpoint_damaged", "format_too_new", "usage")
LOOKS = ("show", "logs", "usage", "events", "checkpoints", "diff", "queue show", "config get")


def no_key_is_in_a_session(world: World) -> None:
    for pid, process in Table().all.items():
        with suppress(OSError):
            assert SECRET not in read(pid, "environ") + "".join(process.command), process
    for name in world.touched & world.instances().keys():
        assert SECRET not in json.dumps(world.get(f"sessions/{name}/transcript")), name


def acknowledged_checkpoints_verify(world: World) -> None:
    for name in world.touched & world.instances().keys():
        if not world.sessions[name].is_sandboxed:
            continue
        listed = {each["id"] for each in world.get(f"sessions/{name}/checkpoints")["checkpoints"]}
        missing = world.sessions[name].checkpoints - listed
        assert not missing, f"{name} has lost {missing}"
        if listed:
            report = world.tendle.report("verify", name)
            assert report["checked"] and not report["damaged"], report


def every_error_has_a_code_and_a_hint(world: World) -> None:
    for outcome in world.outcomes:
        if outcome.exit_code == 0:
            continue
        last_line = outcome.stderr.strip().rpartition("\n")[2]
        try:
            error = json.loads(outcome.stderr if last_line == "}" else last_line)["error"]
        except ValueError:
            raise AssertionError(outcome) from None
        assert all(error.get(key) for key in ("code", "message", "hint")), outcome
        assert error["code"] not in NEVER, outcome
        is_for_space = "No space left" in error["message"] or "disk is full" in error["message"]
        assert error["code"] == "disk_full" or not is_for_space, outcome
        world.tally[f"error {error['code']}"] += 1


def an_idle_daemon_uses_no_cpu(world: World) -> None:
    """Nor do the spawner and the keepers: for a whole second, none of them is given a processor."""

    def turns() -> dict[Path, str]:
        table, found = Table(), {}
        for pid in table.daemons() + table.spawners() + table.keepers():
            with suppress(OSError):
                for task in Path(f"/proc/{pid}/task").iterdir():
                    found[task] = (task / "status").read_text().partition("voluntary_ctxt")[2]
        return found

    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        before = turns()
        time.sleep(1.1)
        if not (busy := [str(task) for task, _ in turns().items() - before.items()]):
            return
        assert time.monotonic() < deadline, f"{busy} never rest"


def looking_changes_nothing(world: World) -> None:
    def picture() -> object:
        shown = {name: (it["state"], it.get("activity")) for name, it in world.instances().items()}
        return shown, Table().programs(), world.upstream.billed()

    before = picture()
    for look in ("list", "status", "approvals", "budget list"):
        world.tendle.do(*look.split())
    instances = world.instances()
    for name in {instances[name]["state"]: name for name in sorted(instances)}.values():
        for look in LOOKS:
            world.tendle.attempt(*look.split(), name)
    assert (after := picture()) == before, f"{before} became {after}"


def files_are_private_and_hold_no_key(world: World) -> None:
    for folder, folders, files in os.walk(world.state):
        # A program's own files keep their modes, behind a private folder.
        is_a_sessions = Path(folder).parent.name == "sessions"
        ours = {"spool", "acp"} if is_a_sessions else set(folders) - {"bases", "trash", "inits"}
        folders[:] = ours.intersection(folders)
        for path in (Path(folder), *(Path(folder, name) for name in files)):
            with suppress(FileNotFoundError):
                mode = path.lstat().st_mode
                assert stat.S_ISLNK(mode) or not mode & 0o077, f"{path} is {stat.filemode(mode)}"
                assert not stat.S_ISREG(mode) or SECRET.encode() not in path.read_bytes(), path
