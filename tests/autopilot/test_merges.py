"""It merges only what is allowed, green and unchanged, and then watches."""

import pytest

from autopilot.project import Project
from forges.github import GitHub
from forges.hub import Hub, Pull

ON_GITHUB = pytest.mark.parametrize("hub", ["github"], indirect=True)


def green_pull(project: Project, hub: Hub, script: str = "echo second >>notes.txt") -> Pull:
    hub.set_status(project.ship(script)["commit"], "success")
    return hub.pulls()[-1]


def note(project: Project) -> str:
    return str(project.idle()["changes"][-1]["note"])


def merged(project: Project, hub: Hub, pull: Pull) -> str:
    """Gitea refuses for a moment after any push."""

    def commit() -> str | None:
        return next(it.merge_commit for it in hub.pulls() if it.number == pull.number)

    project.until(lambda _: project.idle() and commit())
    return str(commit())


@pytest.fixture
def merging(hosted: Project) -> Project:
    hosted.policy({"permissions.merge": True})
    return hosted


def test_it_waits_for_ci_and_for_whoever_asked_for_changes(merging: Project, hub: Hub) -> None:
    head = merging.ship()["commit"]
    [pull] = hub.pulls()
    hub.set_status(head, "pending")
    assert note(merging) == "it waits for CI"
    hub.set_status(head, "failure")
    merging.model.will(action="answer", summary="It is flaky.")
    merging.turn("answered")
    assert note(merging) == "CI is red"
    hub.set_status(head, "success")
    hub.review(pull.number, "request_changes", "Not like this.")
    merging.model.will(action="answer", reply="I think it is right.")
    merging.turn("answered")
    assert note(merging) == "maintainer has requested changes"
    assert hub.pulls()[0].state == "open"
    hub.review(pull.number, "approve", "")
    assert merged(merging, hub, pull) == hub.head_of("main")


@pytest.mark.parametrize("moment", ["before it looks", "as it merges"])
def test_a_head_that_has_moved_is_not_merged(merging: Project, hub: Hub, moment: str) -> None:
    pull = green_pull(merging, hub)

    def push() -> None:
        merging.git("fetch", hub.push_url, pull.branch)
        merging.git("switch", "--detach", "FETCH_HEAD")
        hub.set_status(merging.commit({"extra.txt": "unchecked\n"}, pull.branch), "success")

    if moment == "as it merges":
        hub.before("PUT" if hub.kind == "github" else "POST", "/merge$", push)
    else:
        push()
    merging.until(lambda _: "somebody else has moved its head" in note(merging))
    assert hub.pulls()[0].state == "open"


@ON_GITHUB
def test_ci_that_has_not_begun_is_not_green(merging: Project, hub: Hub) -> None:
    merging.commit({".github/workflows/ci.yml": "on: pull_request\n"})
    merging.ship()
    assert note(merging) == "it waits for CI"


@ON_GITHUB
def test_a_migration_an_unchecked_commit_and_a_gate_wait_for_a_person(
    merging: Project, hub: Hub
) -> None:
    green_pull(merging, hub, "mkdir migrations; echo drop >migrations/1.sql")
    assert "merge_migrations is off" in note(merging)
    merging.policy({"permissions.merge_migrations": True, "gates.actions": ["pr_merge"]})
    assert "pr_merge waits" in note(merging)
    merging.tendle.do("deny", merging.gates()["pr_merge"]["id"])
    assert "pr_merge was denied" in note(merging)
    merging.policy({"check.command": "", "gates.actions": []})
    green_pull(merging, hub)
    assert "no check has passed" in note(merging)
    assert [pull.state for pull in hub.pulls()] == ["open", "open"]


@ON_GITHUB
def test_the_check_has_to_pass_on_the_merge_with_a_target_that_moved(
    merging: Project, hub: Hub
) -> None:
    green_pull(merging, hub, "echo second >>notes.txt")
    merging.commit({"check.sh": "! grep second notes.txt\n"})
    merging.model.will("sed -i s/second/2nd/ notes.txt")
    assert merging.turn("shipped")["kind"] == "conflict"
    [pull] = hub.pulls()
    assert pull.state == "open"
    hub.set_status(pull.head, "success")
    merged(merging, hub, pull)
    assert merging.show("main", "notes.txt") == "first\n2nd"


