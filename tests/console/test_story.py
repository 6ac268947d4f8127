"""An agent's life, as the console shows and steers it."""

import re

from playwright.sync_api import expect

from console.tab import Tab


def test_an_agent_is_instructed_approved_stopped_by_its_budget_raised_and_forked(tab: Tab) -> None:
    expect(tab.main).to_contain_text("tendle run --agent")
    tab.agent("fix", "--budget-tokens", "50")
    expect(tab.row("fix")).to_contain_text("0 of 50 tokens")
    tab.open("fix")

    tab.tell("say I have a **pl ;; say an**. ;; write notes.txt mended")
    expect(tab.log.locator(".by-agent .strong")).to_have_text("plan")
    expect(tab.log.locator(".by-agent")).to_have_text(["I have a plan."])
    expect(tab.request("fix").locator(".added")).to_have_text("+mended")
    expect(tab.page).to_have_title("(1) fix · tendle")
    tab.press("Approve")
    expect(tab.log.locator(".by-outcome.done")).to_have_count(1)
    assert tab.tendle.inside("cat notes.txt", "fix") == "mended\n"
    expect(tab.page).to_have_title("fix · tendle")

    tab.tell("call ;; call ;; call ;; say All three are done.")
    expect(tab.state).to_contain_text(re.compile("paused|parked"))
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
    tab.press("Start…")
    command = tab.dialog.locator("code").inner_text().split()
    tab.press("Close")
    tab.tendle.do(*command[1:])
    expect(tab.state).to_have_text("running")
    tab.tendle.do("stop", "job")
    tab.press("Remove…")
    tab.answer("Remove")
    expect(tab.main).to_contain_text("No sessions yet")
    tab.page.go_back()
    expect(tab.main).to_contain_text("There is no session job")
