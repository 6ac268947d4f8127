"""Pull requests, comments, issues and merges happen once, even if a reply is lost."""

import pytest

from forges.cases import BRANCH, UNAVAILABLE, on_github
from forges.client import Checkout, Client
from forges.gitea import Gitea
from forges.github import GitHub
from forges.github_server import TOKENS
from forges.github_state import APP
from forges.hub import BOT, PILOT, STRANGER, Hub
from harness.waiting import wait_until


def merge_when_ready(forge: Client, pull: int, head: str) -> str:
    wait_until(lambda: "merged" in forge("merge", pull, head), "the forge merges")
    return str(forge("merge", pull, head)["merged"]["commit"])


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
