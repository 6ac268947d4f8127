"""The autopilot through the API, as the console sees it."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pytest

from autopilot.model import Model
from autopilot.project import Project
from autopilot.test_memory import LESSON, dream, recalled
from harness.console import Console
from harness.openapi import operations
from harness.team import Team
from harness.tendle import Tendle


@dataclass
class Watcher:
    console: Console
    token: str
    name: str

    def ask(self, method: str, rest: str, body: Any = None) -> tuple[int, Any]:
        return self.console.api(self.token, method, f"/v1/autopilots/{self.name}{rest}", body)

    def get(self, rest: str) -> Any:
        status, answer = self.ask("GET", rest)
        assert status == 200, answer
        return answer


@pytest.fixture
def project(sandbox: Tendle) -> Iterator[Project]:
    with Model() as model:
        yield Project(sandbox, model)


def watch(project: Project) -> Watcher:
    console = Console(project.tendle)
    return Watcher(console, console.token(), project.status()["session"])


def news(project: Project) -> list[Any]:
    events = map(json.loads, project.tendle.do("--json", "events").splitlines())
    return [it for it in events if it["kind"] == "autopilot.changed"]


def test_turns_and_changes_come_in_pages_and_as_the_document_says(project: Project) -> None:
    for name in ("one", "two", "three"):
        project.ship(f"touch {name}", lessons=[f"There is a file {name}."])
    watcher = watch(project)
    assert watcher.get("") == project.status()
    for kind in ("turns", "changes"):
        first = watcher.get(f"/{kind}?limit=2")
        rest = watcher.get(f"/{kind}?limit=2&before={first['next']}")
        assert [it["number"] for it in first["items"] + rest["items"]] == [3, 2, 1]
        assert rest["next"] is None
        assert watcher.ask("GET", f"/{kind}?limit=101")[0] == 400
    assert watcher.get("/turns")["items"][0] == project.status()["last_turn"]

    for it in operations(watcher.console.api(None, "GET", "/openapi.json")[1]):
        if it.method == "GET" and it.path.startswith("/v1/autopilots"):
            path = it.path.format(autopilot=watcher.name)
            status, answer = watcher.console.api(watcher.token, "GET", path)
            assert status == 200
            it.check(status, "application/json", json.dumps(answer))


def test_a_draft_is_decided_as_on_the_command_line(project: Project) -> None:
    dreamt, watcher = dream(project), watch(project)
    assert watcher.get("/dreams")["items"] == [dreamt]
    before = len(news(project))
    status, decided = watcher.ask("POST", "/drafts", {"id": "1.1", "accept": True})
    assert (status, decided["drafts"][0]["decided_by"]) == (200, "a person")
    assert recalled(project, "random port")[LESSON] == "ltm"
    assert len(news(project)) == before + 1
    watcher.ask("POST", "/drafts", {"id": "1", "accept": False})
    states = [it["state"] for it in watcher.get("/dreams")["items"][0]["drafts"]]
    assert states == ["accepted", "rejected", "rejected"]
    assert watcher.ask("POST", "/drafts", {"id": "1", "accept": True})[0] == 404


def test_fetching_on_each_event_follows_a_running_loop(
    project: Project,
) -> None:
    project.start()
    watcher = watch(project)
    project.until(lambda it: it["activity"] == "idle")
    project.model.will("touch new")
    with closing(watcher.console.connect()) as stream:
        after = news(project)[-1]["seq"]
        bearer = {"Authorization": f"Bearer {watcher.token}"}
        stream.request("GET", f"/v1/events?follow=true&after={after}", None, bearer)
        events = map(json.loads, stream.getresponse())
        assert watcher.ask("POST", "/tasks", {"text": "Add a file"})[1]["task"]["number"] == 1
        for event in (it for it in events if it["kind"] == "autopilot.changed"):
            assert event["data"] == {"autopilot": watcher.name}
            status = watcher.get("")
            if status["last_turn"] and status["activity"] == "idle":
                break
    assert (status["last_turn"]["outcome"], status["changes"][0]["stage"]) == ("shipped", "open")


def test_a_task_is_pinned_and_unpinned(project: Project) -> None:
    watcher = watch(project)
    assert watcher.ask("POST", "/tasks", {"text": " "})[0] == 400
    _, pinned = watcher.ask("POST", "/tasks", {"text": "Add a note"})
    assert project.status()["tasks"] == [pinned["task"]]
    assert watcher.ask("DELETE", "/tasks?number=1")[1]["task"]["state"] == "dropped"
    assert project.status()["tasks"] == []


def test_looking_creates_nothing_and_one_that_is_damaged_hides_no_other(project: Project) -> None:
    watcher, state = watch(project), project.tendle.scratch / "state"
    (state / "autopilot/damaged").mkdir()
    (state / "autopilot/damaged/book.db").write_text("not a database" * 100)
    before, events = set(state.rglob("*")), project.tendle.do("events")

    _, listed = watcher.console.api(watcher.token, "GET", "/v1/autopilots")
    assert [it["session"] for it in listed["autopilots"]] == [watcher.name]
    assert [(it["name"], it["error"]["code"]) for it in listed["unreadable"]] == [
        ("damaged", "state_damaged")
    ]
    assert watcher.get("/turns")["items"] == []
    for name, status in (("missing", 404), ("..%2Fconsole", 400)):
        assert watcher.console.api(watcher.token, "GET", f"/v1/autopilots/{name}")[0] == status
    assert (set(state.rglob("*")), project.tendle.do("events")) == (before, events)


def test_no_account_of_a_team_sees_the_machines_autopilots(project: Project) -> None:
    name = project.status()["session"]
    with closing(Team(project.tendle)) as team:
        for person in (team.admin, team.member("ada")):
            assert person.api("GET", "/v1/autopilots")[1]["autopilots"] == []
            assert person.api("GET", f"/v1/autopilots/{name}/turns")[0] == 404
            assert person.api("POST", f"/v1/autopilots/{name}/tasks", {"text": "a"})[0] == 404
