"""The device flow: by the RFCs, with a standard client library, and in a real browser."""

import json
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from oauthlib.oauth2 import DeviceClient, OAuth2Error
from playwright.sync_api import Page, expect

from harness.certificates import certify
from harness.team import DEVICE_GRANT, Answer, Team, password_of
from harness.tendle import Tendle
from harness.waiting import PATIENCE_SECONDS

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def choose_password(page: Page, link: str, name: str) -> None:
    page.goto(link)
    if "/setup/" in link:
        page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password_of(name))
    page.get_by_label("The same again").fill(password_of(name))
    page.get_by_role("button").click()
    expect(page.get_by_role("heading")).to_have_text("Your account is ready")


def log_in(page: Page, laptop: Tendle, url: str, name: str) -> None:
    with subprocess.Popen(
        [laptop.binary, "--json", "login", url],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **laptop.setting(),
    ) as login:
        try:
            assert login.stderr
            device = json.loads(login.stderr.readline())
            page.goto(device["verification_uri"])
            page.get_by_label("Code").fill(device["user_code"].lower().replace("-", " "))
            page.get_by_role("button").click()
            expect(page.locator(".code")).to_have_text(device["user_code"])
            page.get_by_label("Name").fill(name)
            page.get_by_label("Password").fill("not the password")
            page.get_by_role("button", name="Approve").click()
            expect(page.get_by_role("alert")).to_contain_text("is wrong")
            page.get_by_label("Password").fill(password_of(name))
            page.get_by_label("Password").press("Enter")
            expect(page.get_by_role("heading")).to_have_text("You are signed in")
            assert json.loads(login.communicate(timeout=PATIENCE_SECONDS)[0])["account"] == name
        finally:
            login.kill()


def error_of(answer: Answer) -> tuple[int, str]:
    return answer.status, answer.json()["error"]


def test_two_accounts_log_in_through_a_browser_and_see_nothing_of_each_other(
    team: Team, page: Page
) -> None:
    laptops, ids = {}, {}
    for name in ("ada", "bob"):
        choose_password(page, team.admin.tendle.do("account", "invite", name).strip(), name)
        laptop = laptops[name] = team.laptop()
        log_in(page, laptop, team.url, name)
        for session in ("job", f"only-{name}"):
            laptop.do("run", "--name", session, "--", "echo", f"words of {name}")
        ids[name] = laptop.report("show", "job")["instance"]["id"]

    for name, other in (("ada", "bob"), ("bob", "ada")):
        laptop = laptops[name]
        listed = laptop.report("list")["instances"]
        assert sorted(each["name"] for each in listed) == ["job", f"only-{name}"]
        assert f"words of {name}" in laptop.do("logs", "job")
        assert other not in laptop.do("--json", "events").replace(ids[name], "")
        for verb in ("show", "logs", "stop", "remove"):
            assert laptop.attempt(verb, f"only-{other}").returncode == 3
    assert ids["ada"] != ids["bob"]


def test_the_first_administrator_is_made_in_a_browser(keyless: Tendle, page: Page) -> None:
    choose_password(page, keyless.report("serve", "--listen", "[::1]:0")["setup_link"], "root")
    [account] = keyless.report("account", "list")["accounts"]
    assert (account["name"], account["is_admin"]) == ("root", True)


def test_a_browser_can_deny_but_another_sites_form_cannot(team: Team, page: Page) -> None:
    device = team.begin()
    page.set_content(
        f'<form method="post" action="{team.url}/device"><input name="deny" value="yes">'
        f'<input name="user_code" value="{device["user_code"]}"><button>Go</button></form>'
    )
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("another site")
    assert error_of(team.poll(device["device_code"])) == (400, "authorization_pending")

    page.goto(device["verification_uri_complete"])
    page.get_by_role("button", name="Deny").click()
    expect(page.get_by_role("heading")).to_have_text("Denied")
    assert error_of(team.poll(device["device_code"])) == (400, "access_denied")
    assert team.approve(device["user_code"], "admin", team.admin.password).status == 404


