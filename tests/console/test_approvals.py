"""Nobody approves what they have not seen."""

from playwright.sync_api import expect

from console.tab import PHONE, Tab, TabOpener
from harness.waiting import PATIENCE_SECONDS


def test_a_phone_shows_the_diff_and_every_page_fits(tab: Tab, open_tab: TabOpener) -> None:
    (tab.tendle.workspace / "notes.txt").write_text("old\n")
    tab.agent("fix", "--budget-dollars", "2")
    tab.tendle.do("tell", "fix", f"call ;; write notes.txt {'long' * 60} ;; run touch denied")
    phone = open_tab(tab.tendle, **PHONE)
    for place in ("Spend", "Memory", "Autopilot", "Keys", "Accounts", "Fleet", "Approvals"):
        phone.go(place)
        expect(phone.main.locator(".card").first).to_be_visible()
        phone.expect_to_fit()
    expect(phone.request("fix").locator(".removed")).to_have_text("-old")
    approve = phone.page.get_by_role("button", name="Approve")
    expect(approve).to_be_in_viewport(ratio=1)
    box = approve.bounding_box()
    assert box and box["height"] >= 44
    approve.tap()
    expect(phone.request("fix")).to_contain_text("touch denied")
    phone.open("fix")
    phone.expect_to_fit()
    phone.page.get_by_role("button", name="Deny").tap()
    expect(phone.log.locator(".by-outcome")).to_have_count(1)
    assert tab.tendle.inside("ls", "fix") == "notes.txt\n"
    phone.press("Details")
    expect(phone.part("Queue")).to_contain_text("succeeded")


def test_a_request_that_moves_under_a_finger_is_not_approved(tab: Tab) -> None:
    for name in ("first", "second"):
        tab.agent(name)
        tab.tendle.do("tell", name, "run true")
        expect(tab.request(name)).to_be_visible()
    tab.go("Approvals")
    approve = tab.request("second").get_by_role("button", name="Approve")
    expect(approve).to_be_enabled()
    posted: list[str] = []
    tab.page.on("request", lambda it: posted.append(it.url) if it.method == "POST" else None)
    # In the page, so that the second tap comes at once however slow this machine is.
    landed_on = (
        tab.request("first")
        .get_by_role("button", name="Approve")
        .evaluate(
            """(button, patience) => new Promise((resolve, reject) => {
            setTimeout(reject, patience, "the first request stays");
            const { x, y, width, height } = button.getBoundingClientRect();
            new MutationObserver((_, observer) => {
                if (button.isConnected) return;
                observer.disconnect();
                const under = document.elementFromPoint(x + width / 2, y + height / 2);
                under.click();
                resolve(under.textContent);
            }).observe(document.body, { childList: true, subtree: true });
            button.click();
        })""",
            PATIENCE_SECONDS * 1000,
        )
    )
    assert landed_on == "Approve"
    expect(approve).to_be_enabled()
    assert (len(posted), tab.waiting()) == (1, ["second"])

    tab.press("Always…")
    tab.answer("Always allow")
    tab.tendle.do("tell", "second", "--wait", "run true")
    expect(tab.main).to_contain_text("Nothing to decide")


def test_the_keyboard_is_enough_and_updates_leave_it_alone(tab: Tab) -> None:
    keys = tab.page.keyboard
    for name in ("alpha", "beta"):
        tab.agent(name)
    expect(tab.row("beta")).to_be_visible()
    keys.type("/bet")
    expect(tab.row("alpha")).to_have_count(0)
    tab.tendle.do("tell", "alpha", "run true")
    expect(tab.request("alpha")).to_be_visible()
    keys.type("a")
    expect(tab.page.get_by_label("Filter")).to_have_value("beta")
    keys.press("Escape")
    keys.type("yjj")
    expect(tab.row("beta")).to_be_focused()
    keys.press("Enter")
    expect(tab.box).to_be_visible()

    keys.type("irun touch ")
    tab.tendle.do("tell", "beta", "--wait", "say meanwhile")
    expect(tab.log.locator(".by-agent")).to_have_text("meanwhile")
    keys.type("typed\n")
    expect(tab.request("beta")).to_contain_text("touch typed")
    keys.press("Escape")
    keys.type("?")
    expect(tab.dialog).to_contain_text("Go to Approvals")
    keys.press("Escape")
    expect(tab.dialog).to_have_count(0)

    keys.type("ga")
    expect(tab.title).to_have_text("Approvals")
    assert tab.waiting() == ["alpha", "beta"]
    for name, key in (("alpha", "n"), ("beta", "y")):
        expect(tab.request(name).get_by_role("button", name="Deny")).to_be_enabled()
        keys.type("j")
        expect(tab.request(name)).to_be_focused()
        keys.type(key)
        expect(tab.request(name)).to_have_count(0)
        if name == "alpha":
            assert tab.waiting() == ["beta"]
    tab.tendle.do("wait", "beta", "--idle")
    assert tab.tendle.inside("ls", "beta") == "typed\n"
    assert "denied" in tab.tendle.do("logs", "alpha")
