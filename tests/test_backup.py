"""A backup is of one moment while sessions run and spend, and restores whole or not at all."""

import json
import socket
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path

import pytest

from harness.tendle import SESSION, Tendle, secret_of
from harness.waiting import wait_until
from provider.server import Provider

# Its count is in no file.
COUNTER = 'n=0; while read -r line; do n=$((n + 1)); echo "$line $n" | tee -a heard; done'
SPENDER = """
import json, os, urllib.request
body = {"model": "gpt-5.6", "messages": [{"role": "user", "content": "Hello."}]}
while True:
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode())).read()
"""
# Counts its prompts, and never ends the turn of one that says `hang`.
AGENT = """
import json, sys
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
prompts = 0
for request in map(json.loads, sys.stdin):
    result = {"protocolVersion": 1, "sessionId": "only", "stopReason": "end_turn"}
    if request["method"] == "session/prompt":
        prompts += 1
        text = {"type": "text", "text": f"prompt {prompts}"}
        update = {"sessionUpdate": "agent_message_chunk", "content": text}
        send(method="session/update", params={"sessionId": "only", "update": update})
    if "id" in request and "hang" not in json.dumps(request.get("params", {}).get("prompt")):
        send(id=request["id"], result=result)
"""


@pytest.fixture
def heir(sandbox: Tendle) -> Iterator[Tendle]:
    """A second installation, whose state directory does not exist yet."""
    (sandbox.scratch / "heir").mkdir()
    tendle = Tendle(sandbox.scratch / "heir", "sandbox")
    tendle.binary = sandbox.binary
    tendle.environment["PATH"] = sandbox.environment["PATH"]
    yield tendle
    tendle.close()


def state_of(tendle: Tendle) -> Path:
    return Path(tendle.environment["TENDLE_HOME"])


def back_up(tendle: Tendle) -> Path:
    archive = tendle.scratch / "state.backup"
    assert tendle.report("backup", str(archive))["warnings"] == []
    return archive


@contextmanager
def unread_backup(tendle: Tendle) -> Iterator[HTTPResponse]:
    with closing(HTTPConnection("tendle")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(state_of(tendle) / "daemon.sock"))
        connection.request("POST", "/v1/backups")
        with connection.getresponse() as response:
            yield response


def count(tendle: Tendle, word: str, expected: int) -> None:
    tendle.do("send", SESSION, word)
    wait_until(lambda: f"{word} {expected}" in tendle.do("logs", SESSION), "it has counted")


def calls(tendle: Tendle) -> int:
    return int(tendle.report("usage")["totals"]["calls"])


def test_a_parked_session_wakes_with_its_memory_and_its_log(sandbox: Tendle, heir: Tendle) -> None:
    sandbox.run("--detach", "--", "sh", "-c", COUNTER)
    count(sandbox, "before", 1)
    sandbox.park()
    archive = back_up(sandbox)
    sandbox.do("remove", "--force", SESSION)
    sandbox.do("gc")

    assert heir.report("backup", "restore", str(archive))["interrupted"] == []

    assert heir.report("verify")["damaged"] == []
    heir.wake()
    count(heir, "after", 2)
    assert "before 1" in heir.do("logs", SESSION)
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert stat.S_IMODE(state_of(heir).stat().st_mode) == 0o700


def test_a_running_session_goes_on_and_its_copy_says_how_to_come_back(
    sandbox: Tendle, heir: Tendle
) -> None:
    sandbox.run("--detach", "--", "sh", "-c", COUNTER)
    count(sandbox, "before", 1)
    archive = back_up(sandbox)
    count(sandbox, "later", 2)
    sandbox.do("remove", "--force", SESSION)

    (interrupted,) = heir.report("backup", "restore", str(archive))["interrupted"]

    instance = heir.report("show", SESSION)["instance"]
    assert instance["state"] == "failed"
    assert f"`{interrupted['command']}`" in instance["failed_cause"]
    assert heir.report(*interrupted["command"].split()[1:])["restored"] == "memory"
    count(heir, "after", 2)
    assert heir.inside("cat heard") == "before 1\nafter 2\n"


def test_an_agent_comes_back_and_its_unfinished_instruction_waits_for_a_person(
    sandbox: Tendle, heir: Tendle
) -> None:
    sandbox.run("--detach", "--agent", "acp", "--", "python3", "-c", AGENT)
    sandbox.do("tell", SESSION, "first", "--wait")
    idle = back_up(sandbox).rename(sandbox.scratch / "idle.backup")
    sandbox.do("tell", SESSION, "hang")
    wait_until(lambda: "prompt 2" in sandbox.do("logs", SESSION), "it is at work")
    busy = back_up(sandbox)
    sandbox.do("remove", "--force", SESSION)

    heir.do("backup", "restore", str(busy))
    queue = heir.report("queue", "show", SESSION)
    assert queue["held"] and [it["state"] for it in queue["instructions"]] == [
        "succeeded",
        "unknown",
    ]
    heir.do("daemon", "stop")

    heir.environment["TENDLE_HOME"] += "-idle"
    (interrupted,) = heir.report("backup", "restore", str(idle))["interrupted"]
    heir.do(*interrupted["command"].split()[1:])
    assert "prompt 2" in heir.do("tell", SESSION, "second", "--wait")


