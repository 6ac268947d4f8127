"""Each real agent over ACP. scripts/test runs Claude Code, and scripts/test-agents all five."""

import re
from pathlib import Path

import pytest

from harness.agents import CHOSEN, KINDS, Agent, put
from harness.checks import assert_only_bound_key_was_sent
from harness.tendle import SESSION, Tendle
from harness.waiting import wait_until
from provider.deeds import Command
from provider.server import Provider
from provider.turn import TEXT


@pytest.fixture(params=CHOSEN)
def agent(request: pytest.FixtureRequest, sandbox: Tendle, provider: Provider) -> Agent:
    sandbox.prepare("git init --quiet")
    return Agent(KINDS[request.param], sandbox, provider)


def test_it_acts_after_an_approval_and_not_after_a_denial(agent: Agent) -> None:
    tendle = agent.tendle
    put(tendle.workspace, agent.kind.lax_settings)
    put(tendle.home, {agent.kind.instructions: "Mind the walrus.\n"})
    agent.start()
    assert agent.provider.turns == []

    agent.tell("Write the first.", agent.write("first.txt"))
    asked = agent.request()
    assert asked["summary"] == "edit: first.txt"
    assert "\n+This is first.txt." in asked["detail"]
    assert agent.read("first.txt") == "missing\n"
    tendle.do("approve", asked["id"])
    assert agent.expect("succeeded")["answer"] == TEXT
    assert agent.read("first.txt") == "This is first.txt.\n"
    assert "Mind the walrus." in agent.prompt()

    agent.tell("Write the second.", agent.write("second.txt"))
    tendle.do("deny", agent.request()["id"])
    agent.expect("succeeded", "cancelled")
    assert agent.read("second.txt") == "missing\n"

    command = Command("echo 'once more' >> runs.txt")
    agent.tell("Run it.", command)
    asked = agent.request()
    assert asked["summary"] == f"execute: {command.text}"
    tendle.do("approve", asked["id"], "--always")
    agent.expect("succeeded")
    agent.do("Run it again.", command)
    assert agent.read("runs.txt") == "once more\n" * 2

    agent.tell("Run another.", Command("touch other.txt"))
    tendle.do("deny", agent.request()["id"])
    agent.expect("succeeded", "cancelled")
    assert agent.read("other.txt") == "missing\n"
    assert_only_bound_key_was_sent(agent.provider, agent.kind.provider)
    assert "tendle allow" not in agent.log()


def test_its_history_outlasts_a_park_and_is_rewound_by_a_restore(agent: Agent) -> None:
    tendle = agent.tendle
    agent.start("--approve", "edits", model=agent.kind.model)
    agent.do("Write the apple.", agent.write("apple.txt"))
    assert {turn.model for turn in agent.provider.turns if turn.can_act} == {agent.kind.model}

    in_memory = tendle.report("park", SESSION)["checkpoint"]
    assert in_memory["holds"] == "memory", in_memory
    tendle.wake()
    agent.do("Write the banana.", agent.write("banana.txt"))
    assert "Write the apple." in agent.prompt()

    in_files = tendle.report("park", SESSION, "--files-only")["checkpoint"]
    assert tendle.report("wake", SESSION)["restored"] == "files"
    agent.do("Write the cherry.", agent.write("cherry.txt"))
    assert all(f"Write the {it}." in agent.prompt() for it in ("apple", "banana"))
    assert agent.read("cherry.txt") == "This is cherry.txt.\n"

    for checkpoint, kept, lost in ((in_files, "banana", "cherry"), (in_memory, "apple", "banana")):
        restored = tendle.report("restore", SESSION, str(checkpoint["id"]))["restored"]
        assert restored == checkpoint["holds"]
        agent.do("Say what you did.")
        assert f"Write the {kept}." in agent.prompt()
        assert f"Write the {lost}." not in agent.prompt()
        assert agent.read(f"{lost}.txt") == "missing\n"
    assert {turn.model for turn in agent.provider.turns if turn.can_act} == {agent.kind.model}


