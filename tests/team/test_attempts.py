"""The limits on attempts, and the audit log."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from harness.team import Answer, Team

WRONG = "not the password"


def via(address: str) -> dict[str, str]:
    """As a proxy passes on a request in which the client has claimed an address of its own."""
    return {"X-Forwarded-For": f"198.51.100.1, {address}"}


def guess(team: Team, code: str, name: str, address: str, password: str = WRONG) -> int:
    return team.submit("/device", via(address), user_code=code, name=name, password=password).status


def entries(team: Team, *options: str) -> list[tuple[Any, ...]]:
    keys = ("account", "address", "action", "detail", "status")
    log = team.server.report("audit", *options)["entries"]
    return [tuple(entry[key] for key in keys) for entry in log]


@pytest.mark.parametrize("name", ["admin", "nobody"])
def test_a_name_has_forty_wrong_passwords_from_all_addresses_at_once(team: Team, name: str) -> None:
    team.server.do("serve", "--behind-proxy")
    code = team.begin()["user_code"]
    with ThreadPoolExecutor(45) as pool:
        statuses = pool.map(lambda last: guess(team, code, name, f"192.0.2.{last}"), range(45))
    assert sorted(statuses) == [403] * 40 + [429] * 5
    assert guess(team, code, name, "192.0.2.99", team.admin.password) == 429
    assert team.admin.api("GET", "/v1/whoami")[0] == 200


def test_one_address_cannot_keep_a_name_from_signing_in(team: Team) -> None:
    team.server.do("serve", "--behind-proxy")
    code = team.begin()["user_code"]
    assert [guess(team, code, "admin", "192.0.2.1") for _ in range(50)].count(403) == 10
    assert guess(team, code, "admin", "192.0.2.2", team.admin.password) == 200


def test_a_new_password_lifts_the_limit_on_its_name(team: Team) -> None:
    code = team.begin()["user_code"]
    assert [team.approve(code, "admin", WRONG).status for _ in range(11)][-1] == 429
    link = team.server.report("account", "reset-password", "admin")["link"]
    team.choose_password(link, team.admin.password)
    assert team.approve(code, "admin", team.admin.password).status == 200


def test_an_address_has_twenty_wrong_passwords_whatever_it_claims_to_be(team: Team) -> None:
    code = team.begin()["user_code"]
    statuses = [guess(team, code, f"name-{count}", f"192.0.2.{count}") for count in range(21)]
    assert statuses == [403] * 20 + [429]
    assert {address for _, address, *_ in entries(team, "--tail", "20")} == {"127.0.0.1"}


def test_each_kind_of_attempt_is_limited_by_the_address_that_the_proxy_saw(team: Team) -> None:
    team.server.do("serve", "--behind-proxy")
    made_up = {"Authorization": "Bearer made-up"}
    kinds: list[tuple[int, Callable[[dict[str, str]], Answer]]] = [
        (20, lambda headers: team.fetch("GET", "/invitation/made-up", None, headers)),
        (20, lambda headers: team.fetch("GET", "/device?user_code=AAAA", None, headers)),
        (30, lambda it: team.submit("/oauth/device_authorization", it, client_id="tendle")),
        (200, lambda headers: team.fetch("GET", "/v1/whoami", None, headers | made_up)),
    ]
    for allowed, attempt in kinds:
        answers = [attempt(via("192.0.2.1")) for _ in range(allowed + 30)]
        refused = [answer for answer in answers if answer.status == 429]
        assert all(answer.status != 429 for answer in answers[:allowed])
        assert 0 < int(refused[0].headers["Retry-After"]) <= 30
        assert attempt(via("192.0.2.2")).status != 429
    valid = {"Authorization": f"Bearer {team.admin.token}"}
    assert team.fetch("GET", "/v1/whoami", None, via("192.0.2.1") | valid).status == 200


def test_attempts_that_succeed_are_not_counted(team: Team) -> None:
    assert len({team.sign_in("admin", team.admin.password) for _ in range(35)}) == 35


def test_the_log_says_who_did_what_from_where_and_how_it_ended(team: Team) -> None:
    ada, here = team.member("ada"), "127.0.0.1"
    team.approve(team.begin()["user_code"], "ada", WRONG)
    ada.api("POST", "/v1/budgets/all?private=query", {"tokens": "private body"})
    ada.api("POST", "/v1/invitations", {"name": "eve"})
    ada.api("GET", "/v1/sessions")
    for keystrokes in ("input", "type", "resize"):
        ada.api("POST", f"/v1/sessions/job/{keystrokes}")
    [token] = ada.api("GET", "/v1/tokens")[1]["tokens"]
    team.submit("/oauth/revoke", token=ada.token)
    team.server.do("daemon", "restart")

    assert entries(team, "--account", "ada") == [
        ("ada", here, "password_set", "invitation", None),
        ("ada", here, "signed_in", f"a device at {here}", None),
        ("ada", here, "token_created", token["id"], None),
        ("ada", here, "sign_in_failed", "wrong password", None),
        ("ada", here, "request", "POST /v1/budgets/all", 400),
        ("ada", here, "request", "POST /v1/invitations", 403),
        ("ada", here, "token_revoked", token["id"], None),
    ]


def test_the_socket_is_logged_only_for_what_concerns_the_team(team: Team) -> None:
    team.server.do("account", "invite", "ada", "--admin")
    team.server.do("budget", "set", "all", "--tokens", "5")
    team.server.do("account", "disable", "ada")
    assert entries(team, "--tail", "3") == [
        ("local", None, "invited", "ada, as an administrator", None),
        ("local", None, "request", "POST /v1/invitations", 200),
        ("local", None, "request", "POST /v1/accounts/ada/disable", 200),
    ]


def test_only_an_administrator_reads_the_log(team: Team) -> None:
    assert team.member("ada").tendle.attempt("audit").returncode == 8
    assert "signed_in" in team.admin.tendle.do("audit")