def test_collection_takes_nothing_from_a_backup_that_is_being_read(
    sandbox: Tendle, heir: Tendle
) -> None:
    sandbox.run("--detach", "--", "sh", "-c", f"head -c 16M /dev/urandom > big; {COUNTER}")
    count(sandbox, "before", 1)
    sandbox.park()
    archive = sandbox.scratch / "slow.backup"
    with unread_backup(sandbox) as response:
        assert sandbox.attempt("backup", str(archive)).returncode == 4
        sandbox.do("remove", "--force", SESSION)
        assert sandbox.report("gc")["freed_bytes"] > 16 << 20
        archive.write_bytes(response.read())

    heir.do("backup", "restore", str(archive))
    heir.wake()
    count(heir, "after", 2)


def test_a_backup_that_is_abandoned_or_killed_leaves_nothing(sandbox: Tendle) -> None:
    sandbox.run("--", "sh", "-c", "head -c 16M /dev/urandom > big")
    stage = state_of(sandbox) / "backup.stage"
    with unread_backup(sandbox):
        assert stage.exists()
    wait_until(lambda: sandbox.attempt("backup", "next.backup").returncode == 0, "the next works")

    with unread_backup(sandbox):
        sandbox.kill_daemon()
    wait_until(lambda: sandbox.attempt("list").returncode == 0, "a daemon is back")
    assert not stage.exists()


def test_a_session_that_has_ended_keeps_files_that_no_checkpoint_holds(
    sandbox: Tendle, heir: Tendle
) -> None:
    sandbox.run("--", "sh", "-c", "echo result > out.txt")

    heir.do("backup", "restore", str(back_up(sandbox)))

    assert heir.state() == "stopped"
    assert "+result" in heir.do("diff", SESSION)


def test_spend_keys_and_memory_survive_and_the_original_is_left_alone(
    sandbox: Tendle, heir: Tendle, provider: Provider
) -> None:
    sandbox.isolation = "none"
    sandbox.add_keys(provider.url)
    sandbox.do("memory", "model", "--off")
    sandbox.do("memory", "write", "The boiler is in the cellar.")
    sandbox.run("--detach", "--set", "restart.policy=always", "--", "python3", "-c", SPENDER)
    wait_until(lambda: calls(sandbox) > 3, "it spends")
    before, original = calls(sandbox), sandbox.report("show", SESSION)["instance"]["pid"]
    archive = back_up(sandbox)
    after = calls(sandbox)

    heir.do("backup", "restore", str(archive))

    # A call that was open is charged its estimate.
    assert before <= calls(heir) <= after + 1
    assert heir.state() == "failed"
    with closing(sqlite3.connect(state_of(heir) / "tendle.db")) as database:
        assert database.execute("select count(*) from calls").fetchone() == (calls(heir),)
    wait_until(lambda: calls(sandbox) > after + 3, "the original spends on")
    assert sandbox.report("show", SESSION)["instance"]["pid"] == original
    assert "cellar" in heir.do("memory", "recall", "boiler")

    sandbox.do("remove", "--force", SESSION)
    restored = calls(heir)
    heir.do("start", "--detach", SESSION)
    wait_until(lambda: calls(heir) > restored + 1, "the copy spends")
    assert secret_of("openai") in str(provider.requests[-1])


def test_settings_and_books_go_in_and_caches_stay_out(sandbox: Tendle, heir: Tendle) -> None:
    sandbox.do("list")
    kept = ["secrets.toml", "scopes/one", "autopilot/a/repository/.git/HEAD"]
    caches = ["models/m", "bridges/b", "store/bases/b/x", "autopilot/a/forge/answer"]
    for name in kept + caches:
        (state_of(sandbox) / name).parent.mkdir(parents=True, exist_ok=True)
        (state_of(sandbox) / name).write_text("# text\n")
    with closing(sqlite3.connect(state_of(sandbox) / "autopilot/a/book.db")) as book:
        book.executescript(
            "pragma journal_mode = wal; create table t (n); insert into t values (1)"
        )
        book.execute("insert into t values (2)")
        assert book.in_transaction
        archive = back_up(sandbox)

    heir.do("backup", "restore", str(archive))

    assert [name for name in kept + caches if (state_of(heir) / name).exists()] == kept
    with closing(sqlite3.connect(state_of(heir) / "autopilot/a/book.db")) as book:
        assert book.execute("select n from t").fetchall() == [(1,)]
    assert not (state_of(sandbox) / "backup.stage").exists()


def test_a_bad_archive_is_refused_and_leaves_nothing(sandbox: Tendle, heir: Tendle) -> None:
    archive = back_up(sandbox)
    whole, before = archive.read_bytes(), sorted(heir.scratch.iterdir())
    middle = len(whole) // 2
    for content, code in (
        (whole[:middle], "state_damaged"),
        (whole[:-1], "state_damaged"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "state_damaged"),
        (b"", "state_damaged"),
        (whole.replace(b"tendle-backup 1", b"tendle-backup 2"), "format_too_new"),
    ):
        archive.write_bytes(content)
        for verb in ("check", "restore"):
            result = heir.attempt("backup", "--json", verb, str(archive))
            assert (result.returncode, json.loads(result.stderr)["error"]["code"]) == (1, code)
        assert sorted(heir.scratch.iterdir()) == before


def test_only_a_new_or_empty_state_directory_is_filled(sandbox: Tendle, heir: Tendle) -> None:
    sandbox.do("budget", "set", "team", "--tokens", "5")
    archive = back_up(sandbox)
    state_of(heir).mkdir()
    heir.do("backup", "restore", str(archive))
    heir.do("budget", "set", "later", "--tokens", "5")

    refused = heir.attempt("backup", "restore", str(archive))

    assert refused.returncode == 4 and "not empty" in refused.stderr
    assert {each["name"] for each in heir.report("budget", "list")["budgets"]} == {"team", "later"}
