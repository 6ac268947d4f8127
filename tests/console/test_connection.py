"""Restarts, many tabs, and the ways in and out."""

from playwright.sync_api import expect

from console.tab import Tab, TabOpener
from harness.console import Console
from harness.tendle import Tendle


def test_it_sits_out_a_crash_and_a_restart_with_what_was_typed(tab: Tab) -> None:
    tab.agent("fix")
    tab.open("fix")
    tab.tell("say before")
    expect(tab.log.locator(".by-outcome")).to_have_count(1)
    tab.box.fill("say typed")
    tab.tendle.kill_daemon()
    tab.tendle.do("tell", "fix", "--wait", "say between")
    expect(tab.log.locator(".by-agent")).to_have_text(["before", "between"])
    tab.tendle.do("daemon", "restart")
    tab.tendle.do("tell", "fix", "run true")
    expect(tab.request("fix")).to_be_visible()
    tab.press("Approve")
    tab.box.press("Enter")
    expect(tab.log.locator(".by-agent")).to_have_text(["before", "between", "typed"])
    expect(tab.page.get_by_text("Disconnected")).to_have_count(0)


def test_it_says_that_the_daemon_is_gone_and_how_to_get_back_in(
    open_tab: TabOpener, keyless: Tendle
) -> None:
    port = f"--port={Console(keyless).port}"
    tab = open_tab(keyless)
    keyless.do("daemon", "stop")
    expect(tab.page.get_by_role("status")).to_contain_text("Disconnected")
    expect(tab.page).to_have_title("(offline) Fleet · tendle")
    link = Console(keyless, port).link
    expect(tab.main).to_contain_text("You are signed out")
    expect(tab.main).to_contain_text("tendle console")

    tab.page.goto(link)
    expect(tab.title).to_have_text("Fleet")
    assert "code" not in tab.page.url
    other = tab.another()
    expect(other.title).to_have_text("Fleet")
    token = tab.page.evaluate("localStorage.getItem('tendle.token')")
    tab.page.get_by_role("button", name="Sign out").click()
    tab.answer("Sign out")
    expect(other.main).to_contain_text("You are signed out")
    assert Console(keyless).api(token, "GET", "/v1/whoami")[0] == 401
    expect(tab.main).to_contain_text("You are signed out")
    tab.page.goto(link)
    expect(tab.main).to_contain_text("This link does not work")


def test_more_tabs_than_a_browser_has_connections_all_work(tab: Tab) -> None:
    tab.agent("fix")
    tabs = []
    for _ in range(7):
        tabs.append(tab.another("#/sessions/fix"))
        expect(tabs[-1].log).to_contain_text("started")
    tabs[-1].tell("say hello ;; run true")
    for each in tabs:
        expect(each.page).to_have_title("(1) fix · tendle")
    tabs.pop().page.close()
    tabs[3].press("Approve")
    expect(tab.page).to_have_title("Fleet · tendle")
    tabs[3].press("Not live: follow here")
    expect(tabs[3].log).to_contain_text("hello")


def test_a_hidden_tab_counts_needs_and_catches_up_when_it_is_shown(tab: Tab) -> None:
    def hide(is_hidden: bool) -> None:
        """A headless browser has no tab in the background."""
        tab.page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            is_hidden,
        )

    tab.agent("fix")
    tab.open("fix")
    expect(tab.log).to_contain_text("started")
    hide(True)
    tab.tendle.do("tell", "fix", "say unseen ;; run true")
    expect(tab.page).to_have_title("(1) fix · tendle")
    expect(tab.log).not_to_contain_text("unseen")
    hide(False)
    expect(tab.log.locator(".by-agent")).to_have_text(["unseen"])
    expect(tab.part("Queue")).to_contain_text("running")


def test_it_works_without_what_plain_http_lacks(tab: Tab) -> None:
    tab.page.add_init_script(
        "delete Navigator.prototype.locks; delete Navigator.prototype.clipboard"
    )
    tab.page.reload()
    expect(tab.main).to_contain_text("tendle run")
    expect(tab.page.get_by_role("button", name="Copy")).to_have_count(0)
    tab.agent("fix")
    tab.open("fix")
    tab.tell("say hello")
    expect(tab.log.locator(".by-agent")).to_have_text(["hello"])


def test_the_theme_follows_the_system_until_it_is_chosen(
    open_tab: TabOpener, keyless: Tendle
) -> None:
    tab = open_tab(keyless, color_scheme="dark")

    def is_dark() -> bool:
        colour = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert is_dark()
    tab.press("Theme: system")
    tab.page.reload()
    expect(tab.page.get_by_role("button", name="Theme: light")).to_be_visible()
    assert not is_dark()
