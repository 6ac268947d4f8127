"""`doctor` on a member's machine, and the file that it writes for a bug report."""

import json
from pathlib import Path
from typing import Any

import pytest

from harness.agents import put
from harness.members import failure
from harness.tendle import SESSION, Tendle
from team.front import Front
from team.remote import answer, log_in, state_of


def findings(tendle: Tendle) -> dict[str, Any]:
    checks = json.loads(tendle.attempt("doctor", "--json").stdout)["checks"]
    return {check["name"]: check for check in checks}


def verdicts(tendle: Tendle) -> list[str]:
    found = findings(tendle)
    return [found[name]["status"] for name in ("connection", "token", "version")]


def test_doctor_names_the_account_first_and_tries_the_servers_sandbox(laptop: Tendle) -> None:
    first, *rest = laptop.do("doctor").splitlines()

    assert "ann, a member of " + laptop.environment["TENDLE_SERVER"] in first
    assert ["ok", "sandbox"] in [line.split()[:2] for line in rest]
    assert laptop.report("list")["instances"] == []
    assert not laptop.report("daemon", "status")["running"]


def test_doctor_tells_apart_the_connection_the_token_and_the_version(
    laptop: Tendle, front: Front
) -> None:
    assert verdicts(laptop) == ["ok", "ok", "ok"]

    newer = answer(schema_version=1, account="ann", is_admin=False, server_version="999.0.0")
    front.answers["/whoami"] = [newer]
    assert findings(laptop)["version"]["hint"] == "run `tendle update`"

    error = {"code": "client_too_old", "message": "too old", "hint": "run `tendle update`"}
    front.answers["/whoami"] = [answer("400 Bad Request", schema_version=1, error=error)]
    assert verdicts(laptop) == ["ok", "unknown", "failed"]

    front.answers.clear()
    laptop.environment["TENDLE_TOKEN"] = "made-up"
    assert verdicts(laptop) == ["ok", "failed", "unknown"]

    front.close()
    assert verdicts(laptop) == ["failed", "unknown", "unknown"]


def test_without_its_server_doctor_still_names_the_account_and_writes_a_report(
    laptop: Tendle, front: Front
) -> None:
    log_in(laptop, front)
    front.close()

    assert "ann" in laptop.attempt("doctor").stdout.splitlines()[0]
    report = json.loads(Path(laptop.report("doctor", "--report", SESSION)["path"]).read_text())
    assert report["checks"][1]["status"] == "failed"
    assert "missing" in report["session"]["record"]


@pytest.mark.parametrize("place", ["server", "local"])
def test_a_report_has_the_session_and_the_policy_and_no_secret(
    laptop: Tendle, front: Front, place: str
) -> None:
    token = log_in(laptop, front)
    laptop.environment["TENDLE_SERVER"] = front.url if place == "server" else "local"
    laptop.environment["DEPLOY_TOKEN"] = "planted in a variable"
    put(state_of(laptop), {"secrets.toml": 'STORED = "planted in the file"'})
    (state_of(laptop) / "secrets.toml").chmod(0o600)
    printed = [
        token,
        "planted in a variable",
        "planted in the file",
        "planted in the config",
        "sk-ant-" + "planted1" * 4,
        "postgres://app:planted@db/x",
        "-----BEGIN PRIVATE KEY-----\n" + "planted0" * 8 + "\n-----END PRIVATE KEY-----",
    ]
    policy = f"# the policy\n# ghp_{'planted2' * 4}\n"
    put(laptop.workspace, {"printed": "\n".join(printed), ".tendle.toml": policy})
    settings = ("--set", "agent.PLAIN=planted in the config", "--set", "agent.REF=secret:STORED")
    command = ("sh", "-c", "echo it broke; cat printed", "--api-key", "planted as a flag")
    laptop.do("run", "--name", SESSION, *settings, "--", *command)

    path = Path(laptop.report("doctor", "--report", SESSION)["path"])
    missing = failure(laptop, "doctor", "--report", "nobody")
    laptop.do("remove", SESSION)

    text = path.read_text()
    report = json.loads(text)
    assert "planted" not in text and token not in text
    assert path.stat().st_mode & 0o777 == 0o600
    assert report["session"]["record"]["instance"]["name"] == SESSION
    assert report["session"]["config"]["agent.REF"] == "secret:STORED"
    assert "it broke" in report["session"]["log"]
    assert "# the policy" in report["policy"]
    assert report["events"] and report["version"]
    assert missing == (3, "not_found")
    assert list(laptop.workspace.glob("tendle-report-*")) == [path]
