"""Claude Code, from an issue on Gitea to its merge."""

from autopilot.model import Model, reporting
from autopilot.project import Project
from forges.gitea import Gitea
from harness.agents import KINDS, Agent
from harness.tendle import Tendle
from provider.deeds import Command
from provider.server import Provider

LESSON = "Greetings live in notes.txt, one to a line."


def test_claude_code_takes_an_issue_through_review_to_its_merge(
    gitea: Gitea, provider: Provider, model: Model, sandbox: Tendle
) -> None:
    claude = Agent(KINDS["claude"], sandbox, provider)
    claude.start()
    sandbox.do("remove", "--force", "--delete", claude.name)
    project = Project(sandbox, model, gitea)
    project.policy({"agent.kind": "claude", "agent.command": None})
    issue = gitea.open_issue("Add a greeting", "Say hello in the notes.", labels=["tendle"])

    report = {"title": "Greet the reader", "summary": "Adds a greeting.", "lessons": [LESSON]}
    provider.deeds["Say hello"] = Command(reporting("echo hello >>notes.txt", **report))
    first = project.turn("shipped")
    [pull] = gitea.pulls()
    assert (pull.title, pull.state) == ("Greet the reader", "open")
    assert f"Closes #{issue}" in pull.body
    assert project.show(pull.branch, "notes.txt") == "first\nhello"
    assert first["dollars"] == sandbox.report("usage")["totals"]["total_dollars"] > 0
    assert LESSON not in next(turn.request for turn in provider.turns if turn.can_act)

    gitea.review(pull.number, "request_changes", "Make the greeting louder.", path="notes.txt")
    louder = reporting("sed -i s/hello/HELLO/ notes.txt", title="Shout", reply="It is louder now.")
    provider.deeds["greeting louder"] = Command(louder)
    seen = len(provider.turns)
    # A fresh start hands on nothing but memory.
    assert project.turn("shipped", "--fresh")["kind"] == "review"
    assert LESSON in next(turn.request for turn in provider.turns[seen:] if turn.can_act)
    assert project.show(pull.branch, "notes.txt") == "first\nHELLO"
    assert [it.body.split("\n")[0] for it in gitea.comments(pull.number)] == ["It is louder now."]

    seen = len(provider.turns)
    gitea.review(pull.number, "approve", "")
    gitea.set_status(gitea.pulls()[0].head, "success")
    assert "permissions.merge is off" in project.once()["changes"][0]["note"]
    project.policy({"permissions.merge": True})
    project.start()
    project.until(lambda _: gitea.pulls()[0].state == "merged")
    assert project.show("main", "notes.txt") == "first\nHELLO"
    project.until(lambda _: gitea.issues()[0].state == "closed")
    assert len(provider.turns) == seen
    assert model.prompts == []
