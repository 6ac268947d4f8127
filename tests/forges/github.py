"""A stand-in for GitHub with one private repository. Use it in a `with`; it needs no pytest."""

from collections.abc import Sequence
from copy import deepcopy

from forges.github_server import GitHubServer
from forges.hub import MAINTAINER, STRANGER, Comment, Issue, Pull, Status, Verdict
from forges.openapi import Json

STATES = {
    "approve": "APPROVED",
    "request_changes": "CHANGES_REQUESTED",
    "comment": "COMMENTED",
    "pending": "PENDING",
}


class GitHub(GitHubServer):
    kind = "github"

    def open_issue(
        self, title: str, body: str = "", by: str = MAINTAINER, labels: Sequence[str] = ()
    ) -> int:
        with self.lock:
            return self.state.open_issue(title, body, by, list(labels)).number

    def issues(self) -> list[Issue]:
        with self.lock:
            return [
                deepcopy(it) for n, it in self.state.issues.items() if n not in self.state.pulls
            ]

    def comment(self, number: int, text: str, by: str = MAINTAINER) -> None:
        with self.lock:
            self.state.comment(number, text, by)

    def comments(self, number: int) -> list[Comment]:
        with self.lock:
            return [Comment(it["user"]["login"], it["body"]) for it in self.state.comments[number]]

    def review(
        self,
        number: int,
        verdict: Verdict,
        text: str,
        by: str = MAINTAINER,
        path: str | None = None,
        line: int = 1,
    ) -> None:
        with self.lock:
            review = self.state.writing("review", "" if path else text, by)
            self.state.reviews[number].append({**review, "state": STATES[verdict]})
            if path:
                where = {"path": path, "line": line, "pull_request_review_id": review["id"]}
                self.state.inline[number].append(self.state.writing("inline", text, by) | where)

    def dismiss_reviews(self, number: int) -> None:
        with self.lock:
            for review in self.state.reviews[number]:
                if review["state"] in ("APPROVED", "CHANGES_REQUESTED"):
                    review["state"] = "DISMISSED"

    def set_status(self, commit: str, state: Status, context: str = "ci") -> None:
        with self.lock:
            status = {"state": state, "context": context, "description": f"{context} says {state}"}
            self.state.statuses[commit][context] = status

    def pulls(self) -> list[Pull]:
        with self.lock:
            return deepcopy(list(self.state.pulls.values()))

    def merge(self, number: int) -> None:
        with self.lock:
            assert self.state.merge(self.state.pulls[number], squash=True), "there is a conflict"

    def close(self, number: int) -> None:
        with self.lock:
            self.state.close(number)

    def forbid_squash(self) -> None:
        self.state.allows_squash = False

    def head_of(self, branch: str) -> str | None:
        return self.state.bare.heads().get(branch)

    def branches(self) -> list[str]:
        return sorted(self.state.bare.heads())

    def open_pull_from_fork(self, branch: str) -> int:
        """The fork's branch is a copy of ours."""
        with self.lock:
            number = self.state.open_pull(branch, "main", "From a fork", "", STRANGER).number
            self.state.forks.add(number)
            return number

    def set_check_run(
        self,
        commit: str,
        conclusion: str | None,
        name: str = "test",
        summary: str = "",
        annotations: Sequence[tuple[str, int, str]] = (),
        suite: int = 1,
    ) -> None:
        """It is running while `conclusion` is None. An annotation is a path, line and message."""
        with self.lock:
            number = self.state.next_id("check run")
            self.state.check_runs[commit][suite, name] = {
                **self._run(number, name, conclusion),
                "check_suite": {"id": suite},
                "output": {"summary": summary, "annotations_count": len(annotations)},
            }
            self.state.annotations[number] = [
                {"path": path, "start_line": line, "message": text, "annotation_level": "failure"}
                for path, line, text in annotations
            ]

    def set_workflow_run(self, commit: str, conclusion: str | None, suite: int = 1) -> None:
        """All runs are of one workflow, and a higher `suite` is a later run."""
        with self.lock:
            run = {"workflow_id": 1, "event": "push", "check_suite_id": suite}
            self.state.workflow_runs[commit][suite] = self._run(suite, "CI", conclusion) | run

    def set_deployment(self, commit: str, state: str, environment: str = "production") -> None:
        with self.lock:
            new = {"id": self.state.next_id("deployment"), "environment": environment}
            deployment = self.state.deployments[commit].setdefault(environment, new)
            status = {"id": self.state.next_id("deployment status"), "state": state}
            status["description"] = f"{environment} says {state}"
            self.state.deployment_statuses[deployment["id"]].insert(0, status)

    def add_alert(
        self,
        package: str,
        severity: str = "high",
        manifest: str = "package.json",
        fixed: str | None = "2.0.0",
    ) -> int:
        """Dependabot is off until the first one."""
        with self.lock:
            number = self.state.next_id("alert")
            alert = {
                "number": number,
                "state": "open",
                "dependency": {"manifest_path": manifest},
                "security_advisory": {"summary": f"A flaw in {package}", "severity": severity},
                "security_vulnerability": {
                    "package": {"ecosystem": "npm", "name": package},
                    "severity": severity,
                    "vulnerable_version_range": f"< {fixed}" if fixed else ">= 0",
                    "first_patched_version": {"identifier": fixed} if fixed else None,
                },
            }
            self.state.alerts = [*(self.state.alerts or []), alert]
            return number

    def _run(self, number: int, name: str, conclusion: str | None) -> Json:
        return {
            "id": number,
            "name": name,
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "html_url": f"{self.state.page}/runs/{number}",
        }
