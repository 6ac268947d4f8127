"""What a test can do on either forge, as the people who use it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from forges.front import Request

TOOLS = Path(__file__).resolve().parents[2] / "target/tools"
OWNER = "owner"
# The token's user, who may write and is no admin.
PILOT = "pilot"
MAINTAINER = "maintainer"
STRANGER = "stranger"
BOT = "helper-bot"
WRITERS = (PILOT, MAINTAINER, BOT)

# A pending review has been written and not submitted.
Verdict = Literal["approve", "request_changes", "comment", "pending"]
Status = Literal["pending", "success", "failure", "error"]


@dataclass
class Issue:
    number: int
    title: str
    body: str
    by: str
    labels: list[str]
    state: Literal["open", "closed"] = "open"


@dataclass
class Comment:
    by: str
    body: str


@dataclass
class Pull:
    number: int
    title: str
    body: str
    branch: str
    head: str
    state: Literal["open", "closed", "merged"] = "open"
    merge_commit: str | None = None
    target: str = "main"


class Hub(Protocol):
    """One repository, which starts empty. Lists are oldest first and hold every state."""

    kind: str
    # For forge.url.
    url: str
    origin: str
    # With the maintainer's login. Like every method here, it meets no fault and is not recorded.
    push_url: str
    environment: dict[str, str]
    # What came to `url`, git's requests too.
    requests: list[Request]

    def fail_with(self, status: int | None, headers: dict[str, str] | None = None) -> None: ...
    def after(self, method: str, path_regex: str, callback: Callable[[], object]) -> None: ...
    def before(self, method: str, path_regex: str, callback: Callable[[], object]) -> None: ...

    def open_issue(
        self, title: str, body: str = "", by: str = MAINTAINER, labels: Sequence[str] = ()
    ) -> int: ...
    def issues(self) -> list[Issue]: ...
    def comment(self, number: int, text: str, by: str = MAINTAINER) -> None: ...
    def comments(self, number: int) -> list[Comment]: ...
    def review(
        self,
        number: int,
        verdict: Verdict,
        text: str,
        by: str = MAINTAINER,
        path: str | None = None,
        line: int = 1,
    ) -> None:
        """With a `path`, the text is an inline comment."""

    def dismiss_reviews(self, number: int) -> None: ...
    def set_status(self, commit: str, state: Status, context: str = "ci") -> None: ...
    def pulls(self) -> list[Pull]: ...
    def merge(self, number: int) -> None: ...
    def close(self, number: int) -> None: ...
    def forbid_squash(self) -> None: ...
    def head_of(self, branch: str) -> str | None: ...
    def branches(self) -> list[str]: ...