def test_a_merge_that_goes_red_is_mended_before_any_other(merging: Project, hub: Hub) -> None:
    merging.policy({"behavior.deploy_verification": "workflow_only"})
    commit = merged(merging, hub, green_pull(merging, hub))
    hub.set_status(commit, "pending")
    other = green_pull(merging, hub, "touch other.txt")
    assert "waits until main is green" in note(merging)
    hub.set_status(commit, "failure", context="the-deploy")
    merging.model.will("git checkout HEAD~ notes.txt")
    assert merging.turn("shipped")["title"].startswith("Mend main")
    assert "the-deploy" in merging.model.prompts[-1]
    mend = hub.pulls()[-1]
    hub.set_status(mend.head, "success")
    mended = merged(merging, hub, mend)
    assert hub.pulls()[1].state == "open"
    hub.set_status(mended, "success")
    merged(merging, hub, other)


@ON_GITHUB
@pytest.mark.parametrize(
    ("setting", "stages"),
    [("full", "verifying verifying"), ("fast", "verifying merged"), ("off", "merged merged")],
)
def test_what_is_watched_after_a_merge_is_the_policys_choice(
    merging: Project, hub: GitHub, setting: str, stages: str
) -> None:
    merging.policy({"behavior.deploy_verification": setting})
    commit = merged(merging, hub, green_pull(merging, hub))
    before = merging.change()["stage"]
    hub.set_status(commit, "success")
    hub.set_deployment(commit, "in_progress")
    assert f"{before} {merging.idle()['changes'][0]['stage']}" == stages


@ON_GITHUB
def test_a_mend_that_goes_red_too_is_the_last(merging: Project, hub: Hub) -> None:
    hub.set_status(merged(merging, hub, green_pull(merging, hub)), "failure")
    merging.model.will("touch guess.txt")
    merging.turn("shipped")
    hub.set_status(hub.pulls()[-1].head, "success")
    hub.set_status(merged(merging, hub, hub.pulls()[-1]), "failure")
    assert "needs a person" in note(merging)


@ON_GITHUB
def test_a_comment_that_it_could_not_deal_with_holds_the_merge(merging: Project, hub: Hub) -> None:
    pull = green_pull(merging, hub)
    hub.comment(pull.number, "This drops the table.")
    merging.model.will(action="decline")
    merging.turn("declined")
    assert "ended as declined" in note(merging)
    hub.comment(pull.number, "My mistake.")
    merging.model.will(action="answer")
    merging.turn("answered")
    merged(merging, hub, pull)


@ON_GITHUB
def test_the_policy_judges_where_a_merge_would_put_a_file(merging: Project, hub: Hub) -> None:
    merging.commit({"notes.txt": "".join(f"line {n}\n" for n in range(20))})
    green_pull(merging, hub)
    merging.git("mv", "notes.txt", "notes.tfvars")
    merging.commit({})
    assert "the policy refuses its merge" in note(merging)


@ON_GITHUB
def test_an_approved_merge_keeps_its_answer_while_it_waits(merging: Project, hub: Hub) -> None:
    merging.policy({"gates.actions": ["pr_merge"]})
    pull = green_pull(merging, hub)
    merging.idle()
    merging.tendle.do("approve", merging.gates()["pr_merge"]["id"])
    hub.set_status(pull.head, "pending")
    assert note(merging) == "it waits for CI"
    hub.set_status(pull.head, "success")
    merged(merging, hub, pull)


@ON_GITHUB
def test_a_held_turn_holds_no_merge(merging: Project, hub: Hub) -> None:
    head = merging.ship()["commit"]
    hub.set_status(head, "pending")
    merging.task()
    merging.model.will_refuse(429, "usage limit", {"retry-after": "3600"})
    merging.fails("upstream_failed")
    hub.set_status(head, "success")
    merging.fails("upstream_failed")
    assert hub.pulls()[0].state == "merged"