def test_a_standard_client_library_signs_in_and_revokes(keyless: Tendle, tmp_path: Path) -> None:
    authority, options = certify(tmp_path)
    with closing(Team(keyless, *options, authority=authority)) as team:
        metadata = team.fetch("GET", "/.well-known/oauth-authorization-server").json()
        assert metadata["issuer"] == team.url
        client = DeviceClient("tendle")
        assert metadata["grant_types_supported"] == [client.grant_type]
        device = team.submit(metadata["device_authorization_endpoint"], client_id="tendle").json()

        def poll() -> None:
            body = client.prepare_request_body(device["device_code"], include_client_id=True)
            answer = team.fetch("POST", metadata["token_endpoint"], body, FORM)
            assert answer.headers["Cache-Control"] == "no-store"
            client.parse_request_body_response(answer.text)

        def ask_who() -> Answer:
            url, headers, _ = client.add_token(f"{team.url}/v1/whoami")
            return team.fetch("GET", url, None, headers)

        with pytest.raises(OAuth2Error, match="authorization_pending"):
            poll()
        team.approve(device["user_code"], "admin", team.admin.password)
        poll()
        assert ask_who().json()["account"] == "admin"

        url, headers, body = client.prepare_token_revocation_request(
            metadata["revocation_endpoint"], client.token["access_token"], client_id="tendle"
        )
        # Revoking what is revoked is no error.
        assert [team.fetch("POST", url, body, headers).status for _ in range(2)] == [200, 200]
        assert 'error="invalid_token"' in ask_who().headers["WWW-Authenticate"]


def test_a_hasty_device_is_slowed_and_a_code_gives_one_token(team: Team) -> None:
    device = team.begin()
    polls = [error_of(team.poll(device["device_code"]))[1] for _ in range(3)]
    assert (polls[0], polls[2]) == ("authorization_pending", "slow_down")
    team.approve(device["user_code"], " Admin ", team.admin.password)
    assert team.poll(device["device_code"]).json()["token_type"] == "Bearer"
    assert error_of(team.poll(device["device_code"])) == (400, "invalid_grant")


def test_a_malformed_request_gets_the_error_that_the_rfc_names(team: Team) -> None:
    grant = f"grant_type={DEVICE_GRANT}"
    for path, body, error in (
        ("device_authorization", "", "invalid_request"),
        ("device_authorization", "client_id=other", "invalid_client"),
        ("device_authorization", "client_id=tendle&client_id=tendle", "invalid_request"),
        ("device_authorization", "client_id=tendle&scope=read", "invalid_scope"),
        ("device_authorization", "client_id=tendle&x=" + "x" * 9000, "invalid_request"),
        ("token", "client_id=tendle&grant_type=password", "unsupported_grant_type"),
        ("token", f"client_id=tendle&{grant}&device_code=", "invalid_request"),
        ("token", f"client_id=other&{grant}&device_code=x", "invalid_client"),
        ("token", f"client_id=tendle&{grant}&device_code=x", "invalid_grant"),
        ("revoke", "client_id=tendle", "invalid_request"),
    ):
        assert error_of(team.fetch("POST", f"/oauth/{path}", body, FORM)) == (400, error), body
    lenient = team.submit("/oauth/device_authorization", client_id="tendle", scope="", other="x")
    assert lenient.status == 200


def test_an_unknown_name_is_refused_as_a_wrong_password_is_and_as_slowly(team: Team) -> None:
    code = team.begin()["user_code"]
    pages, seconds = set(), dict[str, list[float]](admin=[], nobody=[])
    for name in [*seconds] * 7:
        began = time.monotonic()
        answer = team.approve(code, name, "not the password")
        seconds[name].append(time.monotonic() - began)
        pages.add((answer.status, answer.text.replace(f'"{name}"', "")))
    assert [status for status, _ in pages] == [403]
    # Without the hash, an unknown name would take a twentieth of the time.
    known, unknown = (statistics.median(each) for each in seconds.values())
    assert 1 / 3 < unknown / known < 3, seconds
