"""Spend, memory, keys and a team's accounts."""

import json

from playwright.sync_api import expect

from console.tab import Tab, TabOpener
from harness.members import CALL, SLEEP
from harness.team import Team
from harness.tendle import Tendle, secret_of
from provider.server import Provider


def test_spend_is_charted_and_listed_and_unknown_is_not_zero(tab: Tab) -> None:
    tab.go("Spend")
    expect(tab.main).to_contain_text("Nothing spent yet")
    for name, model in (("known", "gpt-5.6"), ("odd", "made-up-model")):
        tab.tendle.do("run", "--name", name, *SLEEP)
        tab.tendle.inside(CALL.replace("gpt-5.6", model), name)
    models = tab.part("By model")
    expect(models.locator("svg .bar")).to_have_count(2)
    expect(models.locator("svg .bar.unknown")).to_have_count(1)
    expect(tab.part("By session").get_by_role("img")).to_contain_text("known")
    expect(tab.part("By day").locator("svg .bar.partial")).to_have_count(1)
    models.get_by_text("As a table").click()
    expect(models.get_by_role("row", name="made-up-model")).to_contain_text("unknown")
    dollars = tab.tendle.report("usage", "known")["usage"]["cumulative_dollars"] / 1e6
    shown = tab.figure("Today").inner_text()
    assert shown.endswith("+") and abs(float(shown.strip("$+")) - dollars) < 0.0001
    tab.press("Tokens")
    expect(models.locator("svg .bar.unknown")).to_have_count(0)

    tab.press("Set a limit…")
    tab.answer("Set limit", {"Dollars": "5"})
    tab.press("Raise…")
    tab.answer("Raise", {"Dollars to add": "1.25"})
    expect(tab.part("Pools")).to_contain_text("of $6.25 a day")
    tab.go("Fleet")
    expect(tab.page.get_by_role("group", name="Pool all")).to_contain_text("of $6.25 a day")
    tab.go("Spend")
    tab.press("Clear…")
    tab.answer("Clear")
    assert tab.tendle.report("budget", "list")["budgets"] == []


def test_memory_is_searched_by_scope_and_tier_with_its_edges(tab: Tab) -> None:
    tab.go("Memory")
    expect(tab.main).to_contain_text("Nothing is remembered yet")
    entries = [
        {"id": "rule", "tier": "ltm", "text": "Tests bind a random port."},
        {
            "id": "note",
            "tier": "stm",
            "text": "The upload timed out since its port was <b>busy</b>.",
        },
    ]
    lines = "".join(json.dumps(it) + "\n" for it in entries)
    tab.tendle.do("memory", "import", "--scope", "shop", "-", stdin=lines)
    tab.press("Refresh")
    expect(tab.figure("Long-term")).to_have_text("1")
    hits = tab.page.get_by_role("article")
    expect(hits).to_contain_text(["The upload", "Tests bind"])
    tab.tendle.do("memory", "link", "--scope", "shop", "note", "supports", "rule")
    tab.tendle.do("memory", "write", "--scope", "blog", "The preview is on port 4000.")
    tab.page.get_by_role("searchbox").fill("port")
    tab.press("Search")
    expect(tab.main).to_contain_text("2 entries, the best first")
    expect(tab.main).to_contain_text("Only the same words are found")
    tab.press("Long-term")
    expect(hits).to_have_count(1)
    tab.press("Edges")
    edges = tab.page.get_by_role("list", name="Edges")
    expect(edges).to_contain_text("supports this")
    expect(edges).to_contain_text("<b>busy</b>")
    tab.press("Accept")
    expect(tab.figure("Edges")).to_have_text("1")
    tab.press("Any")
    tab.press("Promote")
    expect(tab.figure("Long-term")).to_have_text("2")
    tab.page.get_by_label("Scope").select_option("blog")
    expect(hits).to_contain_text(["4000"])
    tab.press("Forget…")
    tab.answer("Forget")
    assert tab.tendle.report("memory", "stats", "--scope", "blog")["entries"] == 0
    expect(hits).to_have_count(0)


def test_a_key_is_added_used_and_removed(
    open_tab: TabOpener, sandbox: Tendle, provider: Provider
) -> None:
    tab, secret = open_tab(sandbox), secret_of("openai")
    tab.go("Keys")
    expect(tab.main).to_contain_text("No keys yet")
    tab.press("Add a key…")
    tab.dialog.get_by_label("Provider").select_option("openai")
    tab.answer("Add key", {"Secret": secret, "Address": f"{provider.url}/v1"})
    sandbox.do("run", "--name", "job", *SLEEP)
    sandbox.inside(CALL)
    assert [request.keys for request in provider.requests] == [(secret,)]
    expect(tab.page.get_by_role("row", name="openai")).to_contain_text("1 session")
    assert secret not in tab.page.content()
    sandbox.do("remove", "--force", "job")
    tab.press("Remove…")
    tab.answer("Remove")
    expect(tab.main).to_contain_text("No keys yet")
    expect(tab.page.get_by_role("alert")).to_have_count(0)


def test_an_administrator_grants_and_disables_and_a_member_sees_only_their_own(
    team: Team, open_tab: TabOpener
) -> None:
    team.admin.tendle.do("credit", "on", "--top-up-url", "https://pay.example.com/")
    team.admin.tendle.do("account", "limits", "--set=sessions=3")
    team.admin.tendle.do("run", "--name", "private", *SLEEP)
    ada, admin = open_tab(team.member("ada").tendle), open_tab(team.admin.tendle)
    expect(admin.row("private")).to_be_visible()
    expect(ada.main).to_contain_text("No sessions yet")
    ada.go("Keys")
    expect(ada.figure("Left for shared keys")).to_have_text("$0.00")
    expect(ada.page.get_by_role("link", name="Accounts")).to_have_count(0)

    admin.go("Accounts")
    row = admin.page.get_by_role("row", name="ada")
    admin.press("Grant…", row)
    admin.answer("Grant", {"Dollars": "7.5"})
    expect(row).to_contain_text("$7.50")
    expect(ada.figure("Left for shared keys")).to_have_text("$7.50")
    admin.press("Limits…", row)
    expect(admin.dialog).to_contain_text("sessions3")
    admin.press("Close")
    admin.press("Invite…")
    command = admin.dialog.locator("code").inner_text().replace("NAME", "bob").split()
    admin.press("Close")
    team.admin.tendle.do(*command[1:])
    admin.press("Refresh")
    expect(admin.page.get_by_role("row", name="bob")).to_be_visible()

    admin.press("Disable…", row)
    admin.answer("Disable")
    expect(ada.main).to_contain_text("You are signed out")
    admin.press("Enable", row)
    expect(row).not_to_contain_text("disabled")
