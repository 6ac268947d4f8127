"""Nobody approves what they have not seen."""

import json

from playwright.sync_api import expect

from console.tab import PHONE, Tab, TabOpener
from harness.members import SLEEP
from harness.waiting import PATIENCE_SECONDS


def test_a_phone_shows_the_diff_and_every_page_fits(tab: Tab, open_tab: TabOpener) -> None:
    (tab.tendle.workspace / "notes.txt").write_text("old\n")
    tab.agent("fix", "--budget-dollars", "2")
    tab.tendle.do(
        "tell", "fix", f"call ;; write notes.txt {'long' * 60} ;; run touch denied {'x ' * 450}"
    )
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
    deny = phone.page.get_by_role("button", name="Deny")
    expect(deny).to_be_in_viewport(ratio=1)
    deny.tap()
    expect(phone.log.locator(".by-outcome")).to_have_count(1)
    assert tab.tendle.inside("ls", "fix") == "notes.txt\n"
    phone.press("Details")
    expect(phone.part("Queue")).to_contain_text("succeeded")


def test_only_a_plain_edit_is_folded_and_a_cut_request_says_so(tab: Tab) -> None:
    def edit(path: str) -> dict[str, object]:
        diff = {"type": "diff", "path": path, "oldText": "-- a\n", "newText": "++ b\n"}
        return {"kind": "edit", "title": "Write", "content": [diff]}

    long_path = "/tmp/" + "deep/" * 120 + "end.txt"
    tab.ask("edit", edit("/tmp/a.txt"))
    tab.ask("long", edit(long_path))
    tab.ask("other", {"kind": "other", "title": "Harmless", "rawInput": {"wipe": "all"}})
    tab.ask("cut", {"kind": "execute", "title": "Run", "rawInput": {"command": "x" * 20_000}})
    expect(tab.request("other").get_by_role("group", name="Detail")).to_contain_text("wipe")
    expect(tab.request("long").locator(".diff .code").first).to_have_text(long_path)
    expect(tab.request("long").locator(".added")).to_be_visible()
    expect(tab.request("cut").locator(".actions")).to_contain_text("Too long to show in full")
    expect(tab.page.get_by_text("Too long to show in full")).to_have_count(1)

    # These two lines look like the head of another file.
    removed, added = (tab.request("edit").locator(it) for it in (".removed", ".added"))
    expect(added).to_have_text("+++ b")
    expect(added).to_be_hidden()
    tab.request("edit").get_by_text("Diff,").click()
    expect(removed).to_be_visible()
    expect(removed).to_have_text("--- a")
    tab.open("other")
    expect(tab.request("other").get_by_text("wipe")).to_be_visible()


def test_a_host_is_decided_for_good_and_a_gate_once(tab: Tab) -> None:
    tab.tendle.do("run", "--name", "job", *SLEEP)
    for host, verb in (("bad.test", "Block for good"), ("good.test", "Allow for good")):
        tab.tendle.inside(f"curl -s http://{host}/")
        tab.go("Approvals")
        expect(tab.request("job")).to_contain_text(f"host: {host}")
        expect(tab.request("job").get_by_role("button")).to_have_count(2)
        tab.press(verb)
        expect(tab.request("job")).to_have_count(0)
    tab.tendle.inside("curl -s http://bad.test/")
    assert tab.waiting() == []
    config = " ".join(tab.tendle.do("config", "get", "job").split())
    assert "deny host bad.test" in config and "network.allow good.test" in config

    socket = tab.tendle.scratch / "state/daemon.sock"
    gates = f"curl -sf --unix-socket {socket} http://localhost/v1/sessions/job/gates"
    gate = {"id": "one", "action": "merge", "title": "merge a branch", "detail": "3 commits"}
    tab.tendle.prepare(f"{gates} --json '{json.dumps(gate)}'")
    tab.go("Fleet")
    expect(tab.request("job").get_by_text("3 commits")).to_be_visible()
    expect(tab.request("job").get_by_role("button")).to_have_text(["Deny", "Approve"])
    tab.press("Approve")
    expect(tab.request("job")).to_have_count(0)
    assert json.loads(tab.tendle.prepare(gates))["gates"] == {"one": "approved"}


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
