"""A program goes on in mid-sentence after a park, and in each of its forks."""

import json
import re
import shutil
from functools import partial
from typing import Any

import pytest

from harness.commands import PROGRAMS
from harness.tendle import SESSION, Tendle
from harness.waiting import wait_until


def tell(tendle: Tendle, session: str, word: str) -> Any:
    def answers() -> list[str]:
        assert tendle.state(session) == "running", tendle.do("logs", session)
        return re.findall(rf'{{.*"{word}"\]}}', tendle.do("logs", session))

    tendle.do("send", session, word)
    wait_until(lambda: bool(answers()), f"{session} answers")
    [answer] = answers()
    return json.loads(answer)


@pytest.mark.parametrize(("runtime", "program"), [("python3", "diary.py"), ("node", "diary.js")])
def test_memory_and_an_open_file_survive_park_restart_wake_and_fork(
    anyones: Tendle, runtime: str, program: str
) -> None:
    tendle = anyones
    shutil.copy(PROGRAMS / program, tendle.workspace)
    tendle.run("--detach", "--", runtime, program)
    proof = tell(tendle, SESSION, "born")["proof"]
    assert tendle.sandboxed_processes()

    tendle.park()
    tendle.do("daemon", "stop")
    assert tendle.state() == "parked"
    tendle.wake()
    assert tell(tendle, SESSION, "woken") == {"proof": proof, "heard": ["born", "woken"]}

    assert tendle.report("fork", SESSION, "--name", "fork", "-n", "3")["restored"] == "memory"
    family = [SESSION, "fork-1", "fork-2", "fork-3"]
    for session in family:
        expected = {"proof": proof, "heard": ["born", "woken", session]}
        assert tell(tendle, session, session) == expected
    for session in family:
        assert tendle.inside("cat diary.txt", session) == f"born\nwoken\n{session}\n"
    assert not (tendle.workspace / "diary.txt").exists()

    tendle.do("remove", "--force", SESSION)
    assert tell(tendle, "fork-2", "alone")["heard"] == ["born", "woken", "fork-2", "alone"]


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_an_open_sqlite_database_loses_no_row_to_a_wake_fork_or_restore(
    anyones: Tendle, journal: str
) -> None:
    tendle = anyones

    def add(session: str, before: str, *words: str) -> None:
        for word in words:
            before += f" {word}"
            tendle.do("send", session, word)
            wait_until(partial(has_printed, session, before), f"{session} has {before}")

    def has_printed(session: str, rows: str) -> bool:
        assert tendle.state(session) == "running", tendle.do("logs", session)
        return f"rows: {rows.strip()}\n" in tendle.do("logs", session)

    shutil.copy(PROGRAMS / "ledger.py", tendle.workspace)
    tendle.run("--detach", "--", "python3", "ledger.py", journal)
    add(SESSION, "", "a", "b")
    tendle.park()
    # The fork takes the device number that has just become free.
    tendle.do("fork", SESSION, "--name", "fork")
    tendle.wake()
    add(SESSION, "a b", "c", "d", "e")
    add("fork", "a b", "f", "g", "h")
    tendle.do("restore", SESSION, "1")
    add(SESSION, "a b", "i", "j", "k")


def test_a_program_that_is_paused_in_a_vfork_is_saved_with_its_memory(sandbox: Tendle) -> None:
    spawn = "while True: os.waitpid(os.posix_spawn('/bin/true', ['true'], {}), 0)"
    sandbox.run("--detach", "--", "python3", "-c", f"import os\nprint('begun')\n{spawn}")
    wait_until(lambda: "begun" in sandbox.do("logs", SESSION), "it has begun")

    # It is in one for much of its time.
    for _ in range(12):
        sandbox.do("pause", SESSION)
        checkpoint = sandbox.report("save", SESSION)["checkpoint"]
        assert checkpoint["holds"] == "memory", checkpoint
        sandbox.do("resume", SESSION)
