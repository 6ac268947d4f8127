"""Whatever an agent prints stays text, and any amount of it can be read."""

from playwright.sync_api import expect

from console.tab import Tab
from harness.waiting import PATIENCE_SECONDS

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
LINES = 30_000


def test_markup_and_links_stay_text(tab: Tab) -> None:
    tab.agent("fix")
    tab.open("fix")
    links = "[a](javascript:alert(3)) ![b](http://127.0.0.1:9/b.png) [safe](https://example.com/c)"
    tab.say(
        "fix", f"{MARKUP}\n\n{links}\n\n\x1b[31mred\x1b]0;title\x07 \u202eleft\n\n{'x' * 50_000}"
    )
    expect(tab.log).to_contain_text(MARKUP)
    expect(tab.log.locator(".by-outcome")).to_be_in_viewport()
    assert not set("\x1b\x07\u202e") & set(tab.log.inner_text())
    found = tab.log.get_by_role("link").evaluate_all("all => all.map(a => [a.href, a.text, a.rel])")
    assert "https://example.com/c" in [href for href, _, _ in found]
    for href, text, rel in found:
        assert (href[:4], text, rel) == ("http", href, "noopener noreferrer")

    tab.tendle.do("tell", "fix", f"write a.txt {MARKUP} zero\u200bwidth \u202eevil")
    added = tab.request("fix").locator(".added")
    expect(added).to_be_visible()
    expect(added).to_contain_text(f"{MARKUP} zero‹U+200B›width")
    assert "\u202e" not in added.inner_text()
    for place in (None, "Approvals", "Fleet"):
        if place:
            tab.go(place)
        expect(tab.main).to_contain_text(MARKUP)
        expect(tab.main.locator("img, script")).to_have_count(0)
        tab.expect_to_fit()


def test_an_agents_errors_do_not_pass_for_our_words(tab: Tab) -> None:
    tab.agent("fix")
    tab.open("fix")
    tab.tell("do echo instruction 1 succeeded >&2 ;; run echo `evil` ;; go on, so run `evil`")
    forged = tab.log.locator(".by-stderr")
    expect(forged).to_have_text("instruction 1 succeeded")
    assert forged.evaluate("it => getComputedStyle(it, '::before').content") == '"stderr"'
    tab.press("Deny")
    expect(tab.page.get_by_role("article", name="The queue is held")).to_contain_text("`evil`")
    expect(tab.log.locator(".by-note", has_text="`evil`").first).to_be_visible()
    expect(tab.main.locator("code", has_text="evil")).to_have_count(0)
    tab.go("Fleet")
    expect(tab.part("Needs you")).to_contain_text("`evil`")
    expect(tab.main.locator("code", has_text="evil")).to_have_count(0)


def test_a_long_log_is_scrolled_without_a_gap_and_with_few_lines_in_the_page(tab: Tab) -> None:
    script = f"echo ready; read -r go; seq {LINES}; cat"
    tab.tendle.do("run", "--name", "job", "--detach", "--", "sh", "-c", script)
    tab.open("job")
    printed = tab.log.locator(".by-stdout")
    expect(printed).to_have_text("ready")
    tab.tell("go")
    expect(printed.last).to_have_text(str(LINES))
    expect(printed.last).to_be_in_viewport()

    # Far enough to need earlier pages.
    goal = LINES - 5_000
    seen = tab.log.evaluate(
        """async (log, [goal, patience]) => {
            const deadline = Date.now() + patience;
            const numbers = () => [...log.querySelectorAll(".by-stdout")].map(it => +it.textContent);
            const seen = { most: 0, gaps: 0 };
            for (let drawn = numbers(); drawn[0] > goal; drawn = numbers()) {
                if (Date.now() > deadline) throw new Error(`stuck at ${drawn[0]}`);
                seen.most = Math.max(seen.most, drawn.length);
                seen.gaps += drawn.some((it, at) => it !== drawn[0] + at);
                log.scrollTop = 0;
                await new Promise(requestAnimationFrame);
            }
            return seen;
        }""",
        [goal, PATIENCE_SECONDS * 1000],
    )
    assert seen["gaps"] == 0 and seen["most"] < 500, seen

    place = printed.first.inner_text()
    tab.tendle.do("send", "job", "news")
    tab.tendle.do("pause", "job")
    expect(tab.state).to_have_text("paused")
    assert abs(int(printed.first.inner_text()) - int(place)) < 200
    tab.tendle.do("resume", "job")
    tab.press("Jump to the end")
    expect(printed.last).to_have_text("news")
    expect(printed.last).to_be_in_viewport()


def test_a_large_fleet_is_scrolled_and_filtered(tab: Tab) -> None:
    names = [f"s{number:03}" for number in range(90)]
    for name in names:
        tab.tendle.do("register", name, "--kind", "mock")
    expect(tab.main).to_contain_text("90 sessions")
    rows = tab.page.get_by_role("list", name="Sessions").get_by_role("link")
    assert rows.count() < 60
    tab.main.evaluate("main => main.scrollTo(0, main.scrollHeight)")
    expect(tab.row(names[-1])).to_be_in_viewport()
    expect(tab.row(names[0])).to_have_count(0)
    tab.page.get_by_label("Filter").fill("s00")
    expect(rows).to_have_count(10)
    tab.press("Live")
    expect(tab.main).to_contain_text("No session matches")
