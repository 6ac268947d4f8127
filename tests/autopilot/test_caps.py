"""Caps, pacing and the breaker."""

import time
from datetime import datetime

from autopilot.project import Project


def moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def spend_on(project: Project, calls: int) -> None:
    """A turn of that many calls, at a cent each."""
    project.task()
    for _ in range(calls - 1):
        project.model.will("echo more >>notes.txt # again")
    project.model.will("echo last >>notes.txt")


def test_a_turn_ends_at_its_cap_and_is_not_tried_again(local: Project) -> None:
    local.policy({"behavior.max_cost_per_cycle": 0.035})
    spend_on(local, 10)
    last = local.turn("over_budget")
    assert 30_000 <= last["dollars"] <= 40_000
    assert last["commit"] and local.branches() == []
    local.idle()


def test_the_days_cap_holds_a_turn_without_losing_it(local: Project) -> None:
    local.policy({"behavior.max_cost_per_day": 0.035})
    spend_on(local, 6)
    assert "max_cost_per_day" in local.fails("budget_spent", 7)
    calls = len(local.model.prompts)
    local.fails("budget_spent", 7)
    assert len(local.model.prompts) == calls <= 4
    local.policy({"behavior.max_cost_per_day": 1})
    assert local.turn("shipped")["number"] == 1
    assert local.show(local.branches()[0], "notes.txt").endswith("last")
    assert (
        local.status()["today"]["dollars"]
        == local.tendle.report("usage")["totals"]["total_dollars"]
    )


def test_a_spent_pool_holds_a_turn_too(local: Project) -> None:
    local.tendle.do("budget", "set", "all", "--dollars", "0.025")
    spend_on(local, 5)
    assert "pool 'all'" in local.fails("budget_spent", 7)
    local.tendle.do("budget", "unset", "all")
    assert local.turn("shipped")["number"] == 1


def test_the_count_of_turns_begins_again_at_local_midnight(local: Project) -> None:
    local.policy({"behavior.max_cycles_per_day": 1})
    local.tendle.environment["TZ"] = "<-12>12"
    local.ship()
    local.task()
    assert "max_cycles_per_day" in local.fails("budget_spent", 7, "--fresh")
    # It is a day later there.
    local.tendle.environment["TZ"] = "<+12>-12"
    local.model.will("touch other.txt")
    local.turn("shipped")


def test_an_agent_that_changes_nothing_trips_the_breaker(local: Project) -> None:
    local.policy({"permissions.strategic_work": True})
    local.start("--turbo")
    status = local.until(lambda status: status["state"] == "halted")
    assert "3 turns have got nowhere" in status["problem"]["message"]
    local.tendle.attempt("wait", status["session"])
    assert (local.tendle.state(status["session"]), len(local.model.prompts)) == ("failed", 3)
    [need] = local.tendle.report("status")["attention"]
    assert "`tendle autopilot start`" in need["hint"]
    assert "starting afresh, after repeated failure" in local.log()
    assert "Turn 1," in local.model.prompts[1] and "Turn 1," not in local.model.prompts[2]

    local.fails("autopilot_halted")
    local.tendle.do("daemon", "stop")
    status = local.once("--fresh")
    assert (status["state"], status["today"]["turns"]) == ("stopped", 3)
    assert status["notes"][0].startswith("set aside")


def test_no_call_is_made_before_a_usage_limit_resets(local: Project) -> None:
    reset = int(time.time()) + 8
    limit = {"status": "rejected", "reset": str(reset)}
    headers = {f"anthropic-ratelimit-unified-{name}": it for name, it in limit.items()}
    # An agent may retry by itself, as the inner call does.
    retry = "import os, urllib.request as r; r.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', open('/tmp/call', 'rb').read())"
    call = '{"model": "gpt-4o", "max_tokens": 9, "messages": [{"content": "inner"}]}'
    local.model.will(
        f"""echo '{call}' >/tmp/call; for _ in 1 2; do python3 -c "{retry}"; done; touch new"""
    )
    local.model.will_refuse(429, "usage limit", headers)
    local.task()
    local.start("--turbo")
    local.until(lambda status: status["problem"] and "rate limit" in status["problem"]["message"])
    local.until(lambda status: status["last_turn"])
    assert local.model.times[1] < reset <= local.model.times[2]


def test_a_refused_turn_is_kept_until_the_reset_even_across_restarts(local: Project) -> None:
    local.task()
    local.model.will_refuse(429, "usage limit", {"retry-after": "3600"})
    local.fails("upstream_failed")
    local.tendle.kill_daemon()
    assert "the turn is kept" in local.fails("upstream_failed")
    assert "rate limit resets" in local.fails("upstream_failed", 1, "--fresh")
    assert len(local.model.prompts) == 1
    place = ("--provider", "openai", "--base-url", local.model.url)
    local.tendle.do("key", "add", "other", *place, stdin="another-made-up-key")
    assert "--key KEY" in local.fails("no_key_bound")
    local.turn("no_change", "--key", "other")


def test_a_server_error_is_waited_out_and_a_bad_key_is_not(local: Project) -> None:
    local.task()
    local.model.will_refuse(500, "broken")
    local.model.will("echo second >>notes.txt")
    local.start("--turbo")
    last = local.until(lambda status: status["last_turn"])["last_turn"]
    assert (last["number"], last["outcome"]) == (1, "shipped")
    assert local.model.times[1] - local.model.times[0] >= 5
    local.tendle.do("autopilot", "stop", "--now")
    local.task()
    local.model.will_refuse(401, "invalid key")
    assert "invalid key" in local.turn("failed")["reason"]


def test_pace_follows_the_rate_limit_headers(local: Project) -> None:
    headers = {"limit": "100", "remaining": "20", "reset": "15m0s"}
    local.task()
    local.model.will("touch new").headers = {
        f"x-ratelimit-{k}-tokens": v for k, v in headers.items()
    }
    ended = moment(local.turn("shipped")["ended_at"])
    local.task()
    local.start("--pace")
    status = local.until(lambda status: status["next_turn_at"])
    assert 590 < moment(status["next_turn_at"]) - ended <= 600
    local.tendle.do("autopilot", "stop", "--now")

    local.policy({"behavior.min_sleep": 500})
    local.start()
    local.until(lambda it: it["next_turn_at"] and abs(moment(it["next_turn_at"]) - ended - 500) < 1)
    local.tendle.do("autopilot", "stop", "--now")
    local.model.will("touch other")
    local.start("--turbo")
    local.until(lambda status: status["last_turn"]["number"] == 2)


def test_a_conversation_that_overflows_is_replaced_and_its_files_stay(local: Project) -> None:
    local.task()
    local.model.will("echo second >>notes.txt; touch ~/conversation # again")
    local.model.will_refuse(400, "prompt is too long: 210000 tokens > 200000 maximum")
    local.model.will("test ! -e ~/conversation && echo third >>notes.txt")
    last = local.turn("shipped")
    assert (last["number"], last["dollars"]) == (1, 20_000)
    assert local.show(local.branches()[0], "notes.txt") == "first\nsecond\nthird"
