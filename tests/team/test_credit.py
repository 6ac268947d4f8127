"""Shared keys, and the credit that calls on them draw on."""

import csv
import shutil
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from harness.commands import PROGRAMS
from harness.members import CALL, SLEEP, limit, refusal, share_key
from harness.team import Team
from harness.tendle import SESSION, STOPPED_BY_BUDGET, Tendle, secret_of
from harness.waiting import outlast
from provider.server import Provider
from provider.turn import TEXT

TOP_UP = "https://pay.example.com/tendle"


@pytest.fixture
def admin(team: Team, provider: Provider) -> Tendle:
    share_key(team, provider)
    return team.admin.tendle


@pytest.fixture
def ada(team: Team) -> Tendle:
    return team.member("ada").tendle


def grant(admin: Tendle, dollars: str, *options: str) -> Any:
    return admin.report("credit", "grant", "ada", "--dollars", dollars, *options)


def test_a_shared_key_is_used_and_never_seen(
    admin: Tendle, ada: Tendle, provider: Provider
) -> None:
    ada.do("run", "--name", SESSION, *SLEEP)
    assert TEXT in ada.inside(CALL.replace('"max', '"fallbacks": "default", "max'))
    assert provider.last_body["fallbacks"] is None
    assert [request.keys for request in provider.requests] == [(secret_of("openai"),)]
    seen = ada.inside("env") + ada.do("--json", "key", "list") + ada.do("--json", "show", SESSION)
    assert secret_of("openai") not in seen
    assert refusal(ada, "key", "remove", "team") == "not_found"
    assert refusal(ada, "config", "set", SESSION, "cost.rate.input", "0") == "not_permitted"
    assert "only model calls" in ada.inside("curl --silent $OPENAI_BASE_URL/files")
    advised = CALL.replace('"max', '"tools": [{"name": "advisor", "model": "gpt-5.6-pro"}], "max')
    assert "a tool cannot call" in ada.inside(advised)
    assert "fallback" in ada.inside(CALL.replace('"max', '"models": ["gpt-5.6-pro"], "max'))

    admin.do("key", "share", "team", "--off")
    assert "ask an administrator" in ada.inside(CALL)
    assert (len(provider.requests), ada.report("key", "list")["keys"]) == (1, [])


def test_hanging_up_on_a_shared_key_saves_nothing(
    admin: Tendle, ada: Tendle, provider: Provider
) -> None:
    ada.do("run", "--name", SESSION, *SLEEP)
    provider.is_answering.clear()
    tools = '"stream": true, "tools": [{"type": "function", "function": {"name": "bash"}}], "max'
    ada.inside(CALL.replace('"max', tools) + " --max-time 0.5 || true")
    outlast(1)
    assert ada.report("usage", SESSION)["usage"]["open_calls"] == 1
    provider.is_answering.set()
    assert (ada.usage()["calls"], ada.usage()["estimated_calls"]) == (1, 0)


def test_spend_is_shown_by_account(team: Team, admin: Tendle, ada: Tendle) -> None:
    team.member("bob")
    ada.do("run", "--name", SESSION, *SLEEP)
    ada.inside(CALL + ";" + CALL.replace("gpt-5.6", "=1+1"))
    dollars = ada.usage()["cumulative_dollars"]
    (row,) = admin.report("account", "spend", "--by", "session")["rows"]
    assert (row["group"], row["shared_dollars"]) == (SESSION, dollars)
    ada.do("remove", "--force", SESSION)

    rows = {row["account"]: row for row in admin.report("account", "spend")["rows"]}
    assert (rows["ada"]["dollars"], rows["ada"]["shared_dollars"]) == (dollars, dollars)
    assert (rows["ada"]["calls"], rows["bob"]["calls"]) == (2, 0)
    table = csv.DictReader(admin.do("account", "spend", "--by", "model", "--csv").splitlines())
    by_model = {row["group"]: row["dollars"] for row in table if row["account"] == "ada"}
    assert round(float(by_model.pop("gpt-5.6")) * 1e6) == dollars
    assert by_model == {"'=1+1": ""}
    assert refusal(ada, "account", "spend") == "not_permitted"


