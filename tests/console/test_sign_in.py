"""Whose account a tab is in, and whose page it shows."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from console.tab import TabOpener
from harness.console import Console
from harness.members import SLEEP
from harness.serving import running
from harness.team import Team
from harness.tendle import Tendle


def test_a_stranger_on_the_port_cannot_put_their_page_in_a_tab(
    open_tab: TabOpener, keyless: Tendle
) -> None:
    asked: list[str] = []

    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked.append(self.path)
            self.send_error(401)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    port = Console(keyless).port
    keyless.do("register", "private", "--kind", "mock")
    tab = open_tab(keyless)
    tabs = [tab, tab.another()]
    expect(tabs[1].row("private")).to_be_visible()
    keyless.do("daemon", "stop")
    with running(ThreadingHTTPServer(("127.0.0.1", port), Stranger)):
        for each in tabs:
            expect(each.main).to_contain_text("You are signed out")
            assert "private" not in each.page.content()
    assert asked and "/console/" not in asked


def test_a_link_for_another_account_asks_first(team: Team, open_tab: TabOpener) -> None:
    ada, eve = team.member("ada").tendle, team.member("eve").tendle
    eve.do("run", "--name", "of-eve", *SLEEP)
    tab = open_tab(ada)
    other = tab.another()

    def is_in(account: str) -> None:
        for each in (tab, other):
            expect(each.page.get_by_role("button", name=f"Sign out {account}")).to_be_visible()

    tab.page.goto(Console(eve).link)
    expect(tab.main).to_contain_text("Sign in as eve?")
    expect(tab.main).to_contain_text("You are signed in as ada")
    tab.press("Cancel")
    is_in("ada")
    assert not any(it["is_console"] for it in eve.report("token", "list")["tokens"])

    with tab.page.expect_response("**/console/sign-in"):
        tab.page.goto(Console(ada).link)
    is_in("ada")
    tab.go("Keys")
    tab.press("Add a key…")
    expect(tab.dialog).to_contain_text("Add a key to the account ada")

    other.page.goto(Console(eve).link)
    other.press("Sign in as eve")
    is_in("eve")
    expect(tab.dialog).to_have_count(0)
    tab.go("Fleet")
    expect(tab.row("of-eve")).to_be_visible()

    team.server.do("account", "disable", "eve")
    expect(tab.main).to_contain_text("You are signed out")
    tab.page.goto(Console(ada).link)
    expect(tab.main).to_contain_text("Sign in as ada?")
    # The page takes this name for the machine's own user, and asks nothing.
    assert team.server.attempt("account", "invite", "local").returncode != 0
