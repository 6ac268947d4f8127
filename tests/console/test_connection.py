"""Restarts, many tabs, and the ways in and out."""

from playwright.sync_api import Page, expect

from console.relay import relayed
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
    expect(tab.page.get_by_role("status")).to_contain_text("run tendle console again")
    tab.go("Memory")
    expect(tab.main).to_contain_text("This loads when the console reconnects")
    tab.page.evaluate("location.hash = '#/sessions/new'")
    expect(tab.main).to_contain_text("new cannot be shown")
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


def test_a_failure_goes_with_its_page(tab: Tab) -> None:
    tab.agent("fix")
    tab.open("fix")
    tab.page.route("**/pause", lambda it: it.abort())
    tab.press("Pause")
    expect(tab.page.get_by_role("alert")).to_contain_text("does not answer")
    tab.go("Fleet")
    assert tab.page.get_by_role("alert").count() == 0


def test_it_stops_trying_until_a_person_asks(tab: Tab) -> None:
    tab.agent("fix")
    tab.page.clock.install()
    other = tab.another("#/sessions/fix")
    expect(other.log).to_contain_text("started")
    tab.page.context.set_offline(True)
    tab.tendle.do("daemon", "restart")
    again = tab.page.get_by_role("button", name="Try again")
    tab.until(again.is_visible, "03:00")
    expect(other.page.get_by_role("status")).to_contain_text("has stopped trying")

    asked: list[str] = []
    tab.page.context.on("request", lambda it: asked.append(it.url))
    tab.page.context.set_offline(False)
    for each in (tab, other):
        each.page.evaluate("""() => {
            for (const name of ["focus", "online"]) dispatchEvent(new Event(name));
            document.dispatchEvent(new Event("visibilitychange"));
        }""")
    tab.page.clock.fast_forward("10:00")
    tab.tendle.do("tell", "fix", "say meanwhile ;; run true")
    expect(again).to_be_visible()
    assert asked == []
    again.click()
    expect(other.log.locator(".by-agent")).to_have_text(["meanwhile"])
    tab.page.close()
    other.press("Approve")
    expect(other.page).to_have_title("fix · tendle")


def test_beyond_loopback_a_silence_is_doubted(sandbox: Tendle, page: Page) -> None:
    console = Console(sandbox)
    with relayed(console.port) as relay:
        page.clock.install()
        page.goto(f"{relay.url}#code={console.code}")
        tab = Tab(page, sandbox, relay.url)
        # Plain http has no clipboard there, and no locks.
        expect(tab.main).to_contain_text("tendle run")
        expect(page.get_by_role("button", name="Copy")).to_have_count(0)
        tab.agent("fix")
        tab.open("fix")
        expect(tab.log).to_contain_text("started")

        relay.forget_streams()
        sandbox.do("tell", "fix", "say unheard ;; run true")
        said = tab.log.locator(".by-agent")
        tab.until(lambda: said.is_visible() and tab.request("fix").is_visible(), "00:10")

        relay.is_down = True
        notice = page.get_by_text("Disconnected")
        tab.until(notice.is_visible, "00:10")
        sandbox.do("interrupt", "fix")
        relay.is_down = False
        page.evaluate("dispatchEvent(new Event('online'))")
        tab.until(lambda: notice.is_hidden() and tab.request("fix").is_hidden(), "00:02")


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
