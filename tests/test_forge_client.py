"""The forge client, against a real Gitea and against a stand-in that is held to GitHub's API."""

import json
import subprocess
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from forges.client import Checkout, Client
from forges.front import Answer, Front
from forges.gitea import Gitea
from forges.gitea_server import GiteaServer
from forges.github import GitHub
from forges.github_server import TOKENS
from forges.github_state import APP
from forges.hub import BOT, MAINTAINER, OWNER, PILOT, STRANGER, Hub
from harness.waiting import wait_until

BRANCH = "tendle/naïve#1+x"
TOKEN, UNAVAILABLE, REFUSED = "forge_token_refused", "forge_unavailable", "forge_refused"
on_github = pytest.mark.parametrize("hub", ["github"], indirect=True)
on_gitea = pytest.mark.parametrize("hub", ["gitea"], indirect=True)


@pytest.fixture
def forge(hub: Hub, tmp_path: Path) -> Client:
    return Client(hub, tmp_path / "cache")


@pytest.fixture
def checkout(hub: Hub, tmp_path: Path) -> Checkout:
    return Checkout(hub, tmp_path / "checkout")


@pytest.fixture
def head(checkout: Checkout) -> str:
    return checkout.push(BRANCH, "first\nsecond\n")


@pytest.fixture
def pull(forge: Client, head: str) -> int:
    return int(forge("ensure_pull", BRANCH, "main", "Add a line", "Why.")["number"])


def merge_when_ready(forge: Client, pull: int, head: str) -> str:
    wait_until(lambda: "merged" in forge("merge", pull, head), "the forge merges")
    return str(forge("merge", pull, head)["merged"]["commit"])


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


def test_a_lost_reply_makes_no_second_pull(hub: Hub, forge: Client, head: str) -> None:
    call = ("ensure_pull", BRANCH, "main", "Add a line", "Why.")
    hub.after("POST", "/pulls$", lambda: None)
    assert forge.error(*call) == UNAVAILABLE
    found = forge(*call)
    assert (found["state"], found["head"], found["target"]) == ("open", head, "main")
    assert forge("pull", found["number"]) == found
    hub.close(found["number"])
    assert forge(*call)["state"] == "closed"
    assert [(it.branch, it.title, it.body) for it in hub.pulls()] == [(BRANCH, *call[3:])]


def test_an_old_merged_pull_is_found_without_its_branch(
    hub: Hub, forge: Client, checkout: Checkout, pull: int
) -> None:
    hub.merge(pull)
    checkout.git("push", hub.push_url, f":{BRANCH}", *(f"{BRANCH}:later-{n}" for n in range(3)))
    for n in range(3):
        assert forge("ensure_pull", f"later-{n}", "main", "Later", "")["number"] != pull
    found = forge("ensure_pull", BRANCH, "main", "Again", "")
    assert found["state"] == {"merged": {"commit": hub.head_of("main")}}


def test_an_old_pull_is_found_whose_target_has_a_slash(
    hub: Hub, forge: Client, checkout: Checkout, head: str
) -> None:
    checkout.git("push", hub.push_url, "main:release/1", *(f"{BRANCH}:b{n}" for n in range(3)))
    calls = [("ensure_pull", it, "release/1", "Change", "") for it in (BRANCH, "b0", "b1", "b2")]
    numbers = [forge(*call)["number"] for call in calls]
    hub.close(numbers[0])
    assert forge(*calls[0])["number"] == numbers[0]


def test_a_forks_pull_is_not_ours(hub: GitHub | Gitea, forge: Client, head: str) -> None:
    if isinstance(hub, Gitea):
        hub.api("POST", "/forks", {}, STRANGER)
        wish = {"head": f"{STRANGER}:{BRANCH}", "base": "main", "title": "From a fork"}
        theirs = hub.api("POST", "/pulls", wish, STRANGER)["number"]
    else:
        theirs = hub.open_pull_from_fork(BRANCH)
    assert forge("ensure_pull", BRANCH, "main", "Ours", "")["number"] != theirs


def test_a_lost_reply_makes_no_second_comment(hub: Hub, forge: Client) -> None:
    number = hub.open_issue("Task")
    hub.after("POST", "/comments$", lambda: None)
    assert forge.error("ensure_comment", number, "Done.") == UNAVAILABLE
    for _ in range(30):
        forge("ensure_comment", number, "Done.")
    forge("ensure_comment", number, "More.")
    seen = [(it["body"], it["is_ours"]) for it in forge("comments", number)]
    assert seen == [("Done.", True), ("More.", True)]


