"""What holds a member in."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from harness import site
from harness.members import CALL, SLEEP, limit, refusal
from harness.team import Person, Team, password_of
from harness.tendle import SESSION, Tendle
from harness.waiting import wait_until
from provider.server import Provider

needs_groups = pytest.mark.skipif(
    os.geteuid() != 0, reason="NOT CHECKED: control groups; run the tests as root to check them"
)


@pytest.fixture
def ada(team: Team) -> Tendle:
    return team.member("ada").tendle


def test_nothing_of_a_members_reaches_the_host(team: Team, ada: Tendle) -> None:
    manifest = Path(__file__).parents[2] / "examples/echo/adapter.toml"
    for command in (
        ("run", "--isolation", "none", "--", "true"),
        ("run", "--mount", "/etc", "--", "true"),
        ("run", "--publish", "18080", "--", "true"),
        ("run", "--set", "metering.upstream_base_url=http://127.0.0.1:9", "--", "true"),
        ("register", "bot", "--manifest", str(manifest)),
        ("notify", "set", "--command", "true"),
        ("account", "limits", "ada", "--set", "sessions=off"),
        ("credit", "grant", "ada", "--dollars", "1"),
    ):
        assert refusal(ada, *command) == "not_permitted", command
    assert ada.report("list")["instances"] == []

    ada.do("run", "--name", SESSION, *SLEEP)
    assert refusal(ada, "config", "set", SESSION, "network.publish", "18080") == "not_permitted"
    state = team.server.environment["TENDLE_HOME"]
    assert ada.inside(f"ls -A {state} 2>/dev/null || true") == ""


def test_a_workspace_covers_nothing_of_the_systems_and_is_nobody_elses(team: Team) -> None:
    ada, bob = team.member("ada"), team.member("bob")
    (ada.tendle.workspace / "plans").write_text("Secret.")
    ada.tendle.do("run", "--name", SESSION, *SLEEP)
    changes = ada.api("GET", f"/v1/sessions/{SESSION}/changes")[1]
    (tree,) = re.findall(r'"to":"(\w+)"', changes)

    def run(person: Person, workspace: str, files: str = tree) -> Any:
        sandbox = {"files": files, "workspace": workspace, "is_copy": True, "mounts": []}
        body = {"command": ["true"], "directory": workspace, "sandbox": sandbox}
        return person.api("POST", "/v1/sessions", body)[1].get("error")

    assert run(ada, "/work") is None
    assert run(bob, "/work") == run(bob, "/work", "0" * len(tree)) is not None
    for place in ("/usr/lib/x86_64-linux-gnu", "/./etc", "//lib64", "/proc", "/dev"):
        assert run(ada, place)["code"] == "not_permitted", place
    assert run(ada, "/.tendle")["code"] == run(team.admin, "/.tendle")["code"] == "invalid_value"


def test_what_a_deleted_checkpoint_stored_still_counts(team: Team, ada: Tendle) -> None:
    limit(team, "disk=off")
    ada.do("run", "--name", SESSION, *SLEEP)
    ada.inside("head -c 9M /dev/urandom >large")
    for _ in range(2):
        ada.do("save", SESSION)
    ada.inside("rm large")
    ada.do("checkpoints", SESSION, "--delete", "1")
    ada.do("stop", SESSION)
    assert ada.report("checkpoints", SESSION)["checkpoints"][0]["added_bytes"] > 9 << 20
    limit(team, "disk=8M")
    assert refusal(ada, "run", "--", "true") == "limit_reached"


def test_an_upload_without_a_session_counts(team: Team, ada: Tendle) -> None:
    limit(team, "disk=8M")
    for code in ("not_found", "limit_reached"):
        (ada.workspace / "large").write_bytes(os.urandom(5 << 20))
        refused = refusal(ada, "run", "--key", "missing", "--", "true")
        assert refused == code


def test_a_secret_of_the_hosts_is_not_a_members(team: Team, ada: Tendle) -> None:
    secrets = Path(team.server.environment["TENDLE_HOME"]) / "secrets.toml"
    secrets.touch(0o600)
    secrets.write_text('PAYROLL = "made-up-host-secret"\n')
    run = ("run", "--set", "agent.FOUND=secret:PAYROLL", "--", "sh", "-c", "echo $FOUND | rev")
    assert refusal(ada, *run) == "secret_missing"


def test_sessions_are_counted_also_when_they_wake_or_fork(team: Team, ada: Tendle) -> None:
    limit(team, "sessions=1", "stored_sessions=2")
    ada.do("run", "--name", "first", *SLEEP)
    assert refusal(ada, "run", "--name", "second", *SLEEP) == "limit_reached"
    assert refusal(ada, "fork", "first", "--name", "twin") == "limit_reached"
    assert len(ada.report("list")["instances"]) == 1

    ada.do("park", "first")
    ada.do("run", "--name", "second", *SLEEP)
    assert refusal(ada, "wake", "first") == "limit_reached"
    ada.do("stop", "second")
    assert refusal(ada, "run", "--", "true") == "limit_reached"
    ada.do("wake", "first")

    limit(team, "ada", "sessions=2")
    ada.do("start", "--detach", "second")
    assert ada.report("account", "limits")["limits"]["sessions"] == "2"
    assert team.member("bob").tendle.report("account", "limits")["limits"]["sessions"] == "1"


def test_hosts_are_those_that_both_allow(team: Team, ada: Tendle, tmp_path: Path) -> None:
    (tmp_path / "page").write_text(site.GREETING)
    with site.serve(tmp_path, "http") as outside:
        run = ("run", "--name", SESSION, "--allow-host", outside.address, *SLEEP)
        assert refusal(ada, *run) == "limit_reached"
        limit(team, f"hosts={outside.address}")
        ada.do(*run)
        fetch = f"curl --silent {outside.url}/page"
        assert ada.inside(fetch) == site.GREETING
        assert refusal(ada, "allow", SESSION, "localhost:22") == "limit_reached"

        limit(team, "hosts=")
        assert site.GREETING not in ada.inside(fetch)
        assert outside.requests == ["/page"]


def test_upstreams_webhooks_and_models_need_leave(
    team: Team, ada: Tendle, provider: Provider
) -> None:
    key = ("key", "add", "own", "--provider", "openai", "--base-url", f"{provider.url}/v1")
    hook = ("notify", "set", "--url", f"{provider.url}/hook")
    assert refusal(ada, *key, stdin="made-up") == refusal(ada, *hook) == "limit_reached"
    limit(team, f"upstreams={provider.url}", f"webhooks={provider.url}/hook", "models=claude-*")
    ada.do(*key, stdin="made-up")
    ada.do(*hook)

    ada.do("run", "--name", SESSION, *SLEEP)
    assert "may not call gpt-5.6" in ada.inside(CALL)
    limit(team, "models=claude-*, gpt-5.6")
    assert "choices" in ada.inside(CALL)
    limit(team, "upstreams=", "webhooks=")
    assert "may not lead to" in ada.inside(CALL)
    assert ada.attempt("notify", "test").returncode != 0
    assert len(provider.requests) == 1


def test_a_full_disk_pauses_and_refuses_until_there_is_room(team: Team, ada: Tendle) -> None:
    limit(team, "disk=8M")
    (ada.workspace / "large").write_bytes(os.urandom(9 << 20))
    assert refusal(ada, "run", "--", "true") == "limit_reached"
    (ada.workspace / "large").unlink()

    ada.do("run", "--name", SESSION, *SLEEP)
    ada.inside("head -c 9M /dev/urandom >large")
    ada.do("wait", SESSION, "--state", "paused")
    assert refusal(ada, "resume", SESSION) == refusal(ada, "run", "--", "true") == "limit_reached"

    ada.do("stop", SESSION)
    grow = "for _ in $(seq 300); do head -c 100K /dev/urandom >>large; sleep 0.1; done"
    assert ada.attempt("exec", SESSION, "--", "sh", "-c", grow).returncode != 0
    ada.inside("rm large")
    wait_until(lambda: ada.attempt("start", "--detach", SESSION).returncode == 0, "it fits")


def test_memories_are_counted_over_all_scopes(team: Team, ada: Tendle) -> None:
    limit(team, "memories=2")
    ada.do("memory", "write", "--scope", "one", "The build needs Node 22.")
    (ada.workspace / "two.jsonl").write_text('{"text": "Tabs."}\n{"text": "No force pushes."}\n')
    assert refusal(ada, "memory", "import", "--scope", "two", "two.jsonl") == "limit_reached"
    ada.do("memory", "write", "--scope", "two", "Deploys happen on Tuesdays.")
    assert refusal(ada, "memory", "write", "--scope", "two", "Logs are in UTC.") == "limit_reached"
    assert len(ada.do("memory", "export", "--scope", "two").splitlines()) == 1


@needs_groups
def test_a_session_cannot_raise_its_memory_or_processes(team: Team, ada: Tendle) -> None:
    limit(team, "memory=64M", "processes=8")
    more = ("--set", "process.memory=1G", "--set", "process.count=100")
    ada.do("run", "--name", SESSION, *more, *SLEEP)
    hold = "python3 -c 'print(len(b\"x\" * ({} << 20)))' || echo refused"
    assert [ada.inside(hold.format(size)).strip() for size in (1, 200)] == ["1048576", "refused"]
    health = (
        "--set",
        f"health.command=({hold.format(200)}) >>/tmp/held",
        "--set",
        "health.interval=0.1",
    )
    ada.do("run", "--name", "checked", *health, *SLEEP)
    wait_until(lambda: bool(ada.inside("cat /tmp/held || true", "checked")), "it is checked")
    assert ada.inside("head -1 /tmp/held", "checked") == "refused\n"
    ada.do("stop", "checked")
    threads = "import threading as t, time; [t.Thread(target=time.sleep, args=(60,), daemon=True).start() for _ in range({})]"
    start = f"python3 -c '{threads}' 2>/dev/null && echo started || echo refused"
    assert [ada.inside(start.format(count)).strip() for count in (2, 9)] == ["started", "refused"]


@needs_groups
def test_a_session_gets_only_its_share_of_the_processors(team: Team, ada: Tendle) -> None:
    limit(team, "cpus=0.25")
    ada.do("run", "--name", SESSION, "--set", "process.cpus=8", *SLEEP)
    group = f"tendle-{ada.report('show', SESSION)['instance']['id']}"
    quotas = [
        path.read_text().split()[0]
        for name in ("cpu.max", "cpu.cfs_quota_us")
        for path in Path("/sys/fs/cgroup").glob(f"**/{group}/{name}")
        if (path.parent / "cgroup.procs").read_text()
    ]
    assert quotas == ["25000"]


def test_an_administrator_stops_and_disabling_parks(team: Team, ada: Tendle) -> None:
    admin = team.admin.tendle
    for name in ("kept", "runaway"):
        ada.do("run", "--name", name, *SLEEP)
    stopped = admin.report("account", "stop", "ada", "runaway")["account"]["sessions"]
    assert stopped == {"kept": "running", "runaway": "stopped"}
    assert "account admin, stopped it" in ada.do("logs", "runaway")

    disabled = admin.report("account", "disable", "ada")["account"]["sessions"]
    assert disabled == {"kept": "parked", "runaway": "stopped"}
    assert refusal(ada, "list") == "not_signed_in"

    admin.do("account", "enable", "ada")
    team.server.do("daemon", "restart")
    ada.environment["TENDLE_TOKEN"] = team.sign_in("ada", password_of("ada"))
    needs = {it["name"]: it for it in ada.report("status")["attention"]}
    assert needs["runaway"]["message"] == "stopped: an administrator, account admin, stopped it"
    assert needs["kept"]["message"].startswith("parked: an administrator disabled your account")
    for name in needs:
        ada.do(*needs[name]["hint"].split("`")[1].split()[1:])
        ada.do("stop", name)
    assert ada.report("status")["attention"] == []


def test_the_next_daemon_parks_what_a_dead_one_had_only_disabled(team: Team, ada: Tendle) -> None:
    ada.do("run", "--name", "kept", *SLEEP)
    team.server.do("daemon", "stop")
    with closing(sqlite3.connect(team.server.scratch / "state/tendle.db")) as database, database:
        database.execute(
            "UPDATE accounts SET record = json_set(record, '$.is_disabled', json('true'))"
            " WHERE json_extract(record, '$.name') = 'ada'"
        )

    def sessions() -> object:
        accounts = team.server.report("account", "list")["accounts"]
        return next(it["sessions"] for it in accounts if it["name"] == "ada")

    wait_until(lambda: sessions() == {"kept": "parked"}, "it is parked")
