"""From no key to a fork, without leaving the app."""

import shutil

import pytest

from app.driver import AGENT, BACKSPACE, ENTER, ESCAPE, RIGHT, App, Opener, ctrl, pasted
from harness.tendle import Tendle
from provider.server import Provider

SECRET = "made-up-secret-of-the-story"
# A call costs about $0.00015.
BUDGET = "0.0003"


@pytest.fixture(params=["sandbox", "team"])
def user(request: pytest.FixtureRequest) -> Tendle:
    place = request.getfixturevalue(request.param)
    tendle: Tendle = place.admin.tendle if request.param == "team" else place
    shutil.copy(AGENT, tendle.workspace / "agent")
    return tendle


def start_with_a_new_key(app: App, provider: Provider) -> None:
    app.see("No sessions yet", "Press n")
    app.type("na")
    app.fill("Command", "./agent")
    app.fill("First task", "say **Hello** there")
    app.fill("Name", "job")
    app.fill("Budget, $", BACKSPACE + BUDGET)
    app.see("[add a key]")
    app.type(ENTER)
    app.see("Add a key")
    app.type(pasted(SECRET + "\n"))
    app.see("•" * len(SECRET))
    app.fill("Provider", RIGHT)
    app.fill("Address", provider.url + "/v1" + ENTER)


def test_the_story(user: Tendle, provider: Provider, open_app: Opener) -> None:
    app = open_app(user)
    start_with_a_new_key(app, provider)
    app.see("Hello there", "✓ instruction 1")

    app.type("write notes.txt a new line" + ENTER)
    app.see("It asks", "+a new line")
    app.see("y allow once")
    app.type("y")
    app.see("✓ instruction 2")
    assert user.inside("cat notes.txt") == "a new line\n"

    app.type("call;; call;; call;; call;; say Paid" + ENTER)
    app.see("It has reached its budget", "raise and resume")
    app.see_row("job", "parked")
    app.type(ESCAPE)
    app.see("1 needs you")
    app.see_row("! job", "at budget")
    app.type("r")
    app.fill("Add", "0.000001" + ENTER)
    app.see("Raised the budget of job by", "but job needs more")
    app.type("r")
    app.fill("Add", "$1")
    app.see("The limit becomes $1.00")
    app.type(ENTER)
    app.see("nothing needs you", "of $1.00", "job by $1.00.")
    app.type(ENTER)
    app.see("✓ instruction 3")

    app.command("/diff", "+a new line")
    app.command("/checkpoints", "tendle checkpoints job", "files")
    app.type(ESCAPE + "b" + ENTER)
    app.see("The queue is held", "forked from 'job'", "Ctrl-R decide")
    app.type(ctrl("r"))
    app.see("[resume] hold", "no instruction holds it")
    app.type(ENTER)
    app.see("The queue of job-fork goes on")
    app.type("history" + ENTER)
    app.see("[write notes.txt a new line]")

    app.leave()
    assert (user.state("job"), user.state("job-fork")) == ("running", "running")
    assert {request.keys for request in provider.requests} == {(SECRET,)}
    assert SECRET[:8].encode() not in app.written
