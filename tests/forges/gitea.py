"""A new repository on the real Gitea."""

import itertools
from collections.abc import Sequence
from typing import Any

from forges.front import Answer, Call, Front, Server
from forges.gitea_server import GiteaServer, Refusal
from forges.hub import MAINTAINER, OWNER, PILOT, WRITERS, Comment, Issue, Pull, Status, Verdict
from harness.waiting import wait_until

EVENTS = {
    "approve": "APPROVED",
    "request_changes": "REQUEST_CHANGES",
    "comment": "COMMENT",
    "pending": "PENDING",
}
SERIAL = itertools.count(1)


class Gitea(Front):
    kind = "gitea"

    def __init__(self, server: GiteaServer, organisation: str | None = None) -> None:
        """In an `organisation`, nobody is made a collaborator."""
        name = f"project-{next(SERIAL)}"
        self.server = server
        self.name = f"{organisation or OWNER}/{name}"
        route = f"/orgs/{organisation}/repos" if organisation else "/user/repos"
        server.api("POST", route, {"name": name, "default_branch": "main"})
        for writer in () if organisation else WRITERS:
            self.api("PUT", f"/collaborators/{writer}", {"permission": "write"})
        super().__init__(server.forward)
        self.origin = f"{self.url}/{self.name}.git"
        self._faultless = Server(self._forward_and_settle)
        login = f"{MAINTAINER}:{server.tokens[MAINTAINER]}"
        self.push_url = f"http://{login}@127.0.0.1:{self._faultless.server_port}/{self.name}.git"
        self.environment = {"GITEA_TOKEN": server.tokens[PILOT]}
        self._labels: dict[str, int] = {}

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._faultless.stop()

    def _forward_and_settle(self, call: Call) -> Answer:
        """Gitea notices a first push in the background, and until then has no pull requests."""
        answer = self.server.forward(call)
        if call.path.endswith("/git-receive-pack") and self.branches():
            wait_until(lambda: not self.api("GET", "")["empty"], "Gitea has seen the push")
        return answer

    def api(self, method: str, path: str, body: object = None, by: str = OWNER) -> Any:
        return self.server.api(method, f"/repos/{self.name}{path}", body, by)

    def open_issue(
        self, title: str, body: str = "", by: str = MAINTAINER, labels: Sequence[str] = ()
    ) -> int:
        for name in set(labels) - set(self._labels):
            self._labels[name] = self.api("POST", "/labels", {"name": name, "color": "#808080"})[
                "id"
            ]
        number = int(self.api("POST", "/issues", {"title": title, "body": body}, by)["number"])
        # By the owner, since a stranger may not.
        if labels:
            ids = [self._labels[name] for name in labels]
            self.api("POST", f"/issues/{number}/labels", {"labels": ids})
        return number

    def issues(self) -> list[Issue]:
        issues = []
        for it in self._all("/issues?state=all&type=issues"):
            by, labels = it["user"]["login"], [label["name"] for label in it["labels"]]
            issues.append(Issue(it["number"], it["title"], it["body"], by, labels, it["state"]))
        return sorted(issues, key=lambda issue: issue.number)

    def comment(self, number: int, text: str, by: str = MAINTAINER) -> None:
        self.api("POST", f"/issues/{number}/comments", {"body": text}, by)

    def comments(self, number: int) -> list[Comment]:
        listed = self.api("GET", f"/issues/{number}/comments")
        return [Comment(it["user"]["login"], it["body"]) for it in listed]

    def review(
        self,
        number: int,
        verdict: Verdict,
        text: str,
        by: str = MAINTAINER,
        path: str | None = None,
        line: int = 1,
    ) -> None:
        review: dict[str, object] = {"event": EVENTS[verdict], "body": text}
        if path:
            # Gitea takes these two verdicts only with a text of their own.
            review["body"] = "See the code." if verdict in ("request_changes", "pending") else ""
            review["comments"] = [{"path": path, "new_position": line, "body": text}]
        self.api("POST", f"/pulls/{number}/reviews", review, by)

    def dismiss_reviews(self, number: int) -> None:
        for it in self._all(f"/pulls/{number}/reviews?"):
            if it["state"] in ("APPROVED", "REQUEST_CHANGES"):
                self.api("POST", f"/pulls/{number}/reviews/{it['id']}/dismissals", {"message": "-"})

    def set_status(self, commit: str, state: Status, context: str = "ci") -> None:
        status = {"state": state, "context": context, "description": f"{context} says {state}"}
        self.api("POST", f"/statuses/{commit}", status)

    def pulls(self) -> list[Pull]:
        listed = self._all("/pulls?state=all") if self.branches() else []
        return [
            Pull(
                it["number"],
                it["title"],
                it["body"],
                it["head"]["label"],
                it["head"]["sha"],
                "merged" if it["merged"] else it["state"],
                it["merge_commit_sha"],
                it["base"]["ref"],
            )
            for it in sorted(listed, key=lambda it: it["number"])
        ]

    def merge(self, number: int) -> None:
        def is_merged() -> bool:
            try:
                self.api("POST", f"/pulls/{number}/merge", {"Do": "squash"}, MAINTAINER)
            except Refusal as refusal:
                # It looks for conflicts in the background.
                if "try again later" not in str(refusal):
                    raise
                return False
            return True

        wait_until(is_merged, f"Gitea merges pull request {number}")

    def close(self, number: int) -> None:
        self.api("PATCH", f"/issues/{number}", {"state": "closed"})

    def forbid_squash(self) -> None:
        self.api("PATCH", "", {"has_pull_requests": True, "allow_squash_merge": False})

    def head_of(self, branch: str) -> str | None:
        return self._heads().get(branch)

    def branches(self) -> list[str]:
        return sorted(self._heads())

    def _heads(self) -> dict[str, str]:
        try:
            listed = self.api("GET", "/git/refs/heads/")
        except Refusal as refusal:
            if refusal.args[0] != 404:
                raise
            return {}
        return {it["ref"].removeprefix("refs/heads/"): it["object"]["sha"] for it in listed}

    def _all(self, path: str) -> list[Any]:
        pages = (self.api("GET", f"{path}&page={page}") for page in itertools.count(1))
        return [item for page in itertools.takewhile(bool, pages) for item in page]
