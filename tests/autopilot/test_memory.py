"""Lessons, dreams and the evaluation."""

import re
from typing import Any

from autopilot.project import Project
from harness.agents import TOOLS

NOTES = {
    "flaky-1": "The upload test timed out on Monday because its port was busy.",
    "flaky-2": "The upload test passed once its port was chosen at random.",
    "style-1": "Reviewers reject changelog entries written in past tense.",
    "style-2": "Changelog entries use present tense, say reviewers.",
    "alone": "Kubernetes is irrelevant here.",
}
LESSON = "Tests must bind a random port."


def remember(project: Project) -> None:
    lines = (f'{{"id": "{id_}", "text": "{text}", "tier": "stm"}}\n' for id_, text in NOTES.items())
    project.tendle.do("memory", "import", "-", stdin="".join(lines))


def recalled(project: Project, cue: str) -> dict[str, str]:
    hits = project.tendle.report("memory", "recall", cue)["hits"]
    return {hit["text"]: hit["tier"] for hit in hits}


def dream(project: Project) -> Any:
    remember(project)
    lessons = [{"text": LESSON, "sources": ["flaky-1", "flaky-2"]}]
    edges = [{"from": "style-2", "relation": "supersedes", "to": "style-1"}]
    project.model.will(lessons=lessons, edges=edges, prune=["flaky-1"])
    return project.tendle.report("autopilot", "dream", "run")["dream"]


def test_a_lesson_reaches_the_next_prompt_and_the_turn_that_it_helps_reinforces_it(
    local: Project,
) -> None:
    local.ship(lessons=["A note ends in a newline."])
    [entry] = local.tendle.report("memory", "recall", "newline")["hits"]
    local.task("Add another note")
    local.model.will("touch other", helpful=[entry["id"]], promote=[entry["id"]])
    local.turn("shipped", "--fresh")
    assert f"[{entry['id']}] A note ends in a newline." in local.model.prompts[1]
    assert recalled(local, "newline") == {"A note ends in a newline.": "ltm"}


def test_a_turn_touches_only_what_it_was_shown_and_forgets_nothing(local: Project) -> None:
    remember(local)
    local.tendle.do("memory", "promote", "flaky-2")
    local.task("Mend the upload test")
    local.model.will("touch new", promote=["alone"], demote=["flaky-2"], prune=["flaky-1", "alone"])
    local.turn("shipped")
    assert set((recalled(local, "upload") | recalled(local, "Kubernetes")).values()) == {"stm"}
    [draft] = local.tendle.report("autopilot", "dream", "stats")["staged"]
    local.ship("touch other", accept=[draft["id"]])
    assert NOTES["flaky-1"] in recalled(local, "upload")
    local.tendle.do("autopilot", "dream", "accept", draft["id"])
    assert NOTES["flaky-1"] not in recalled(local, "upload")


def test_a_dream_stages_what_it_drafts_until_a_person_accepts_it(local: Project) -> None:
    dreamt = dream(local)
    groups = sorted(sorted(it["id"] for it in group) for group in dreamt["groups"])
    assert groups == [["flaky-1", "flaky-2"], ["style-1", "style-2"]]
    assert LESSON not in recalled(local, "random port")
    assert NOTES["style-1"] in recalled(local, "changelog")
    for verb, draft in (("accept", "1.1"), ("accept", "1.2"), ("reject", "1")):
        local.tendle.do("autopilot", "dream", verb, draft)
    assert recalled(local, "random port")[LESSON] == "ltm"
    assert NOTES["style-1"] not in recalled(local, "changelog")
    stats = local.tendle.report("autopilot", "dream", "stats")
    assert (stats["dreams"], stats["unresolved"], stats["dollars"]) == (1, 1, 10_000)
    assert stats["drafts"] == {"proposed": 0, "accepted": 2, "rejected": 1}
    assert "1.3  rejected by a person" in local.tendle.do("autopilot", "dream", "replay", "1")
    assert local.tendle.attempt("autopilot", "dream", "accept", "1.3").returncode == 3
    assert local.tendle.report("autopilot", "dream", "run")["dream"] is None


def test_with_the_embedding_model_unrelated_entries_still_stay_apart(local: Project) -> None:
    local.tendle.do("memory", "model", "--folder", str(TOOLS / "models/e5-small-v2"))
    groups = sorted(sorted(it["id"] for it in group) for group in dream(local)["groups"])
    assert groups == [["flaky-1", "flaky-2"], ["style-1", "style-2"]]


def test_a_later_turn_can_accept_a_draft(local: Project) -> None:
    dream(local)
    local.ship(accept=["1.1"], reject=["1.2"])
    assert f"[1.1] lesson: {LESSON}" in local.model.prompts[1]
    drafts = local.tendle.report("autopilot", "dream", "replay", "1")["dream"]["drafts"]
    assert [it["decided_by"] for it in drafts] == ["turn 2", "turn 2", None]
    assert recalled(local, "random port")[LESSON] == "ltm"


def test_it_dreams_by_itself_once_enough_is_unresolved(local: Project) -> None:
    remember(local)
    local.policy({"dream_tools.threshold": 6})
    local.idle()
    local.policy({"dream_tools.threshold": 5, "dream_tools.enabled": False})
    local.idle()
    local.policy({"dream_tools.enabled": True})
    local.model.will("ls -A", lessons=[{"text": "Made up.", "sources": ["nobody"]}])
    local.model.will("", lessons=[])
    local.turn("dreamt")
    assert "not one of the ids" in local.model.prompts[1]
    assert "notes.txt" not in local.log()
    local.idle()


def test_the_evaluation_says_where_the_money_went(local: Project) -> None:
    assert local.tendle.attempt("autopilot", "eval", "report").returncode == 3
    local.policy({"check.tries": 1})
    local.task("Add a note | now")
    local.model.will("touch Dockerfile").cents = 7
    local.turn("refused")
    local.model.will("touch new", lessons=["A note is a file.", "A note has one line."]).cents = 2
    local.turn("shipped")
    local.ship("touch other")
    [gone] = local.tendle.report("memory", "recall", "one line", "-k", "1")["hits"]
    local.tendle.do("memory", "forget", gone["id"])

    report = local.tendle.report("autopilot", "eval", "run", "--window-days", "2")
    assert (report["dollars"], report["dollars_per_pull_request"]) == (100_000, 50_000)
    assert [it["dollars"] for it in report["turns"]] == [70_000, 20_000, 10_000]
    assert [(it["turns"], it["dollars"]) for it in report["pull_requests"]] == [
        ([1, 2], 90_000),
        ([3], 10_000),
    ]
    assert sum(day["dollars"] for day in report["days"].values()) == 100_000
    assert report["outcomes"] == {"shipped": 2, "refused": 1}
    assert report["refusals"] == {"permissions.modify_infrastructure": [1]}
    assert "it ended as refused" in report["expensive"][0]["why"]
    assert (report["recall"]["found"], report["recall"]["misses"][0]["entries"]) == (
        1,
        [gone["id"]],
    )
    assert local.tendle.report("autopilot", "eval", "report") == report
    assert re.search(
        r"\| 1 \| Add a note \\\| now \| \$0.07 \|", local.tendle.do("autopilot", "eval", "report")
    )
