"""What the client reads from a forge: access, issues, reviews, checks and alerts."""

import subprocess
from pathlib import Path

import pytest

from forges.cases import BRANCH, REFUSED, TOKEN, on_gitea, on_github
from forges.client import Checkout, Client
from forges.front import Answer, Front
from forges.gitea import Gitea
from forges.gitea_server import GiteaServer
from forges.github import GitHub
from forges.github_server import TOKENS
from forges.hub import BOT, MAINTAINER, OWNER, PILOT, STRANGER, Hub


def test_a_server_tells_its_kind_without_a_token(hub: Hub, forge: Client) -> None:
    assert forge("probe", hub.origin) == [hub.kind, hub.url]
    with Front(lambda _: Answer(200, {}, b"<html>")) as other:
        assert forge("probe", f"{other.url}/a/b.git") is None


def test_access_needs_a_token_that_may_push(hub: GitHub | Gitea, forge: Client) -> None:
    forge("check_access")
    tokens = hub.server.tokens if isinstance(hub, Gitea) else TOKENS
    for token in (tokens[STRANGER], "made-up-and-unknown"):
        forge.environment = dict.fromkeys(hub.environment, token)
        assert forge.error("check_access") == TOKEN


def test_only_writers_can_write(forge: Client) -> None:
    logins = [OWNER, PILOT, MAINTAINER, BOT, STRANGER, "nobody", "ghost", "a b?c"]
    assert [login for login in logins if forge("can_write", login)] == logins[:4]


@on_gitea
def test_a_collaborator_who_reads_cannot_write(hub: Gitea, forge: Client) -> None:
    hub.api("PUT", f"/collaborators/{STRANGER}", {"permission": "read"})
    assert not forge("can_write", STRANGER)


@on_gitea
def test_issues_that_are_off_are_none(hub: Gitea, forge: Client) -> None:
    hub.open_issue("Task", labels=["todo"])
    hub.api("PATCH", "", {"has_issues": False})
    assert forge("issues", "todo") == []
    tracker = {"external_tracker_url": "https://example.invalid/"}
    hub.api("PATCH", "", {"has_issues": True, "external_tracker": tracker})
    assert forge("issues", "todo") == []


@on_gitea
def test_a_deleted_issue_is_a_refusal_and_no_outage(hub: Gitea, forge: Client) -> None:
    number = hub.open_issue("Task")
    hub.api("DELETE", f"/issues/{number}")
    assert forge.error("ensure_comment", number, "Done.") == REFUSED


def test_a_team_that_cannot_push_cannot_write(gitea_server: GiteaServer, tmp_path: Path) -> None:
    api = gitea_server.api
    api("POST", "/orgs", {"username": "acme"})

    def add_team(level: str, *members: str) -> None:
        units = {"repo.code": level, "repo.pulls": level, "repo.issues": level}
        team = {"name": level, "units_map": units, "includes_all_repositories": True}
        number = api("POST", "/orgs/acme/teams", team)["id"]
        for member in members:
            api("PUT", f"/teams/{number}/members/{member}")

    with Gitea(gitea_server, "acme") as hub:
        forge = Client(hub, tmp_path)
        logins = [OWNER, MAINTAINER, STRANGER]
        add_team("write", PILOT, MAINTAINER)
        assert [forge("can_write", login) for login in logins] == [True, True, False]
        add_team("read", STRANGER)
        assert STRANGER in [user["login"] for user in hub.api("GET", "/assignees")]
        assert [forge("can_write", login) for login in logins[1:]] == [True, False]


def test_git_logs_in_by_the_config(hub: Hub, forge: Client, checkout: Checkout) -> None:
    with pytest.raises(subprocess.CalledProcessError):
        checkout.git("push", hub.origin, "main:other")
    [(key, value)] = forge("git_config")
    checkout.git("-c", f"{key}={value}", "push", hub.origin, "main:other")
    assert hub.branches() == ["main", "other"]
    for forge.origin in ("/srv/owner/project.git", "https://example.invalid/owner/project"):
        assert forge("git_config") == []


def test_an_empty_repository_has_no_head(hub: Hub, forge: Client) -> None:
    assert (forge("head_of", "main"), hub.branches(), hub.pulls()) == (None, [], [])


def test_a_head_is_of_exactly_that_branch(forge: Client, head: str) -> None:
    assert forge("head_of", BRANCH) == head
    assert [forge("head_of", name) for name in ("tendle", BRANCH[:-1], "gone")] == [None] * 3


def test_issues_are_open_labelled_and_oldest_first(hub: Hub, forge: Client, pull: int) -> None:
    label = "for tendle & co"
    hub.open_issue("Unlabelled")
    assert forge("issues", label) == []
    numbers = [hub.open_issue(f"Task {n}", "Do it.", STRANGER, [label, "a,b"]) for n in range(8)]
    hub.close(numbers.pop(2))
    hub.comment(numbers[0], "Soon?")
    issues = forge("issues", label)
    assert [issue["number"] for issue in issues] == numbers
    assert issues[0]["author"] == {"login": STRANGER, "is_bot": False}
    assert (issues[0]["title"], issues[0]["body"], issues[0]["comments"]) == ("Task 0", "Do it.", 1)
    assert forge("issues", "a,b") == issues


