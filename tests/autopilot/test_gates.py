"""Steps that wait for a person."""

from autopilot.project import Project
from forges.hub import Hub
from harness.waiting import wait_until


def test_gated_work_is_kept_is_not_redone_and_blocks_nothing(hosted: Project, hub: Hub) -> None:
    hosted.policy({"gates.actions": None})
    first = hosted.ship()
    gates = hosted.gates()
    assert "+second" in gates["git_push"]["detail"]
    hosted.ship("echo other >other.txt")
    assert (hosted.branches(), len(hosted.tendle.report("approvals")["approvals"])) == ([], 4)

    hosted.start()
    hosted.tendle.do("approve", gates["git_push"]["id"])
    hosted.until(lambda status: "pr_create" in status["changes"][0]["note"])
    assert (hub.head_of(first["branch"]), hub.pulls()) == (first["commit"], [])
    hosted.tendle.do("approve", gates["pr_create"]["id"])
    hosted.until(lambda _: hub.pulls())
    assert [pull.head for pull in hub.pulls()] == [first["commit"]]
    assert len(hosted.model.prompts) == 2
    hosted.tendle.do("deny", hosted.gates()["git_push"]["id"])
    wait_until(lambda: not hosted.gates(), "its other gate has ended")
    assert hosted.tendle.report("approvals", hosted.status()["session"])["approvals"] == []


def test_a_denied_push_ends_the_change_and_its_other_gate(hosted: Project) -> None:
    hosted.policy({"gates.actions": None})
    hosted.ship()
    hosted.tendle.do("deny", hosted.gates()["git_push"]["id"])
    assert hosted.idle()["changes"][0]["stage"] == "denied"
    assert (hosted.gates(), hosted.branches()) == ({}, [])


def test_a_denied_revision_leaves_the_pull_request_as_it_was(hosted: Project, hub: Hub) -> None:
    first = hosted.ship()
    hosted.policy({"gates.actions": ["git_push"], "permissions.merge": True})
    hub.comment(hub.pulls()[0].number, "Say more.")
    hosted.model.will("echo more >>notes.txt", title="Say more", reply="Done.")
    hosted.turn("shipped")
    gate = hosted.gates()["git_push"]
    assert gate["detail"].startswith("Say more") and "+second" not in gate["detail"]
    hosted.tendle.do("deny", gate["id"])
    hosted.idle()
    assert "its last revision was not pushed" in hosted.idle()["changes"][0]["note"]
    assert hub.pulls()[0].head == first["commit"]
    assert len(hub.comments(hub.pulls()[0].number)) == 1


def test_an_answer_outlasts_the_daemon(local: Project) -> None:
    local.policy({"gates.actions": ["git_push"]})
    change = local.ship()
    gate = local.gates()["git_push"]["id"]
    assert gate in local.tendle.do("status")
    assert local.tendle.attempt("approve", gate, "--always").returncode == 5
    local.tendle.do("approve", gate)
    assert "is approved" in local.change()["note"]
    local.tendle.kill_daemon()
    local.idle()
    assert local.branches() == [change["branch"]]


def test_a_gate_is_answered_in_the_middle_of_the_next_turn(local: Project) -> None:
    local.policy({"gates.actions": ["git_push"]})
    local.ship()
    seen = []

    def approve() -> None:
        local.tendle.do("approve", local.gates()["git_push"]["id"])
        wait_until(lambda: bool(local.branches()), "the branch is made")
        seen.append(local.status()["turn"]["number"])

    local.task()
    local.model.will("echo other >other.txt").meanwhile = approve
    local.turn("shipped")
    assert seen == [2]


def test_a_timeout_denies_only_if_the_policy_says_so(local: Project) -> None:
    local.policy({"gates.actions": ["git_push"], "gates.timeout_minutes": 0.0001})
    local.ship()
    assert local.idle()["changes"][0]["stage"] == "unpublished"
    local.write_policy({"gates.timeout_policy": "auto_deny"})
    assert local.idle()["changes"][0]["stage"] == "denied"
    assert (local.gates(), local.branches()) == ({}, [])


def test_a_person_hears_of_gates_and_not_of_failed_checks(local: Project) -> None:
    heard = local.tendle.scratch / "heard"
    local.tendle.do("notify", "set", "--command", f'echo "$TENDLE_KIND $TENDLE_MESSAGE" >>{heard}')
    local.policy({"gates.actions": ["git_push"]})
    local.task()
    local.model.will("echo BUG >notes.txt")
    local.model.will("echo fine >notes.txt")
    local.turn("shipped")
    wait_until(lambda: heard.exists() and "push" in heard.read_text(), "the notification comes")
    assert heard.read_text().startswith("approval.requested it asks to push ")
