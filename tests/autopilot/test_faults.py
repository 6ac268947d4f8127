"""Crashes, outages and stops lose no work and repeat no effect."""

import threading
from pathlib import Path

import pytest

from autopilot.project import Project
from forges.hub import Hub
from harness.waiting import wait_until


@pytest.mark.parametrize("effect", ["git-receive-pack", "pulls", "comments", "issues"])
def test_a_kill_just_after_an_effect_does_not_repeat_it(
    hosted: Project, hub: Hub, effect: str
) -> None:
    issue = hub.open_issue("Add a note", labels=["tendle"])
    hosted.model.will("echo second >>notes.txt", reply="On it.", issues=[{"title": "Another"}])
    hub.after("POST", f"/{effect}$", hosted.kill_loop)
    hosted.start()
    session = hosted.until(lambda status: status["last_turn"] and status["activity"] == "idle")[
        "session"
    ]
    assert hosted.tendle.report("show", session)["instance"]["restart_count"] == 1
    assert (len(hub.pulls()), len(hub.comments(issue)), len(hub.issues())) == (1, 1, 2)
    assert (len(hosted.branches()), len(hosted.model.prompts)) == (1, 1)


def test_a_kill_just_after_a_merge_still_leads_to_its_verification(
    hosted: Project, hub: Hub
) -> None:
    hosted.policy({"permissions.merge": True})
    hub.set_status(hosted.ship()["commit"], "success")
    hub.after("PUT" if hub.kind == "github" else "POST", "/merge$", hosted.kill_loop)
    hosted.start()
    hosted.until(
        lambda it: hub.pulls()[0].state == "merged" and it["changes"][0]["stage"] == "verifying"
    )


@pytest.mark.parametrize("victim", ["loop", "daemon"])
def test_a_turn_goes_on_after_a_kill(local: Project, victim: str) -> None:
    local.task()
    local.model.will("echo second >>notes.txt; sleep 1")
    local.start()
    wait_until(lambda: bool(local.model.prompts), "the model is called")
    local.until(lambda status: status["turn"]["calls"])
    local.kill_loop() if victim == "loop" else local.tendle.kill_daemon()
    status = local.until(
        lambda status: status["changes"] and status["changes"][0]["stage"] == "open"
    )
    assert (status["today"]["turns"], status["today"]["dollars"]) == (1, 10_000)
    assert local.show(local.branches()[0], "notes.txt") == "first\nsecond"


def test_stop_lets_the_turn_finish_and_begins_no_other(local: Project) -> None:
    answer = threading.Event()
    local.task()
    local.task()
    local.model.will("echo second >>notes.txt").meanwhile = answer.wait
    local.start("--turbo")
    wait_until(lambda: bool(local.model.prompts), "the model is called")
    assert local.tendle.attempt("autopilot", "start").returncode == 4
    assert local.tendle.report("autopilot", "stop")["state"] == "stopping"
    answer.set()
    status = local.until(lambda status: status["state"] == "stopped")
    assert (len(local.branches()), len(status["tasks"]), len(local.model.prompts)) == (1, 1, 1)


def test_after_stop_now_the_same_turn_goes_on_with_its_files(local: Project) -> None:
    local.task()
    local.model.will("echo second >>notes.txt # again")
    local.model.will("sleep 600")
    local.start()
    wait_until(lambda: len(local.model.prompts) == 2, "the agent is at work")
    assert local.tendle.report("autopilot", "stop", "--now")["state"] == "stopped"
    assert local.tendle.sandboxed_processes() == []
    local.model.will("echo third >>notes.txt")
    assert local.turn("shipped")["number"] == 1
    assert local.show(local.branches()[0], "notes.txt") == "first\nsecond\nthird"


def test_no_stale_lock_blocks_a_start(local: Project) -> None:
    local.ship()
    own = Path(local.status()["commits"])
    for name in ("index", "HEAD", "config", "packed-refs", "refs/target", "refs/draft"):
        (own / f"{name}.lock").touch()
    local.commit({"new.txt": "new\n"})
    local.ship("echo other >other.txt")


def test_a_missing_or_expired_token_is_named_and_loses_no_work(hosted: Project, hub: Hub) -> None:
    hosted.task()
    hosted.model.will("echo second >>notes.txt").meanwhile = lambda: hub.fail_with(401)
    hosted.fails("forge_token_refused", 8)
    assert hosted.status()["problem"]["code"] == "forge_token_refused"
    hub.fail_with(None)
    [name] = hub.environment
    del hosted.tendle.environment[name]
    assert "there is no token" in hosted.fails("forge_token_refused", 8)
    hosted.tendle.environment |= hub.environment
    hosted.turn("shipped")
    assert (len(hub.pulls()), len(hosted.model.prompts)) == (1, 1)


def test_an_outage_is_waited_out(hosted: Project, hub: Hub) -> None:
    hosted.task()
    hosted.model.will("echo second >>notes.txt").meanwhile = lambda: hub.fail_with(503)
    hosted.start()
    status = hosted.until(lambda status: status["problem"])
    assert (status["state"], status["problem"]["code"]) == ("running", "forge_unavailable")
    hub.fail_with(None)
    hosted.until(lambda status: hub.pulls() and not status["problem"])
    assert len(hosted.model.prompts) == 1