def test_a_lost_reply_makes_no_second_issue(hub: Hub, forge: Client) -> None:
    hub.after("POST", "/issues$", lambda: None)
    assert forge.error("ensure_issue", "Flaky", "Once.") == UNAVAILABLE
    [issue] = hub.issues()
    hub.close(issue.number)
    for n in range(4):
        forge("ensure_issue", f"Other {n}", "")
    assert forge("ensure_issue", "Flaky", "In other words.") == issue.number
    assert [it.labels for it in hub.issues()] == [[]] * 5


def test_a_marker_counts_only_from_the_tokens_user(hub: Hub, forge: Client) -> None:
    first, second = hub.open_issue("One"), hub.open_issue("Two")
    forge("ensure_comment", first, "Done.")
    marked = hub.comments(first)[0].body
    hub.comment(second, marked, STRANGER)
    hub.comment(second, marked, BOT)
    hub.comment(second, "\n".join(f"> {line}" for line in marked.splitlines()), PILOT)
    forge("ensure_comment", second, "Done.")
    assert [it["is_ours"] for it in forge("comments", second)] == [False, False, False, True]
    # A comment's text and an issue's title give the same marker.
    spoof = hub.open_issue("Done.", marked, STRANGER)
    assert forge("ensure_issue", "Done.", "") != spoof


@on_github
def test_an_apps_token_knows_its_comments_and_asks_its_name_once(
    hub: GitHub, forge: Client
) -> None:
    forge.environment = {"GH_TOKEN": TOKENS[APP]}
    forge("check_access")
    number = hub.open_issue("Task")
    hub.after("POST", "/comments$", lambda: None)
    assert forge.error("ensure_comment", number, "Done.") == UNAVAILABLE
    forge("ensure_comment", number, "Done.")
    forge("ensure_comment", number, "More.")
    hub.comment(number, hub.comments(number)[0].body, BOT)
    assert [it["is_ours"] for it in forge("comments", number)] == [True, True, False]
    assert [it.status for it in hub.requests if it.path.endswith("/user")] == [403]


def test_a_lost_reply_to_a_merge_is_still_a_merge(
    hub: Hub, forge: Client, head: str, pull: int
) -> None:
    def is_merged() -> bool:
        hub.after("PUT" if hub.kind == "github" else "POST", "/merge$", lambda: None)
        assert forge.error("merge", pull, head) == UNAVAILABLE
        return hub.pulls()[0].state == "merged"

    wait_until(is_merged, "the forge merges")
    assert forge("merge", pull, head) == {"merged": {"commit": hub.head_of("main")}}


@pytest.mark.parametrize("parents", [1, 2])
def test_a_merge_is_a_squash_where_that_is_allowed(
    hub: Hub, forge: Client, checkout: Checkout, head: str, pull: int, parents: int
) -> None:
    if parents == 2:
        hub.forbid_squash()
    commit = merge_when_ready(forge, pull, head)
    checkout.git("fetch", hub.push_url, "main")
    assert len(checkout.git("rev-parse", f"{commit}^@").split()) == parents
    assert checkout.git("show", "FETCH_HEAD:notes.txt") == "first\nsecond"


def test_the_forge_refuses_a_head_that_moves_at_the_last_moment(
    hub: Hub, forge: Client, checkout: Checkout, head: str, pull: int
) -> None:
    heads = [head]

    def is_refused_for_its_head() -> bool:
        def move() -> None:
            heads.append(checkout.push(BRANCH, str(len(heads))))
            # Gitea refuses every merge while it looks at a push.
            if isinstance(hub, Gitea):
                wait_until(lambda: hub.api("GET", f"/pulls/{pull}")["mergeable"], "it has looked")

        hub.before("PUT" if hub.kind == "github" else "POST", "/merge$", move)
        return "head" in forge("merge", pull, heads[-1])["refused"].lower()

    wait_until(is_refused_for_its_head, "the forge names the head")
    assert len(heads) > 1
    assert all("moved" in forge("merge", pull, stale)["refused"] for stale in (head, ""))
    assert hub.pulls()[0].state == "open"


def test_a_conflict_or_a_closed_pull_is_refused(
    hub: Hub, forge: Client, checkout: Checkout, head: str, pull: int
) -> None:
    base = checkout.push("main", "other\n")
    for _ in range(2):
        assert "refused" in forge("merge", pull, head)
    hub.close(pull)
    assert "closed" in forge("merge", pull, head)["refused"]
    assert hub.head_of("main") == base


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
