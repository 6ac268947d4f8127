"""An agent's life, as the console shows and steers it."""

import json

from playwright.sync_api import expect

from console.tab import Tab
from harness.console import Console
from harness.members import SLEEP


def test_an_agent_is_instructed_approved_stopped_by_its_budget_raised_and_forked(tab: Tab) -> None:
    expect(tab.main).to_contain_text("tendle run --agent")
    tab.agent("fix", "--budget-tokens", "50")
    tab.tendle.do("stop", "fix")
    expect(tab.row("fix")).to_contain_text("0 of 50 tokens")
    tab.open("fix")
    tab.press("Start")
    expect(tab.state).to_contain_text("running")

    tab.tell("say I have a **pl ;; say an**. ;; write notes.txt mended")
    expect(tab.log.locator(".by-agent .strong")).to_have_text("plan")
    expect(tab.log.locator(".by-agent")).to_have_text(["I have a plan."])
    expect(tab.request("fix").locator(".added")).to_have_text("+mended")
    expect(tab.page).to_have_title("(1) fix · tendle")
    tab.press("Approve")
    expect(tab.log.locator(".by-outcome.done")).to_have_count(1)
    assert tab.tendle.inside("cat notes.txt", "fix") == "mended\n"
    expect(tab.page).to_have_title("fix · tendle")
    tab.tendle.inside("seq 100000 >big", "fix")
    tab.press("Changes…")
    expect(tab.dialog.get_by_role("listitem")).to_have_text(["added big", "added notes.txt"])
    expect(tab.dialog).to_contain_text("tendle apply fix")
    tab.press("Close")

    tab.tell("call ;; call ;; call ;; say All three are done.")
    expect(tab.state).to_contain_text("at budget")
    tab.go("Fleet")
    expect(tab.part("Needs you")).to_contain_text("budget")
    expect(tab.figure("Today")).not_to_have_text("$0.00")
    tab.press("Raise and resume…")
    tab.answer("Raise", {"Tokens to add": "5000"})
    expect(tab.figure("Need you")).to_have_text("0")
    tab.open("fix")
    expect(tab.log.locator(".by-outcome.done")).to_have_count(2)
    expect(tab.part("Spend")).to_contain_text("of 5.1K tokens")

    tab.press("Park")
    expect(tab.state).to_have_text("parked")
    tab.open("fix")
    expect(tab.log).to_contain_text("All three are done.")
    assert tab.tendle.state("fix") == "parked"
    tab.press("Resume")
    expect(tab.state).to_contain_text("ready")

    tab.press("Fork now…")
    tab.answer("Fork", {"Name": "other"})
    expect(tab.title).to_have_text("other")
    expect(tab.main).to_contain_text("fork of fix")
    assert tab.tendle.inside("cat notes.txt", "other") == "mended\n"
    tab.go("Fleet")
    expect(tab.row("other")).to_contain_text("by fix")


def test_a_held_queue_shows_its_cause_and_takes_each_choice(tab: Tab) -> None:
    tab.agent("fix")
    tab.open("fix")
    for script in ("fail", "say dropped", "wait"):
        tab.tell(script)
    hold = tab.page.get_by_role("article", name="The queue is held")
    expect(hold).to_contain_text("cannot fail")
    expect(tab.state).to_contain_text("held")
    tab.press("Drop…", tab.part("Queue").get_by_role("listitem").filter(has_text="dropped"))
    tab.answer("Drop")
    tab.press("Retry instruction 1")
    expect(tab.log.locator(".by-outcome.failed", has_text="cannot fail")).to_have_count(2)
    tab.press("Add a finding…")
    tab.answer("Record", {"Finding": "it always will"})
    expect(hold).to_contain_text("it always will")
    tab.press("Go on…")
    tab.answer("Go on", {"Finding": "skipped"})
    tab.press("Interrupt")
    expect(tab.state).to_contain_text("ready")
    states = {
        it["text"]: it["state"] for it in tab.tendle.report("queue", "show", "fix")["instructions"]
    }
    assert (states["say dropped"], states["wait"]) == ("cancelled", "cancelled")


