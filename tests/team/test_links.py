"""The links with which people choose passwords, and the guards on every page."""

from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

from harness.team import Team
from harness.tendle import Tendle
from harness.waiting import wait_until

NEW = "another made-up password"


def set_up(link: str, name: str) -> int:
    form = urlencode({"name": name, "password": NEW, "again": NEW}).encode()
    try:
        with urlopen(link, form) as response:
            return int(response.status)
    except HTTPError as refusal:
        return refusal.code


def invite(team: Team, name: str) -> str:
    return str(team.admin.tendle.report("account", "invite", name)["link"])


def test_only_the_newest_setup_link_works_and_makes_one_administrator(keyless: Tendle) -> None:
    older = keyless.report("serve", "--listen", "127.0.0.1:0")["setup_link"]
    link = keyless.do("serve").split()[-1]
    assert set_up(older, "ada") == 404
    assert [set_up(link, name) for name in ("Not a name", "local")] == [400, 400]
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(set_up, [link] * 3, ("a", "b", "c"))) == [200, 404, 404]
    assert len(keyless.report("account", "list")["accounts"]) == 1
    assert keyless.report("serve")["setup_link"] is None


def test_a_setup_link_ends_for_good_when_an_administrator_comes_otherwise(keyless: Tendle) -> None:
    link = keyless.report("serve", "--listen", "127.0.0.1:0")["setup_link"]
    assert set_up(keyless.report("account", "invite", "ada", "--admin")["link"], "") == 200
    keyless.do("account", "reset-password", "ada")
    assert set_up(link, "eve") == 404


def test_an_invitation_outlasts_looks_mistakes_and_restarts_but_not_its_use(team: Team) -> None:
    link = invite(team, "ada")
    assert 'value="ada"' in team.fetch("GET", link).text
    assert "12 to 256" in team.choose_password(link, "too short").text
    assert "differ" in team.submit(link, password=NEW, again="something else").text
    assert team.fetch("GET", link.replace("/invitation/", "/setup/")).status == 404
    team.server.do("daemon", "restart")
    # The link says whose account it is, and the form does not.
    assert team.choose_password(link, NEW, "admin").status == 200
    assert team.choose_password(link, "a third made-up password").status == 404
    who = team.api(team.sign_in("ada", NEW), "GET", "/v1/whoami")[1]
    assert (who["account"], who["is_admin"]) == ("ada", False)


def test_an_invitation_ends_when_it_expires_is_replaced_or_is_disabled(team: Team) -> None:
    brief = team.admin.api("POST", "/v1/invitations", {"name": "ada", "seconds": 1})[1]["link"]
    wait_until(lambda: team.fetch("GET", brief).status == 404, "the link expires")
    older, newer = invite(team, "ada"), invite(team, "ada")
    assert [team.fetch("GET", link).status for link in (older, newer)] == [404, 200]
    team.server.do("account", "disable", "ada")
    assert team.server.attempt("account", "invite", "ada").returncode == 4
    team.server.do("account", "enable", "ada")
    assert team.choose_password(newer, NEW).status == 404


def test_an_invitation_takes_over_no_account_and_only_administrators_make_one(team: Team) -> None:
    ada, bob = team.member("ada"), team.member("bob", "--admin")
    invite(team, "eve")
    for taken in (["ada"], ["local"], ["eve", "--admin"]):
        assert bob.tendle.attempt("account", "invite", *taken).returncode == 2
    for verb in ("invite", "reset-password"):
        assert ada.tendle.attempt("account", verb, "bob").returncode == 8


def test_a_reset_ends_the_password_and_all_that_came_from_it(team: Team) -> None:
    ada = team.member("ada")
    script = ada.tendle.report("token", "create", "script")["token"]
    approved = team.begin()
    team.approve(approved["user_code"], "ada", ada.password)

    link = team.admin.tendle.report("account", "reset-password", "ada")["link"]
    assert team.poll(approved["device_code"]).json()["error"] == "access_denied"
    team.server.kill_daemon()
    team.server.do("daemon", "start")
    waiting = team.begin()
    assert [team.api(token, "GET", "/v1/whoami")[0] for token in (ada.token, script)] == [401] * 2
    assert team.approve(waiting["user_code"], "ada", ada.password).status == 403
    assert [team.choose_password(link, NEW).status for _ in range(2)] == [200, 404]
    assert team.approve(waiting["user_code"], "ada", NEW).status == 200


def test_an_administrator_who_resets_their_own_password_gets_the_link(team: Team) -> None:
    link = team.admin.tendle.report("account", "reset-password", "admin")["link"]
    assert team.choose_password(link, NEW).status == 200


def test_the_list_marks_who_has_no_password_yet(team: Team) -> None:
    invite(team, "ada")
    team.member("bob")
    team.server.do("account", "reset-password", "bob")
    team.admin.api("POST", "/v1/invitations", {"name": "eve", "seconds": 0})
    accounts = team.server.report("account", "list")["accounts"]
    pending = {it["name"]: it["pending"] for it in accounts}
    assert pending == {"admin": None, "ada": "invited", "bob": "reset", "eve": "no_link"}
    assert "member (invited)" in team.server.do("account", "list")


def test_a_password_is_changed_with_the_old_one_and_its_tokens_end(team: Team) -> None:
    ada = team.member("ada")
    page = ada.tendle.report("account", "change-password")["link"]
    assert page == f"{team.url}/password"

    def change(old: str, new: str = NEW, again: str = NEW, name: str = "ada") -> int:
        return team.submit(page, name=name, old=old, password=new, again=again).status

    assert [change("not the password"), change(ada.password, name="admin")] == [403, 403]
    assert [change(ada.password, "short", "short"), change(ada.password, again="")] == [400, 400]
    assert ada.api("GET", "/v1/whoami")[0] == 200
    assert [change(ada.password), change(ada.password)] == [200, 403]
    team.server.do("daemon", "restart")
    assert (ada.api("GET", "/v1/whoami")[0], team.admin.api("GET", "/v1/whoami")[0]) == (401, 200)
    assert team.api(team.sign_in("ada", NEW), "GET", "/v1/whoami")[0] == 200
    assert 429 in (change("not the password") for _ in range(30))


def test_pages_run_no_script_and_are_neither_framed_nor_kept(team: Team) -> None:
    for target in ("/device", "/device?user_code=x", "/password", invite(team, "ada"), "/reset/x"):
        answer = team.fetch("GET", target)
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert answer.headers["Referrer-Policy"] == "no-referrer"
        assert answer.headers["Cache-Control"] == "no-store"
        assert "<script" not in answer.text and "Set-Cookie" not in answer.headers


def test_what_a_visitor_typed_comes_back_escaped(team: Team) -> None:
    answer = team.approve(team.begin()["user_code"], '"><b>bold', "not the password")
    assert 'value="&quot;&gt;&lt;b&gt;bold"' in answer.text


def test_foreign_hosts_foreign_forms_and_large_forms_are_refused(team: Team) -> None:
    link = invite(team, "ada")
    for headers, status in (
        ({"Host": "elsewhere.test"}, 421),
        ({"Host": "elsewhere.test@localhost"}, 421),
        ({"Origin": "https://elsewhere.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ):
        assert team.submit(link, headers, password=NEW, again=NEW).status == status, headers
        refusal = team.submit("/oauth/device_authorization", headers, client_id="tendle")
        assert (refusal.status, refusal.json()["error"]["code"]) == (status, "not_permitted")
    assert team.choose_password(link, "x" * 5000).status == 413
    assert team.submit(link, {"Origin": team.url}, password=NEW, again=NEW).status == 200
