"""What the stand-in remembers, mostly in the shapes that GitHub gives it."""

import itertools
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from forges.bare import Bare
from forges.hub import BOT, OWNER, Issue, Pull
from forges.openapi import Json

REPOSITORY = "project"
APP = "pilot-app[bot]"


def user(login: str) -> Json:
    return {"login": login, "type": "Bot" if login in (BOT, APP) else "User"}


class State:
    def __init__(self, bare: Bare, url: str) -> None:
        self.bare = bare
        self.page = f"{url}/{OWNER}/{REPOSITORY}"
        self.issues: dict[int, Issue] = {}
        self.pulls: dict[int, Pull] = {}
        self.forks: set[int] = set()
        self.allows_squash = True
        # None while Dependabot is off.
        self.alerts: list[Json] | None = None
        # By the number of an issue or a pull request.
        self.comments: dict[int, list[Json]] = defaultdict(list)
        self.reviews: dict[int, list[Json]] = defaultdict(list)
        self.inline: dict[int, list[Json]] = defaultdict(list)
        # By commit.
        self.statuses: dict[str, dict[str, Json]] = defaultdict(dict)
        self.check_runs: dict[str, dict[tuple[int, str], Json]] = defaultdict(dict)
        self.workflow_runs: dict[str, dict[int, Json]] = defaultdict(dict)
        self.deployments: dict[str, dict[str, Json]] = defaultdict(dict)
        # By the id of a check run, and of a deployment.
        self.annotations: dict[int, list[Json]] = defaultdict(list)
        self.deployment_statuses: dict[int, list[Json]] = defaultdict(list)
        self._ids: dict[str, int] = defaultdict(int)
        self._seconds = itertools.count()

    def next_id(self, kind: str) -> int:
        """Each kind counts by itself, so ids collide as they may on GitHub."""
        self._ids[kind] += 1
        return self._ids[kind]

    def now(self) -> str:
        moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._seconds))
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ")

    def writing(self, kind: str, text: str, by: str) -> Json:
        stamp = "submitted_at" if kind == "review" else "created_at"
        return {"id": self.next_id(kind), "user": user(by), "body": text, stamp: self.now()}

    def open_issue(self, title: str, body: str, by: str, labels: list[str]) -> Issue:
        issue = Issue(self.next_id("issue"), title, body, by, labels)
        self.issues[issue.number] = issue
        return issue

    def open_pull(self, branch: str, target: str, title: str, body: str, by: str) -> Pull:
        """A pull request is an issue too."""
        number = self.open_issue(title, body, by, []).number
        head = self.bare.heads()[branch]
        self.pulls[number] = Pull(number, title, body, branch, head, target=target)
        return self.pulls[number]

    def comment(self, number: int, text: str, by: str) -> Json:
        self.comments[number].append(self.writing("comment", text, by))
        return self.comments[number][-1]

    def follow_branches(self) -> None:
        heads = self.bare.heads()
        for pull in self.pulls.values():
            if pull.state == "open" and pull.branch in heads:
                pull.head = heads[pull.branch]
            elif pull.state == "open":
                self.close(pull.number)

    def close(self, number: int) -> None:
        self.issues[number].state = "closed"
        if number in self.pulls and self.pulls[number].state == "open":
            self.pulls[number].state = "closed"

    def merge(self, pull: Pull, squash: bool) -> bool:
        message = f"{pull.title} (#{pull.number})"
        pull.merge_commit = self.bare.merge(pull.head, pull.target, message, squash)
        if pull.merge_commit:
            pull.state = "merged"
            self.close(pull.number)
            for number in closed_by(pull.body):
                if number in self.issues and pull.target == "main":
                    self.close(number)
        return pull.state == "merged"

    def issue_json(self, issue: Issue) -> Json:
        return {
            "number": issue.number,
            "html_url": f"{self.page}/issues/{issue.number}",
            "title": issue.title,
            "body": issue.body or None,
            "state": issue.state,
            "user": user(issue.by),
            "labels": [{"name": name} for name in issue.labels],
            "comments": len(self.comments[issue.number]),
            **({"pull_request": {}} if issue.number in self.pulls else {}),
        }

    def pull_json(self, pull: Pull) -> Json:
        source, owner = (2, "fork") if pull.number in self.forks else (1, OWNER)
        head = {"ref": pull.branch, "label": f"{owner}:{pull.branch}", "sha": pull.head}
        return {
            "number": pull.number,
            "html_url": f"{self.page}/pull/{pull.number}",
            "title": pull.title,
            "body": pull.body or None,
            "state": self.issues[pull.number].state,
            "draft": False,
            "merged_at": "2026-01-02T00:00:00Z" if pull.merge_commit else None,
            # Until a merge, it names a trial.
            "merge_commit_sha": pull.merge_commit or "f" * 40,
            "head": {**head, "repo": {"id": source}},
            "base": {"ref": pull.target, "label": f"{OWNER}:{pull.target}", "repo": {"id": 1}},
        }


def closed_by(body: str) -> list[int]:
    keyword = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)"
    return [int(number) for number in re.findall(keyword, body)]
