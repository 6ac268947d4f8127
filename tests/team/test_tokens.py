"""Tokens: making, listing and revoking them, and what ends with one."""

import json
from contextlib import closing
from http.client import IncompleteRead

import pytest

from harness.team import Team


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def status_of(team: Team, token: str) -> int:
    return team.api(token, "GET", "/v1/whoami")[0]


def test_without_a_valid_token_the_answer_says_how_to_get_one(team: Team) -> None:
    for token, cause in (
        (None, "not signed in"),
        ("made-up", "revoked"),
        (team.admin.expired_token(), "expired"),
    ):
        for path in ("/v1/sessions", "/v1/no-such-route", "/metrics"):
            status, body = team.api(token, "GET", path)
            assert (status, body["error"]["code"]) == (401, "not_signed_in")
            assert cause in body["error"]["message"]
            assert body["error"]["hint"] == f"run `tendle login {team.url}`"


def test_a_named_token_works_until_it_is_revoked(team: Team) -> None:
    ada = team.member("ada")
    token = ada.tendle.do("token", "create", "nightly", "--days", "1").strip()
    assert team.api(token, "GET", "/v1/whoami")[1]["account"] == "ada"
    listed = ada.tendle.report("token", "list")["tokens"]
    assert [(it["name"], it["is_current"]) for it in listed] == [(None, True), ("nightly", False)]
    assert ada.tendle.attempt("token", "create", "nightly").returncode == 2
    for days in ("0", "3651"):
        assert "3650 days" in ada.tendle.attempt("token", "create", "x", "--days", days).stderr

    ada.tendle.do("token", "revoke", "nightly")
    assert ada.tendle.attempt("token", "revoke", "nightly").returncode == 3
    assert "revoked" in ada.tendle.do("token", "revoke", listed[0]["id"])
    team.server.kill_daemon()
    team.server.do("daemon", "start")
    assert [status_of(team, each) for each in (token, ada.token)] == [401, 401]


def test_a_named_token_cannot_make_another(team: Team) -> None:
    token = team.admin.tendle.report("token", "create", "script")["token"]
    assert team.api(token, "POST", "/v1/tokens", {"name": "heir"})[0] == 403


def test_only_an_administrator_sees_and_only_the_socket_makes_anothers_token(team: Team) -> None:
    ada, bob = team.member("ada"), team.member("bob")
    made = team.server.report("token", "create", "hook", "--account", "ada")
    assert team.server.attempt("token", "create", "hook").returncode == 2
    assert team.admin.tendle.attempt("token", "create", "x", "--account", "ada").returncode == 8
    assert bob.tendle.attempt("token", "revoke", made["id"]).returncode == 3
    for name in ("ada", "nobody"):
        assert bob.tendle.attempt("token", "list", "--account", name).returncode == 8
    assert len(team.server.report("token", "list")["tokens"]) == 4

    team.admin.tendle.do("token", "revoke", "hook", "--account", "ada")
    assert (status_of(team, made["token"]), status_of(team, ada.token)) == (401, 200)


def test_a_disabled_account_cannot_sign_in_and_its_tokens_never_come_back(team: Team) -> None:
    ada = team.member("ada")
    assert team.admin.tendle.attempt("account", "disable", "admin").returncode == 4
    team.admin.tendle.do("account", "disable", "ada")
    assert team.approve(team.begin()["user_code"], "ada", ada.password).status == 403
    team.admin.tendle.do("account", "enable", "ada")
    fresh = team.sign_in("ada", ada.password)
    team.admin.tendle.do("account", "enable", "ada")
    assert (status_of(team, ada.token), status_of(team, fresh)) == (401, 200)


@pytest.mark.parametrize("end", ["revoke", "disable", "expire"])
def test_a_stream_ends_with_its_token(team: Team, end: str) -> None:
    ada = team.member("ada")
    life = {"seconds": 3} if end == "expire" else {}
    token = ada.api("POST", "/v1/tokens", {"name": "script", **life})[1]["token"]
    with closing(team.connect()) as connection:
        connection.request("GET", "/v1/events?follow=true", None, bearer(token))
        stream = connection.getresponse()
        assert stream.status == 200
        if end == "revoke":
            ada.tendle.do("token", "revoke", "script")
        elif end == "disable":
            team.server.do("account", "disable", "ada")
        with pytest.raises(IncompleteRead):
            stream.read()


def test_an_upgraded_connection_and_a_wait_end_with_their_token(team: Team) -> None:
    ada = team.member("ada")
    ada.tendle.run("--detach", "--", "sleep", "600")
    command = json.dumps({"command": ["sh", "-c", "echo begun; exec sleep 600"]})
    upgrade = {"Connection": "upgrade", "Upgrade": "tendle", **bearer(ada.token)}
    with closing(team.connect()) as waiting, closing(team.connect()) as beside:
        waiting.request("GET", "/v1/sessions/job/wait", None, bearer(ada.token))
        beside.request("POST", "/v1/sessions/job/exec", command, upgrade)
        received = b""
        while b"begun" not in received:
            piece = beside.sock.recv(4096)
            assert piece, received
            received += piece
        assert received.startswith(b"HTTP/1.1 101")

        team.submit("/oauth/revoke", token=ada.token)
        assert beside.sock.recv(4096) == b""
        assert waiting.getresponse().status == 401


def test_a_proxys_connection_outlives_the_token_of_an_earlier_request(team: Team) -> None:
    ada = team.member("ada")
    with closing(team.connect()) as connection:
        for token, path in ((ada.token, "/v1/events"), (team.admin.token, "/v1/whoami")):
            connection.request("GET", path, None, bearer(token))
            connection.getresponse().read()
        team.submit("/oauth/revoke", token=ada.token)
        connection.request("GET", "/v1/whoami", None, bearer(team.admin.token))
        assert json.load(connection.getresponse())["account"] == "admin"


def test_no_password_token_or_link_is_on_the_servers_disk(team: Team) -> None:
    link = team.server.report("account", "invite", "ada")["link"]
    named = team.admin.tendle.report("token", "create", "script")["token"]
    team.fetch("GET", link)
    team.approve(team.begin()["user_code"], "typed-in-the-wrong-field", "not the password")
    team.server.do("daemon", "stop")

    files = [path for path in (team.server.scratch / "state").rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"$argon2id$" in stored
    for secret in (team.admin.token, named, link):
        assert secret[-64:].encode() not in stored and bytes.fromhex(secret[-64:]) not in stored
    for words in (team.admin.password, "typed-in-the-wrong-field", "not the password"):
        assert words.encode() not in stored
    assert [path for path in files if path.stat().st_mode & 0o077] == []
