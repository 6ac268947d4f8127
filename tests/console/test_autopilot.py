"""The autopilot's page, over real turns."""

from playwright.sync_api import expect

from autopilot.model import Model
from autopilot.project import Project
from autopilot.test_memory import LESSON, dream, recalled
from console.tab import TabOpener
from forges.github import GitHub
from harness.tendle import Tendle


def test_turns_pull_requests_dreams_and_tasks_appear_as_they_happen(
    open_tab: TabOpener, sandbox: Tendle, github: GitHub
) -> None:
    tab = open_tab(sandbox)
    tab.go("Autopilot")
    expect(tab.main).to_contain_text("tendle autopilot setup")
    with Model() as model:
        project = Project(sandbox, model, github)
        change = project.ship()
        expect(tab.part("Turns")).to_contain_text("shipped")
        expect(tab.part("Pull requests").get_by_role("link")).to_have_attribute(
            "href", change["url"]
        )

        tab.press("Pin a task…")
        tab.answer("Pin", {"Task": "Add a <b>container</b>"})
        expect(tab.part("Tasks")).to_contain_text("Add a <b>container</b>")
        assert [it["text"] for it in project.status()["tasks"]] == ["Add a <b>container</b>"]
        tab.press("Drop…")
        tab.answer("Drop")
        assert project.status()["tasks"] == []

        dream(project)
        expect(tab.figure("Turns today")).to_have_text("2")
        lesson = tab.part("Dreams").get_by_role("group").filter(has_text=LESSON)
        tab.press("Accept", lesson)
        expect(lesson).to_contain_text("accepted")
        assert recalled(project, "random port")[LESSON] == "ltm"
