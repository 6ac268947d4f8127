"""The stand-in's answer to each operation of GitHub's API that it knows."""

from collections.abc import Callable
from typing import Any

from forges.github_state import APP, State, user
from forges.hub import OWNER, STRANGER, WRITERS, Pull
from forges.openapi import Json


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Routes:
    """For one request, with its `arguments` and the login that it is `by`."""

    def __init__(self, state: State, arguments: Json, by: str) -> None:
        self.state, self.given, self.by = state, arguments, by

    def table(self) -> dict[str, Callable[[], Any]]:
        state, given = self.state, self.given
        return {
            "users/get-authenticated": self.me,
            "repos/get": self.repository,
            "repos/get-collaborator-permission-level": self.permission,
            "git/list-matching-refs": self.references,
            "issues/list-for-repo": self.issues,
            "issues/create": self.open_issue,
            "issues/list-comments": lambda: state.comments[self.number()],
            "issues/create-comment": lambda: state.comment(self.number(), given["body"], self.by),
            "pulls/list": self.pulls,
            "pulls/create": self.open_pull,
            "pulls/get": lambda: state.pull_json(self.pull()),
            "pulls/list-reviews": lambda: state.reviews[self.pull().number],
            "pulls/list-review-comments": lambda: state.inline[self.pull().number],
            "pulls/merge": self.merge,
            "repos/get-combined-status-for-ref": self.status,
            "checks/list-for-ref": lambda: counted("check_runs", state.check_runs[given["ref"]]),
            "checks/list-annotations": lambda: state.annotations[given["check_run_id"]],
            "actions/list-workflow-runs-for-repo": lambda: counted(
                "workflow_runs", state.workflow_runs[given["head_sha"]]
            ),
            "repos/list-deployments": lambda: list(state.deployments[given["sha"]].values()),
            "repos/list-deployment-statuses": lambda: state.deployment_statuses[
                given["deployment_id"]
            ],
            "dependabot/list-alerts-for-repo": self.alerts,
        }

    def me(self) -> Json:
        if self.by == APP:
            raise Refusal(403, "Resource not accessible by integration")
        return user(self.by)

    def repository(self) -> Json:
        return {
            "owner": user(OWNER),
            "default_branch": "main",
            "permissions": {"push": self.by in WRITERS},
            "allow_squash_merge": self.state.allows_squash,
            "allow_merge_commit": True,
            "allow_rebase_merge": False,
        }

    def permission(self) -> Json:
        levels = {OWNER: "admin", STRANGER: "read"} | dict.fromkeys(WRITERS, "write")
        if self.given["username"] not in levels:
            raise Refusal(404, "Not Found")
        return {"permission": levels[self.given["username"]]}

    def references(self) -> list[Json]:
        if not (heads := self.state.bare.heads()):
            raise Refusal(409, "Git Repository is empty.")
        return [
            {"ref": f"refs/heads/{name}", "object": {"sha": commit}}
            for name, commit in heads.items()
            if f"heads/{name}".startswith(self.given["ref"])
        ]

    def issues(self) -> list[Json]:
        labels = set(filter(None, self.given.get("labels", "").lower().split(",")))
        found = [
            self.state.issue_json(issue)
            for issue in self.state.issues.values()
            if self.given.get("state", "open") in ("all", issue.state)
            and self.given.get("creator", issue.by) == issue.by
            and labels <= {label.lower() for label in issue.labels}
        ]
        return found if self.given.get("direction") == "asc" else found[::-1]

    def open_issue(self) -> Json:
        title, body = self.given["title"], self.given.get("body", "")
        issue = self.state.open_issue(title, body, self.by, self.given.get("labels", []))
        return self.state.issue_json(issue)

    def pulls(self) -> list[Json]:
        return [
            pull
            for pull in map(self.state.pull_json, reversed(self.state.pulls.values()))
            if self.given.get("state", "open") in ("all", pull["state"])
            and self.given.get("head") in (None, pull["head"]["label"])
        ]

    def open_pull(self) -> Json:
        state, branch, target = self.state, self.given["head"], self.given["base"]
        if not {branch, target} <= set(state.bare.heads()):
            raise Refusal(422, "Validation Failed: no such branch")
        ours = (pull for pull in state.pulls.values() if pull.number not in state.forks)
        if any((it.branch, it.target, it.state) == (branch, target, "open") for it in ours):
            raise Refusal(422, "Validation Failed: a pull request already exists")
        if not state.bare.git("rev-list", f"refs/heads/{target}..refs/heads/{branch}"):
            raise Refusal(422, "Validation Failed: no commits between the branches")
        title, body = self.given["title"], self.given.get("body", "")
        return state.pull_json(state.open_pull(branch, target, title, body, self.by))

    def merge(self) -> Json:
        pull, method = self.pull(), self.given.get("merge_method", "merge")
        if self.given.get("sha", pull.head) != pull.head:
            raise Refusal(409, "Head branch was modified.")
        if method == "rebase" or (method == "squash" and not self.state.allows_squash):
            raise Refusal(405, f"{method.title()} merges are not allowed on this repository.")
        if pull.state != "open" or not self.state.merge(pull, squash=method == "squash"):
            raise Refusal(405, "Pull Request is not mergeable")
        return {"sha": pull.merge_commit, "merged": True}

    def status(self) -> Json:
        statuses = self.state.statuses[self.given["ref"]]
        states = {status["state"] for status in statuses.values()}
        calm = "success" if states == {"success"} else "pending"
        state = "failure" if states & {"failure", "error"} else calm
        return {"state": state, **counted("statuses", statuses)}

    def alerts(self) -> list[Json]:
        if self.state.alerts is None:
            raise Refusal(403, "Dependabot alerts are disabled for this repository.")
        return self.state.alerts[::-1]

    def number(self) -> int:
        if self.given["issue_number"] not in self.state.issues:
            raise Refusal(404, "Not Found")
        return int(self.given["issue_number"])

    def pull(self) -> Pull:
        if self.given["pull_number"] not in self.state.pulls:
            raise Refusal(404, "Not Found")
        return self.state.pulls[self.given["pull_number"]]


def counted(field: str, items: dict[Any, Json]) -> Json:
    return {"total_count": len(items), field: list(items.values())}