def test_comments_come_in_order_from_every_page(hub: Hub, forge: Client) -> None:
    number = hub.open_issue("Task")
    for n in range(7):
        hub.comment(number, str(n), BOT if n == 6 else MAINTAINER)
    seen = [(it["body"], it["author"]["is_bot"]) for it in forge("comments", number)]
    assert seen == [(str(n), n == 6) for n in range(7)]


def test_feedback_is_all_that_was_submitted(hub: Hub, forge: Client, pull: int) -> None:
    hub.comment(pull, "Talk")
    for n in range(4):
        hub.review(pull, "comment", f"Review {n}")
    hub.review(pull, "comment", "Inline", path="notes.txt", line=2)
    for by in (PILOT, STRANGER):
        hub.review(pull, "pending", "Draft", by, path="notes.txt")
    hub.review(pull, "comment", "Last")
    comments = forge("feedback", pull)["comments"]
    expected = dict.fromkeys(["Talk", "Last", *(f"Review {n}" for n in range(4))])
    assert {it["body"]: it["place"] for it in comments} == expected | {"Inline": "notes.txt:2"}
    assert len({it["id"] for it in comments}) == len(comments) == 7


def test_an_objection_stands_until_approval_or_dismissal(
    hub: Hub, forge: Client, pull: int
) -> None:
    def objectors() -> list[str]:
        return [it["login"] for it in forge("feedback", pull)["changes_requested_by"]]

    hub.review(pull, "request_changes", "No")
    hub.review(pull, "comment", "Still thinking")
    hub.review(pull, "approve", "Yes", BOT)
    assert objectors() == [MAINTAINER]
    hub.review(pull, "approve", "Yes")
    assert objectors() == []
    hub.review(pull, "request_changes", "No after all")
    assert objectors() == [MAINTAINER]
    hub.dismiss_reviews(pull)
    assert objectors() == []


def test_checks_are_green_only_when_all_are(hub: Hub, forge: Client, head: str) -> None:
    assert (
        forge("checks", head) == forge("deployments", head) == {"signal": "absent", "failures": []}
    )
    hub.set_status(head, "pending", "first")
    for n in range(6):
        hub.set_status(head, "success", f"job {n}")
    hub.set_status(head, "success", "last")
    assert forge("checks", head)["signal"] == "pending"
    hub.set_status(head, "success", "first")
    assert forge("checks", head)["signal"] == "green"
    for context in ("first", "job 0", "last"):
        hub.set_status(head, "failure", context)
        failures = [f"{context}\n{context} says failure"]
        assert forge("checks", head) == {"signal": "red", "failures": failures}
        hub.set_status(head, "success", context)


@on_github
def test_a_failed_run_says_why_in_a_bounded_text(hub: GitHub, forge: Client) -> None:
    hub.set_workflow_run("abc", "failure")
    hub.set_check_run("abc", None, "slow")
    hub.set_check_run("abc", "failure", "unit", "é" * 9000, [("a.py", 3, "no such name")])
    [failure] = forge("checks", "abc")["failures"]
    assert failure.startswith("unit\na.py:3: no such name\né") and failure.endswith("/runs/2")
    assert len(failure.encode()) <= 4096


@on_github
def test_a_workflow_counts_by_its_last_run_even_without_jobs(hub: GitHub, forge: Client) -> None:
    hub.set_workflow_run("abc", "cancelled")
    hub.set_check_run("abc", "cancelled")
    signals = {None: "pending", "startup_failure": "red", "novel": "pending", "success": "green"}
    for conclusion, signal in signals.items():
        hub.set_workflow_run("abc", conclusion, suite=2)
        assert forge("checks", "abc")["signal"] == signal


@on_github
def test_checks_that_the_token_cannot_see_are_not_green(hub: GitHub, forge: Client) -> None:
    hub.withheld.add("checks/list-for-ref")
    hub.set_status("abc", "success")
    checks = forge("checks", "abc")
    assert checks["signal"] == "pending" and "may not read check runs" in checks["failures"][0]
    hub.set_workflow_run("abc", "failure")
    assert forge("checks", "abc")["signal"] == "red"


@on_github
def test_a_deployment_counts_by_its_last_status(hub: GitHub, forge: Client) -> None:
    hub.set_deployment("abc", "success", "staging")
    for state, signal in {"in_progress": "pending", "failure": "red", "success": "green"}.items():
        hub.set_deployment("abc", state)
        assert forge("deployments", "abc")["signal"] == signal


@on_github
def test_alerts_come_worst_first(hub: GitHub, forge: Client) -> None:
    for severity in ("low", "critical", "medium", "high", "low"):
        hub.add_alert(f"{severity}-pad", severity)
    alerts = forge("alerts")
    assert [alert["number"] for alert in alerts] == [2, 4, 3, 1, 5]
    assert all(it in alerts[0]["detail"] for it in ("critical-pad", "package.json", "< 2.0.0"))


def test_alerts_that_are_off_are_none(forge: Client) -> None:
    assert forge("alerts") == []