def test_a_turns_own_checkpoint_has_that_turn_and_no_later_one(agent: Agent) -> None:
    agent.start("--approve", "edits")
    agent.do("Write the apple.", agent.write("apple.txt"))
    wait_until(lambda: "checkpoint" in agent.last(), "the turn is saved")
    checkpoint = agent.last()["checkpoint"]
    agent.do("Write the banana.", agent.write("banana.txt"))

    for options in ((), ("--files-only",)):
        agent.tendle.do("restore", SESSION, checkpoint, *options)
        agent.do("Say what you did.")
        assert "Write the apple." in agent.prompt() and TEXT in agent.prompt()
        assert "Write the banana." not in agent.prompt()
        assert agent.read("apple.txt banana.txt") == "This is apple.txt.\nmissing\n"


def test_a_turn_that_is_cut_short_says_why_and_the_next_one_works(agent: Agent) -> None:
    tendle, provider = agent.tendle, agent.provider
    agent.start()

    agent.tell("Write it.", agent.write("never.txt"))
    agent.request()
    tendle.do("interrupt", SESSION)
    agent.expect("cancelled")
    assert agent.read("never.txt") == "missing\n"

    provider.is_answering.clear()
    agent.tell("Think for long.")
    wait_until(lambda: "Think for long." in agent.prompt(), "the model is asked")
    tendle.do("interrupt", SESSION)
    agent.expect("cancelled")
    provider.is_answering.set()

    provider.refuses_keys = True
    agent.tell("Use a bad key.")
    assert "401" in agent.expect("failed")["cause"]
    provider.refuses_keys = False
    tendle.do("queue", "retry", SESSION)
    agent.expect("succeeded")

    tendle.do("key", "remove", agent.kind.provider)
    agent.tell("Use no key.")
    assert "key" in agent.expect("failed")["cause"]


def test_a_side_call_that_fails_does_not_fail_the_turn(agent: Agent) -> None:
    # As a server does that lacks the model with which the agent makes titles.
    agent.provider.refuses_side_calls = True
    agent.start()

    assert agent.do("Say hello.")["answer"] == TEXT


def test_a_budget_parks_a_turn_which_carries_on_after_a_raise(agent: Agent) -> None:
    agent.start("--approve", "edits", "--budget-tokens", "100")
    agent.tell("Write it.", agent.write("late.txt"))
    wait_until(
        lambda: re.search("] parked|instead of being parked", agent.log()) is not None, "it parks"
    )
    assert agent.tendle.state() == "parked", agent.log()
    assert agent.last()["state"] == "paused"

    agent.tendle.do("budget", "raise", SESSION, "--tokens", "1000000", "--resume")

    agent.expect("succeeded")
    assert agent.read("late.txt") == "This is late.txt.\n"


def test_on_the_host_it_asks_too_and_leaves_the_users_home_alone(agent: Agent) -> None:
    tendle = agent.tendle
    tendle.isolation = "none"
    skill = str(Path(agent.kind.instructions).with_name("skills") / "tusks/SKILL.md")
    about = "---\nname: tusks\ndescription: Polishes tusks.\n---\nGently.\n"
    put(tendle.home, {agent.kind.instructions: "Mind the walrus.\n", skill: about})

    def home() -> dict[Path, bytes | None]:
        return {it: it.read_bytes() if it.is_file() else None for it in tendle.home.rglob("*")}

    before = home()
    agent.start()
    agent.tell("Write it.", agent.write("here.txt"))
    tendle.do("approve", agent.request()["id"])
    agent.expect("succeeded")

    assert (tendle.workspace / "here.txt").read_text() == "This is here.txt.\n"
    assert "Mind the walrus." in agent.prompt() and "tusks" in agent.prompt()
    assert home() == before
