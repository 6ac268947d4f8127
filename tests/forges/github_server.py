"""What all of the stand-in's routes share: logins, pages, ETags, rate limits and validation."""

import base64
import hashlib
import json
import math
import tempfile
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

from forges import openapi
from forges.bare import Bare
from forges.front import Answer, Call, Front, Server
from forges.github_routes import Refusal, Routes
from forges.github_state import APP, REPOSITORY, State
from forges.hub import MAINTAINER, OWNER, PILOT, STRANGER
from forges.openapi import Json, Operation, Violation

API = "/api/v3"
TOKENS = {login: f"made-up-token-{n}" for n, login in enumerate((PILOT, MAINTAINER, STRANGER, APP))}
HOURLY = 5000


class GitHubServer(Front):
    def __init__(self, page_size: int = 3) -> None:
        openapi.description()
        self.page_size = page_size
        # Where a request or a reply departed from GitHub's description.
        self.violations: list[str] = []
        # The ids of operations that the token lacks the right to.
        self.withheld: set[str] = set()
        self.lock = threading.RLock()
        self._used = 0
        self._exhausted_until = 0
        self._checked: dict[tuple[Operation, int, str], bytes] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="github-", ignore_cleanup_errors=True)
        super().__init__(self._answer)
        self.state = State(Bare(Path(self._scratch.name)), self.url)
        self._faultless = Server(self._answer)
        path = f"{OWNER}/{REPOSITORY}.git"
        self.origin = f"{self.url}/{path}"
        login = f"{MAINTAINER}:{TOKENS[MAINTAINER]}"
        self.push_url = f"http://{login}@127.0.0.1:{self._faultless.server_port}/{path}"
        self.environment = {"GH_TOKEN": TOKENS[PILOT]}

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._faultless.stop()
        self._scratch.cleanup()

    def exhaust_rate_limit(self, seconds: float) -> None:
        self._exhausted_until = math.ceil(time.time() + seconds)

    def _answer(self, call: Call) -> Answer:
        by = login_of(call)
        if by is None:
            headers = {"www-authenticate": 'Basic realm="GitHub"', "x-github-request-id": "1"}
            return Answer.of(401, {"message": "Bad credentials"}, headers)
        with self.lock:
            if call.path.startswith(f"/{OWNER}/{REPOSITORY}.git/"):
                if by == STRANGER and "receive-pack" in call.path:
                    return Answer(403)
                answer = self.state.bare.serve(call, by)
                if call.path.endswith("/git-receive-pack"):
                    self.state.follow_branches()
                return answer
            try:
                answer = self._api(call, by)
            except (Violation, LookupError, ValueError) as error:
                self.violations.append(f"{call.method} {call.path}: {error!r}")
                return Answer.of(500, {"message": repr(error)})
            self._used += answer.status != 304
            answer.headers |= self._rate_limit()
            return answer

    def _rate_limit(self) -> dict[str, str]:
        is_out = time.time() < self._exhausted_until
        next_hour = (int(time.time()) // 3600 + 1) * 3600
        return {
            "x-ratelimit-limit": str(HOURLY),
            "x-ratelimit-remaining": str(0 if is_out else max(HOURLY - self._used, 1)),
            "x-ratelimit-reset": str(self._exhausted_until if is_out else next_hour),
        }

    def _api(self, call: Call, by: str) -> Answer:
        path, _, query = call.path.partition("?")
        if not path.startswith(API) or "user-agent" not in call.headers:
            raise Violation("not below the API's path, or without a User-Agent")
        path = path.removeprefix(API)
        operation = openapi.find(call.method, path)
        given = operation.arguments(path, query, call.body)
        name = operation.facts["operationId"]
        try:
            if time.time() < self._exhausted_until:
                raise Refusal(403, "API rate limit exceeded")
            if (given.get("owner", OWNER), given.get("repo", REPOSITORY)) != (OWNER, REPOSITORY):
                raise Refusal(404, "Not Found")
            if name in self.withheld:
                raise Refusal(403, "Resource not accessible by personal access token")
            value = Routes(self.state, given, by).table()[name]()
        except Refusal as refusal:
            error = {"message": refusal.message, "documentation_url": self.url}
            return self._checked_answer(operation, refusal.status, error)
        if call.method != "GET":
            return self._checked_answer(operation, 201 if call.method == "POST" else 200, value)

        value, link = self._page(call, operation, given, value)
        answer = self._checked_answer(operation, 200, value)
        # As on GitHub, the tag covers only the body. But no client can tell that a page is full
        # when we made it shorter than it asked, so then the tag covers the link too.
        covered = link if self.page_size < given.get("per_page", 30) else ""
        tag = f'W/"{hashlib.sha256(answer.body + covered.encode()).hexdigest()}"'
        if call.headers.get("if-none-match") == tag:
            return Answer(304, {"etag": tag})
        answer.headers |= {"etag": tag, **({"link": link} if link else {})}
        return answer

    def _page(self, call: Call, operation: Operation, given: Json, value: Any) -> tuple[Any, str]:
        names = {openapi.resolve(it)["name"] for it in operation.facts.get("parameters", [])}
        if "per_page" not in names:
            return value, ""
        key = "page" if "page" in names else "after"
        number, size = int(given.get(key, 1)), min(given.get("per_page", 30), self.page_size)
        field = None if isinstance(value, list) else list(value)[-1]
        items = value[field] if field else value
        page = items[(number - 1) * size : number * size]
        path, _, query = call.path.partition("?")
        links = [("prev", number - 1)] if number > 1 else []
        links += [("next", number + 1)] if number * size < len(items) else []
        link = ", ".join(
            f'<{self.url}{path}?{urlencode(dict(parse_qsl(query)) | {key: to})}>; rel="{relation}"'
            for relation, to in links
        )
        return ({**value, field: page} if field else page), link

    def _checked_answer(self, operation: Operation, status: int, value: Any) -> Answer:
        # Validation is slow, and a poll gets the same answers again and again.
        key = (operation, status, json.dumps(value))
        if key not in self._checked:
            schema = operation.reply_schema(status)
            value = openapi.complete(schema, value)
            openapi.validate(schema, value)
            self._checked[key] = json.dumps(value).encode()
        return Answer(status, {"content-type": "application/json"}, self._checked[key])


def login_of(call: Call) -> str | None:
    scheme, _, token = call.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        token = base64.b64decode(token).decode().partition(":")[2]
    return next((login for login, known in TOKENS.items() if known == token), None)
