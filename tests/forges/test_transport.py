"""What passes between the client and a forge: the cache, limits, failures, the token and text."""

import json
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from forges.cases import REFUSED, TOKEN, UNAVAILABLE, on_gitea, on_github
from forges.client import Client
from forges.front import Answer, Front
from forges.gitea import Gitea
from forges.github import GitHub
from forges.github_server import TOKENS
from forges.hub import BOT, MAINTAINER, PILOT, Hub
from harness.waiting import wait_until


@on_github
def test_an_idle_poll_is_only_304s(hub: GitHub, forge: Client, head: str, pull: int) -> None:
    for n in range(7):
        hub.open_issue(str(n), labels=["tendle"])
        hub.comment(pull, str(n))
    hub.set_check_run(head, "failure", annotations=[("a.py", 1, "wrong")])
    hub.withheld |= {"repos/list-deployments", "actions/list-workflow-runs-for-repo"}
    poll: list[tuple[object, ...]] = [("check_access",), ("alerts",), ("issues", "tendle")]
    poll += [("head_of", "main"), ("head_of", "gone"), ("pull", pull), ("feedback", pull)]
    poll += [("checks", head), ("deployments", head), ("can_write", BOT), ("can_write", "nobody")]
    first = [forge(*call) for call in poll]
    hub.requests.clear()
    assert [forge(*call) for call in poll] == first
    assert {(it.status, it.was_conditional) for it in hub.requests} == {(304, True)}


@on_github
def test_a_full_last_page_hides_no_new_one(hub: GitHub, forge: Client) -> None:
    hub.page_size = 100
    number = hub.open_issue("Task")
    for n in range(100):
        hub.comment(number, str(n))
    forge("comments", number)
    hub.requests.clear()
    assert len(forge("comments", number)) == 100
    assert {it.status for it in hub.requests} == {304}
    hub.comment(number, "New")
    assert forge("comments", number)[-1]["body"] == "New"


@on_github
def test_a_damaged_cache_costs_only_a_request(hub: GitHub, forge: Client) -> None:
    hub.open_issue("Task", labels=["tendle"])
    issues = forge("issues", "tendle")
    for file in forge.cache.iterdir():
        assert file.stat().st_mode & 0o077 == 0 and TOKENS[PILOT].encode() not in file.read_bytes()
        file.write_bytes(file.read_bytes().replace(b"Task", b"Tusk"))
    assert forge("issues", "tendle") == issues


@on_github
def test_nothing_is_asked_until_the_rate_limit_resets(hub: GitHub, forge: Client) -> None:
    hub.exhaust_rate_limit(3)
    assert forge.error("alerts") == forge.error("check_access") == UNAVAILABLE
    assert len(hub.requests) == 1
    wait_until(lambda: forge("retry_at") is None, "the limit resets")
    hub.add_alert("left-pad")
    assert len(forge("alerts")) == 1


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (403, {"retry-after": "500"}, 500),
        (503, {"retry-after": "300"}, 300),
        (429, {}, 60),
        (429, {"retry-after": "9" * 18}, 86_400),
        # The server's clock is far from ours.
        (
            403,
            {
                "x-ratelimit-remaining": "0",
                "x-ratelimit-reset": "900",
                "date": "Thu, 01 Jan 1970 00:00:00 GMT",
            },
            900,
        ),
    ],
)
def test_a_limit_lasts_as_long_as_the_forge_says(
    hub: Hub, forge: Client, status: int, headers: dict[str, str], seconds: int
) -> None:
    hub.fail_with(status, headers)
    started = time.time()
    assert forge.error("issues", "tendle") == forge.error("pull", 1) == UNAVAILABLE
    assert started - 1 <= forge("retry_at") / 1000 - seconds <= time.time()
    assert len(hub.requests) == 1


