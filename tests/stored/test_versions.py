"""Each version's state directory and backup open, with everything in them, and can be used."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pytest

from harness.team import Person, Team, password_of
from harness.tendle import Tendle, secret_of
from harness.waiting import wait_until
from provider.server import Provider
from stored import kept
from team.remote import state_of

ROOTS_SANDBOX_USER = 65_521
# These depend on the day or the place, or are prose, which any version may reword.
UNSTABLE = {"schema_version", "weight", "today", "checkout", "explanation", "effect", "note"}


@pytest.fixture(params=kept.versions())
def version(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture(params=["directory", "backup"])
def opened(request: pytest.FixtureRequest, anyones: Tendle, version: str) -> Tendle:
    """Nothing is at the path where it was made."""
    for name in (kept.DIRECTORIES, kept.BACKUP):
        shutil.copy(kept.FOLDER / version / name, anyones.scratch)
    unpack = f"tar --extract --same-permissions --no-same-owner -C .. -f ../{kept.DIRECTORIES}"
    if request.param == "backup":
        anyones.prepare(f"{unpack} workspace")
        anyones.do("backup", "restore", f"../{kept.BACKUP}")
    else:
        anyones.prepare(unpack)
        if os.geteuid() == 0 and not anyones.user:
            owner = f"{ROOTS_SANDBOX_USER}:{ROOTS_SANDBOX_USER}"
            anyones.prepare(f"chown -R {owner} ../state/sessions/*/files/*/")
    return anyones


def losses(old: Any, new: Any, path: str) -> Iterator[str]:
    """A later version may add keys, and events may follow."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - UNSTABLE:
            yield from losses(old[key], new.get(key, "nothing"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) <= len(new):
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from losses(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path} was {old!r}, and is {new!r}"


def assert_same_answers(tendle: Tendle, version: str) -> None:
    text = (kept.FOLDER / version / kept.ANSWERS).read_text()
    answers = json.loads(text.replace(str(kept.MADE_IN / "state"), str(state_of(tendle))))
    for look, old in answers.items():
        lines = tendle.do("--json", *look.split()).splitlines()
        assert list(losses(old, list(map(json.loads, lines)), look)) == []
    assert tendle.report("verify")["damaged"] == []


def assert_sandboxes_go_on(tendle: Tendle, provider: Provider) -> None:
    def spent() -> int:
        budgets = tendle.report("budget", "list")["budgets"]
        return int(next(it["spent"] for it in budgets if it["name"] == "night"))

    def work(session: str, times: int) -> list[str]:
        wait_until(lambda: tendle.do("logs", session).count("worked") == times, "it has worked")
        return tendle.inside("cat work.txt", session).split()

    before = spent()
    assert tendle.report("wake", "worker")["restored"] == "files"
    assert work("worker", 2) == ["walrus", "later", "walrus"]
    tendle.do("restore", "worker", "1")
    assert work("worker", 3) == ["walrus", "walrus"]
    tendle.do("wake", "twin")
    assert work("twin", 2) == ["walrus"] * 3
    assert [it.keys for it in provider.requests] == [(secret_of("openai"),)] * 3
    assert spent() > before

    tendle.do("apply", "done", "--into", ".")
    assert (tendle.workspace / "notes.txt").read_text() == "first\nagain\n"
    tendle.do("start", "done")
    tendle.do("wait", "done")
    assert tendle.inside("cat notes.txt", "done") == "first\nagain\nagain\n"


def assert_the_agent_remembers(tendle: Tendle) -> None:
    tendle.do("wake", "scribe")
    tendle.do("queue", "resume", "scribe", "--finding", "It is morning.")
    assert tendle.do("tell", "scribe", "date", "--wait").strip() == "apple banana cherry date"


def assert_a_member_signs_in_and_spends(tendle: Tendle) -> None:
    def balance() -> int:
        return int(ada.report("credit", "show")["balance"])

    with closing(Team(tendle, port=None)) as team:
        ada = Person(team, "ada", team.sign_in("ada", password_of("ada"))).tendle
        before = balance()
        ada.do("start", "hers")
        ada.do("wait", "hers")
        assert 0 < balance() < before, ada.do("logs", "hers")


def test_all_of_it_is_there_and_goes_on(opened: Tendle, version: str) -> None:
    assert_same_answers(opened, version)
    with Provider(kept.PROVIDER_PORT) as provider:
        assert_sandboxes_go_on(opened, provider)
        assert_a_member_signs_in_and_spends(opened)
    assert_the_agent_remembers(opened)

    hits = opened.report("memory", "recall", "releases")["hits"]
    assert [it["text"] for it in hits] == ["Releases are cut from main."]
    assert opened.report("autopilot", "task", "Add another")["task"]["number"] == 2
    opened.do("notify", "test")
    assert json.loads((opened.scratch / "notified").read_text())["kind"] == "test"


def test_the_version_at_hand_is_kept(keyless: Tendle) -> None:
    current = keyless.do("--version").split()[-1]
    assert current in kept.versions(), "run scripts/keep-state"