def test_a_grant_counts_once_and_its_rest_is_refunded(
    team: Team, admin: Tendle, ada: Tendle
) -> None:
    assert refusal(ada, "credit", "show") == "unsupported"
    admin.do("credit", "on", "--top-up-url", TOP_UP)
    with ThreadPoolExecutor(4) as webhook:
        list(webhook.map(lambda _: grant(admin, "5", "--id", "payment-1"), range(4)))
    assert grant(admin, "0.000010", "--free")["balance"] == 5_000_010

    ada.do("run", "--name", SESSION, *SLEEP)
    ada.inside(CALL)
    spent = ada.usage()["cumulative_dollars"]
    shown = ada.report("credit", "show")
    paid, free = shown["grants"]
    # Spend is rounded up and a balance down.
    assert (free["left"], paid["left"], shown["top_up_url"]) == (0, 5_000_010 - spent, TOP_UP)
    assert free["expires_at"] > paid["refundable_until"] > paid["at"]
    assert refusal(team.member("bob").tendle, "credit", "show", "ada") == "not_found"

    for _ in range(2):
        after = admin.report("credit", "refund", "ada", "payment-1")
        assert (after["balance"], after["grants"][0]["refunded"]) == (0, paid["left"])
    ada.do("wait", SESSION, "--state", "parked")


def test_a_webhooks_token_can_only_deal_with_credit(team: Team, admin: Tendle, ada: Tendle) -> None:
    admin.do("credit", "on")
    token = admin.report("token", "create", "payments", "--only-credit")["token"]
    team.server.kill_daemon()
    team.server.do("serve")
    payment = {"account": "ada", "id": "payment-1", "kind": "paid", "dollars": 7}
    assert team.api(token, "POST", "/v1/credit/grants", payment)[1]["balance"] == 7
    for method, path in (("GET", "sessions"), ("POST", "sessions"), ("POST", "credit/setting")):
        assert team.api(token, method, f"/v1/{path}", {})[0] == 403, path
    assert ada.report("credit", "show")["balance"] == 7


def test_a_member_without_credit_is_told_so(admin: Tendle, ada: Tendle) -> None:
    admin.do("credit", "on")
    started = ada.report("run", "--name", SESSION, *SLEEP)
    assert "no credit" in " ".join(started["notices"])
    assert "--key team" in ada.inside(CALL)
    assert "tendle credit show" in ada.do("status")
    assert "none is stored" not in ada.do("doctor")


def test_at_zero_a_busy_writer_is_parked_whole_and_credit_wakes_nothing(
    admin: Tendle, ada: Tendle, provider: Provider
) -> None:
    admin.do("credit", "on", "--top-up-url", TOP_UP)
    grant(admin, "0.2")
    shutil.copy(PROGRAMS / "once.py", ada.workspace)
    script = """
        (n=0; until [ -e end ]; do n=$((n + 1)); echo $n; done >file) &
        python3 once.py 12 40000; touch end; wait
        seq $(wc -l <file) | cmp - file && echo whole
    """
    # Neither action may end it, or let it go on.
    action = "budget.breach_action=stop"
    parked = ada.run("--set", action, "--", "sh", "-ec", script, exits=STOPPED_BY_BUDGET)
    calls = len(provider.requests)
    assert (ada.state(), 0 < calls < 12) == ("parked", True)
    assert "tendle credit show" in parked.stderr
    assert ada.report("credit", "show")["owed"] == 0
    assert ada.attempt("wake", SESSION).returncode == STOPPED_BY_BUDGET
    assert ada.attempt("budget", "raise", "credit", "--dollars", "9").returncode != 0

    grant(admin, "5")
    assert (ada.state(), len(provider.requests)) == ("parked", calls)
    ada.wake()
    ada.finish()
    log = ada.do("logs", SESSION)
    assert (log.count(TEXT), len(provider.requests), "whole" in log) == (12, 12, True)


def test_a_members_own_key_needs_no_credit(
    team: Team, admin: Tendle, ada: Tendle, provider: Provider
) -> None:
    admin.do("credit", "on")
    limit(team, f"upstreams={provider.url}")
    refused = ada.attempt("run", "--key", "team", "--", "true")
    assert (refused.returncode, "credit" in refused.stderr) == (STOPPED_BY_BUDGET, True)

    ada.add_keys(provider.url)
    ada.do("run", "--name", SESSION, *SLEEP)
    assert TEXT in ada.inside(CALL)
    assert refusal(ada, "key", "bind", SESSION, "team") == "usage"
    assert [ada.report("credit", "show")[key] for key in ("balance", "owed")] == [0, 0]