def test_each_failure_has_its_code_and_passes(hub: Hub, forge: Client) -> None:
    codes = {401: TOKEN, 403: TOKEN, 422: REFUSED, 500: UNAVAILABLE, 200: UNAVAILABLE}
    for status, code in codes.items():
        hub.fail_with(status)
        assert forge.error("issues", "tendle") == forge.error("check_access") == code
        assert forge.error("ensure_comment", 1, "Done.") == code
    hub.fail_with(None)
    forge("check_access")
    assert forge.error("pull", 99) == REFUSED


@on_github
def test_the_token_goes_to_no_other_origin(hub: GitHub, forge: Client) -> None:
    with Front(lambda _: Answer.of(200, [])) as other:
        away = {"location": other.url, "link": f'<{other.url}/2>; rel="next"'}
        answers = [
            Answer.of(301, [], away),
            Answer.of(200, [], away),
            Answer.of(200, [], {"link": '</again>; rel="next"'}),
            Answer.of(302, [], {"location": "/again"}),
            Answer.of(500, {"message": f"Your token is {TOKENS[PILOT]}"}),
            Answer(200, {}, b"<html>Sign in to the network</html>"),
            Answer(200, {}, b"[]" + b" " * (17 << 20)),
        ]
        with Front(lambda _: answers[0]) as odd:
            forge.url = odd.url
            while answers:
                assert forge.error("issues", "tendle") == UNAVAILABLE
                answers.pop(0)
        assert other.requests == []


@on_gitea
def test_a_renamed_repository_is_followed(hub: Gitea, forge: Client) -> None:
    number = hub.open_issue("Task")
    hub.name = hub.api("PATCH", "", {"name": "renamed"})["full_name"]
    forge("ensure_comment", number, "Done.")
    assert len(hub.comments(number)) == 1


@on_gitea
def test_inert_text_does_nothing_on_a_real_forge(hub: Gitea, forge: Client) -> None:
    number = hub.open_issue("Target")
    page = hub.api("GET", f"/issues/{number}")["html_url"]
    text = (
        f"@{MAINTAINER} &#64;{MAINTAINER} closes #{number} {hub.name}#{number} {page}\n\n"
        "<details>x</details> ![a](/a.png) [[b.png]]\n\n- ```\n  x\n\n$$\n\n````\nopen"
    )

    def effects(body: str) -> list[str]:
        before = len(hub.api("GET", f"/issues/{number}/timeline") or [])
        hub.open_issue("Source", body, PILOT)
        wish = {"Text": f"{body}\n\n**end**", "Mode": "comment", "Context": hub.name}
        html = hub.server.render(wish)
        found = [it for it in ("<details", "<img", f'/{MAINTAINER}"') if it in html]
        found += ["swallowed"] * ("<strong>end" not in html)
        return found + ["reference"] * (
            len(hub.api("GET", f"/issues/{number}/timeline") or []) - before
        )

    assert len(effects(text)) == 5
    assert effects(forge("inert", text)) == []


def test_the_stand_in_notices_what_github_does_not_describe() -> None:
    with GitHub() as github:

        def violation(method: str, path: str, body: object = None) -> str:
            url = f"{github.url}/api/v3/repos/owner/project{path}"
            data = None if body is None else json.dumps(body).encode()
            request = Request(
                url, data, {"authorization": f"Bearer {TOKENS[PILOT]}"}, method=method
            )
            with pytest.raises(HTTPError) as refusal:
                build_opener(ProxyHandler({})).open(request)
            refusal.value.close()
            return github.violations.pop()

        assert "unknown route" in violation("GET", "/tickets")
        assert "unknown route" in violation("DELETE", "/issues")
        assert "limit" in violation("GET", "/issues?limit=5")
        assert "'ajar'" in violation("GET", "/issues?state=ajar")
        assert "'base'" in violation("POST", "/pulls", {"head": "a"})
        assert "'colour'" in violation("POST", "/issues", {"title": "a", "colour": "red"})
        github.set_check_run("abc", "splendid")
        assert "splendid" in violation("GET", "/commits/abc/check-runs")