def test_a_decision_on_a_hold_that_has_given_way_to_another_is_refused(tab: Tab) -> None:
    tab.agent("fix")
    tab.open("fix")
    for script in ("fail", "stumble"):
        tab.tell(script)
    with tab.page.expect_request(lambda it: it.method == "POST") as retry:
        tab.press("Retry instruction 1")
    assert retry.value.post_data_json == {"action": "retry", "blocker": "1"}
    expect(tab.log.locator(".by-outcome.failed")).to_have_count(2)
    expect(tab.page.get_by_role("button", name="Retry instruction 1")).to_be_enabled()
    tab.press("Go on…")
    tab.tendle.do("queue", "resume", "fix", "--finding", "from a terminal")
    expect(tab.main).to_contain_text("Retry instruction 2")
    tab.dialog.get_by_label("Finding").fill("about the first")
    tab.press("Go on", tab.dialog)
    expect(tab.dialog.get_by_role("alert")).to_contain_text("changed since you looked")
    console = Console(tab.tendle)
    token, path = console.token(), "/v1/sessions/fix/queue"
    assert console.api(token, "POST", path, retry.value.post_data_json)[0] == 409
    assert tab.tendle.report("queue", "show", "fix")["blocker"] == "2"

    tab.press("Cancel")
    tab.tendle.do("queue", "resume", "fix", "--finding", "from a terminal")
    tab.press("Hold…")
    tab.answer("Hold", {"Finding": "a hold without a blocker"})
    expect(tab.main).to_contain_text("Finding: a hold without a blocker")
    tab.press("Go on…")
    tab.answer("Go on")
    assert not tab.tendle.report("queue", "show", "fix")["held"]


def test_a_failed_sandbox_starts_from_its_need_and_the_host_from_a_terminal(tab: Tab) -> None:
    script = "test -e once && exec cat; touch once; exit 3"
    tab.tendle.attempt("run", "--name", "job", "--detach", "--", "sh", "-c", script)
    expect(tab.part("Needs you")).to_contain_text("tendle logs job")
    tab.press("Start", tab.part("Needs you"))
    expect(tab.row("job")).to_contain_text("running")

    tab.tendle.do("run", "--name", "host", "--isolation", "none", "--detach", "--", "cat")
    tab.tendle.do("stop", "host")
    tab.open("host")
    tab.press("Start…")
    tab.tendle.do(*tab.dialog.locator("code").inner_text().split()[1:])
    expect(tab.state).to_have_text("running")


def test_a_budgets_need_is_to_the_cent(tab: Tab) -> None:
    tab.tendle.do("run", "--name", "job", "--budget-dollars", "0.0123", *SLEEP)
    body = json.dumps({"model": "gpt-5.6", "max_tokens": 100_000, "messages": ["word " * 20_000]})
    call = "cat >/tmp/body; curl $OPENAI_BASE_URL/chat/completions --json @/tmp/body"
    tab.tendle.attempt("exec", "job", "--", "sh", "-c", call, stdin=body)
    expect(tab.part("Needs you")).to_contain_text("budget of $0.01,")


def test_every_need_is_shown_and_counted_and_a_pools_has_its_button(tab: Tab) -> None:
    for number in range(5):
        tab.agent(f"a{number}")
        tab.tendle.do("tell", f"a{number}", "call ;; run true")
        expect(tab.request(f"a{number}")).to_be_visible()
    tab.tendle.do("budget", "set", "all", "--tokens", "1")
    tile = tab.page.get_by_role("group", name="Need you")
    expect(tile).to_contain_text("5 approvals · 1 warning")
    tab.press("Raise…", tab.part("Needs you"))
    tab.answer("Raise", {"Tokens to add": "100000"})
    expect(tab.figure("Need you")).to_have_text("5")


def test_a_program_is_saved_restored_paused_stopped_and_removed(tab: Tab) -> None:
    script = 'echo up >&2; while read -r line; do echo "$line" >file; echo "got $line"; done'
    tab.tendle.do("run", "--name", "job", "--detach", "--", "sh", "-c", script)
    tab.open("job")
    expect(tab.log.locator(".by-stderr")).to_have_text("up")
    tab.tell("first")
    expect(tab.log).to_contain_text("got first")
    tab.press("Save")
    first = tab.page.get_by_role("listitem", name="Checkpoint 1")
    expect(first).to_contain_text("memory")
    tab.tell("second")
    expect(tab.log).to_contain_text("got second")
    tab.press("Restore…", first)
    expect(tab.dialog).to_contain_text("1. Saved by hand")
    tab.answer("Restore")
    assert tab.tendle.inside("cat file") == "first\n"
    expect(tab.part("Checkpoints")).to_contain_text("Before a restore")

    tab.press("Fork…", first)
    tab.dialog.get_by_label("Name").fill("job")
    tab.press("Fork", tab.dialog)
    expect(tab.dialog.get_by_role("alert")).to_contain_text("'job'")
    tab.press("Cancel")

    tab.press("Pause")
    expect(tab.state).to_have_text("paused")
    tab.press("Stop…")
    tab.press("Cancel")
    assert tab.tendle.state() == "paused"
    tab.press("Stop…")
    tab.answer("Stop")
    tab.press("Remove…")
    tab.answer("Remove")
    expect(tab.main).to_contain_text("No sessions yet")
    tab.page.go_back()
    expect(tab.main).to_contain_text("There is no session job")
