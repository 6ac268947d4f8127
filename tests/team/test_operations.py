"""Health, metrics, the OpenAPI document, protocol versions, and a team's backup."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from harness.members import SLEEP, share_key
from harness.openapi import operations
from harness.team import Answer, Team
from harness.tendle import SESSION
from harness.waiting import wait_until
from provider.server import Provider
from team.front import Front, response

BODY = {"model": "gpt-5.6", "messages": [{"role": "user", "content": "Hello"}]}
CALL = f"curl --silent --fail $OPENAI_BASE_URL/chat/completions --json '{json.dumps(BODY)}'"


def as_client(team: Team, protocol: str, method: str, path: str) -> Answer:
    headers = {"Authorization": f"Bearer {team.admin.token}", "Tendle-Protocol": protocol}
    return team.fetch(method, path, None, headers)


def test_the_served_document_is_valid_and_is_the_printed_one(team: Team) -> None:
    document = team.api(None, "GET", "/openapi.json")[1]

    OpenAPIV31SpecValidator(document).validate()

    assert document == json.loads(team.laptop().do("openapi"))
    assert all(
        1 <= it.facts["x-since"] <= document["info"]["x-protocol"] for it in operations(document)
    )


def test_an_operation_too_new_for_the_client_is_refused_by_name(team: Team) -> None:
    refused = as_client(team, "1", "GET", "/v1/accounts")

    error = refused.json()["error"]
    assert (refused.status, error["code"]) == (426, "client_too_old")
    assert "GET /v1/accounts" in error["message"] and "`tendle update`" in error["hint"]
    assert refused.headers["Tendle-Protocol"] == "3"
    assert as_client(team, "1", "GET", "/v1/sessions").status == 200
    assert as_client(team, "3", "GET", "/v1/accounts").status == 200
    assert as_client(team, "new", "GET", "/v1/sessions").json()["error"]["code"] == "usage"


def test_a_server_too_old_for_an_operation_says_so_by_name(team: Team) -> None:
    for method, path in (("POST", "/v1/teleports"), ("PUT", "/v1/sessions")):
        error = as_client(team, "4", method, path).json()["error"]
        assert error["code"] == "daemon_mismatch" and "`tendle update`" in error["hint"]
        assert f"too old for {method} {path}" in error["message"]


def test_a_command_reports_either_mismatch_by_name_and_exits_9(team: Team) -> None:
    """A proxy answers the command with what the server has told an older and a newer client."""
    for protocol, path in (("1", "/v1/accounts"), ("4", "/v1/teleports")):
        refusal, front = as_client(team, protocol, "GET", path), Front(team.url)
        with closing(front):
            answer = response(f"{refusal.status} No", "application/json", refusal.text)
            front.answers["/accounts"] = [answer]
            team.admin.tendle.environment["TENDLE_SERVER"] = front.url
            result = team.admin.tendle.attempt("account", "list")
        assert result.returncode == 9 and f"GET {path}" in result.stderr, result.stderr
        assert "update" in result.stderr.splitlines()[-1]


def test_health_fails_while_the_store_cannot_write_and_names_no_cause(team: Team) -> None:
    def health() -> tuple[int, object]:
        return team.api(None, "GET", "/health")

    assert health() == (200, {"schema_version": 1, "healthy": True})
    database = Path(team.server.environment["TENDLE_HOME"]) / "tendle.db"
    with closing(sqlite3.connect(database)) as blocker:
        blocker.execute("begin immediate")
        assert team.server.attempt("budget", "set", "pool", "--tokens", "1").returncode == 1
        assert health() == (503, {"schema_version": 1, "healthy": False})
    wait_until(lambda: health()[0] == 200, "it recovers")


def test_metrics_count_by_account_and_no_caller_chooses_a_label(
    team: Team, provider: Provider
) -> None:
    share_key(team, provider)
    ada = team.member("ada")
    ada.tendle.run(*SLEEP)
    ada.tendle.inside(CALL)
    usage = ada.tendle.usage()
    gate = {"id": "go", "action": "merge", "title": "", "detail": ""}
    assert ada.api("POST", f"/v1/sessions/{SESSION}/gates", gate)[0] == 200
    for word in ("chosen-1", "chosen-2"):
        assert ada.api("GET", f"/v1/sessions/{word}")[0] == ada.api("GET", f"/{word}")[0] == 404

    text = team.admin.api("GET", "/metrics")[1]

    families = text_string_to_metric_families(text)  # type: ignore[no-untyped-call]
    found = [it for family in families for it in family.samples]

    def value(name: str, **labels: str) -> float:
        (sample,) = (it for it in found if (it.name, it.labels) == (f"tendle_{name}", labels))
        return float(sample.value)

    assert value("sessions", account="ada", state="running") == 1
    assert value("sessions", account="admin", state="running") == 0
    assert value("calls_total", account="ada") == usage["calls"] == 1
    assert value("tokens_total", account="ada", kind="input") == usage["cumulative_input_tokens"]
    dollars = usage["cumulative_dollars"] / 1e6
    assert value("spend_dollars_total", account="ada") == pytest.approx(dollars, abs=1e-6)
    assert (value("open_calls", account="ada"), value("waiting_approvals", account="ada")) == (0, 1)
    show = {"method": "GET", "route": "/v1/sessions/{session}"}
    assert value("http_requests_total", **show, status="404") == 2
    assert value("http_request_duration_seconds_count", **show) >= 2
    assert "chosen" not in text and SESSION not in text


def test_a_backup_from_a_laptop_brings_back_accounts_tokens_and_sessions(
    team: Team, provider: Provider
) -> None:
    share_key(team, provider)
    ada, server = team.member("ada").tendle, team.server
    ada.run(*SLEEP)
    ada.inside(CALL)
    spent = ada.usage()
    ada.inside("echo kept > note")
    ada.do("park", SESSION, "--files-only")
    archive = str(team.admin.tendle.scratch / "team.backup")
    assert ada.attempt("backup", archive).returncode == 8
    team.admin.tendle.do("backup", archive)
    server.do("daemon", "stop")

    server.environment["TENDLE_HOME"] += "-restored"
    server.do("backup", "restore", archive)
    server.do("daemon", "start")

    assert ada.usage() == spent
    ada.do("wake", SESSION)
    assert ada.inside("cat note") == "kept\n"
    ada.inside(CALL)
    assert ada.usage()["calls"] == 2
    assert team.sign_in("ada", "made-up password of ada")
