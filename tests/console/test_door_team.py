"""The console on a team's server."""

import json
from contextlib import closing

from harness.console import Console
from harness.team import Team
from harness.tendle import Tendle
from harness.terminal import Terminal


def test_a_members_link_is_at_the_teams_address_and_for_their_account(team: Team) -> None:
    ada = team.member("ada")
    for console in (Console(ada.tendle), Console(team.server, "--account", "ada")):
        assert console.url == f"{team.url}/console/"
        assert team.api(console.token(), "GET", "/v1/whoami")[1]["account"] == "ada"
    listed = ada.tendle.report("token", "list")["tokens"]
    assert [it["is_console"] for it in listed] == [False, True, True]
    assert team.fetch("GET", "/").headers["Location"] == "/console/"

    assert ada.tendle.attempt("console", "--account", "admin").returncode == 8
    assert ada.tendle.attempt("console", "--port", "7000").returncode == 2
    assert ada.tendle.report("console", "--off")["signed_out"] == 2
    assert [it["is_console"] for it in ada.tendle.report("token", "list")["tokens"]] == [False]


def test_the_machines_own_console_and_the_teams_share_no_link_or_token(team: Team) -> None:
    own, teams = Console(team.server), Console(team.admin.tendle)
    assert own.port != teams.port
    for one, other in ((own, teams), (teams, own)):
        assert other.api(None, "POST", "/console/sign-in", {"code": one.code})[0] == 401
        assert other.api(one.token(), "GET", "/v1/whoami")[0] == 401
    listed = team.server.report("token", "list")["tokens"]
    assert {it["account"] for it in listed if it["is_console"]} == {"admin", "local"}


def test_disabling_an_account_ends_its_tokens_and_links_for_good(team: Team) -> None:
    ada = team.member("ada")
    token, unused = Console(ada.tendle).token(), Console(ada.tendle)
    team.server.do("account", "disable", "ada")
    team.server.do("account", "enable", "ada")
    assert (team.api(token, "GET", "/v1/whoami")[0], unused.sign_in()[0]) == (401, 401)


def test_neither_a_console_nor_a_script_makes_what_would_outlive_it(team: Team) -> None:
    token = Console(team.admin.tendle).token()
    assert team.api(token, "GET", "/v1/accounts")[0] == 200
    for path, body in (
        ("/v1/console", {}),
        ("/v1/tokens", {"name": "longer"}),
        ("/v1/invitations", {"name": "eve", "is_admin": True}),
        ("/v1/accounts/admin/reset-password", {}),
    ):
        assert team.api(token, "POST", path, body)[0] == 403, path
    named = team.admin.tendle.report("token", "create", "script")["token"]
    assert team.api(named, "POST", "/v1/console", {})[0] == 403


def test_its_token_stays_a_consoles_after_a_restart(team: Team) -> None:
    token = Console(team.admin.tendle).token()
    team.server.do("daemon", "stop")
    team.server.do("daemon", "start")
    assert team.api(token, "GET", "/v1/whoami")[0] == 200
    assert team.api(token, "POST", "/v1/tokens", {"name": "longer"})[0] == 403


def test_looking_leaves_nothing_in_the_audit_log_and_acting_does(team: Team) -> None:
    team.server.do("memory", "model", "--off")
    console = Console(team.admin.tendle)
    before = team.server.report("audit")["entries"]
    token = console.token()
    for path in ("/console/", "/v1/sessions", "/v1/usage/chart", "/v1/autopilots"):
        assert team.api(token, "GET", path)[0] == 200
    assert team.api(token, "POST", "/v1/memory/recall", {"scope": "s", "cue": "a"})[0] == 200
    assert team.api(token, "POST", "/v1/accounts/admin/enable")[0] == 200
    team.api(token, "POST", "/console/sign-out")
    entries = team.server.report("audit")["entries"][len(before) :]
    assert [it["action"] for it in entries] == ["token_created", "request", "token_revoked"]
    assert console.code not in json.dumps(entries) and token not in json.dumps(entries)


def test_a_link_that_a_phone_can_reach_comes_with_a_qr_code(sandbox: Tendle) -> None:
    with closing(Team(sandbox, "--behind-proxy", "--url", "https://tendle.test")) as team:
        team.admin.tendle.environment["TENDLE_SERVER"] = f"http://{team.listen}"
        for tendle, is_public in ((team.admin.tendle, True), (sandbox, False)):
            with closing(Terminal(tendle, "console", size=(50, 120))) as terminal:
                assert terminal.finish() == 0
                assert ("https://tendle.test/console/#code=" in terminal.text()) == is_public
                # The top of a corner's square.
                assert ("█▀▀▀▀▀█" in terminal.text()) == is_public
