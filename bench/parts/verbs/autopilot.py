"""The autopilot's verbs and routes, on a repository that it has worked on for a while."""

import json
import random
import subprocess
import sys
import time
from contextlib import closing

from autopilot.model import Model
from autopilot.project import Project

from ...api import Api
from ...process import require, spawn, wait_until
from ...tendle import Tendle, binary
from .state import USUAL, as_user, sentence, write_files
from .stopwatch import Stopwatch

KEY = "--key=openai"


def take(daemon: Tendle, watch: Stopwatch, scale: int, rounds: int) -> None:
    dice = random.Random(scale)
    with Model() as model:
        project = Project(as_user(daemon), model)
        write_files(project.top, USUAL["files"] * scale, dice)
        project.policy({"behavior.max_cycles_per_day": 0, "dream_tools.threshold": 1000})
        for number in range(USUAL["autopilot turns"] * scale):
            project.task(sentence(dice))
            model.will(f"touch new{number}")
            project.turn("shipped", KEY)
        pilot = Tendle(daemon.home)
        pilot.variables = project.tendle.environment | {"PWD": str(project.top)}
        with watch.routes_of(daemon):
            for number in range(rounds):
                _work(pilot, project, watch, number)
                _dream(pilot, model, watch, number)
                _as_the_console(pilot, project.status()["session"])


def _work(pilot: Tendle, project: Project, watch: Stopwatch, number: int) -> None:
    watch.run(pilot, "autopilot setup --yes")
    project.write_policy({"gates.actions": ["git_push"]})
    watch.run(pilot, "autopilot task", f"Round {number}")
    project.model.will(f"touch round{number}")
    watch.run(pilot, "autopilot start", KEY)
    wait_until(project.gates, "the gate")
    pilot.run("approve", project.gates()["git_push"]["id"])
    project.until(lambda status: status["changes"][-1]["stage"] == "open")
    began, arguments = time.perf_counter(), [binary(), "autopilot", "watch"]
    with spawn(arguments, pilot.variables, subprocess.PIPE, sys.stderr.buffer) as watching:
        require(watching.stdout and watching.stdout.readline(), "`watch` printed nothing")
        watch.note("autopilot watch", (time.perf_counter() - began) * 1000)
    for words in ("status", "stop", "eval run", "eval report"):
        watch.run(pilot, f"autopilot {words}")


def _dream(pilot: Tendle, model: Model, watch: Stopwatch, number: int) -> None:
    text = f"gateway{number} timeout{number} happens on"
    notes = [{"id": f"d{number}{day}", "text": f"{text} {day}", "tier": "stm"} for day in "ab"]
    (pilot.home / "notes.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in notes))
    pilot.run("memory", "import", str(pilot.home / "notes.jsonl"))
    sources = [it["id"] for it in notes]
    model.will(lessons=[{"text": f"Lesson {it}{number}", "sources": sources} for it in "xyz"])
    dream = json.loads(watch.run(pilot, "autopilot dream run --json").output)["dream"]
    watch.run(pilot, "autopilot dream stats")
    watch.run(pilot, "autopilot dream replay", str(dream["number"]))
    for verb, draft in zip(("accept", "reject"), dream["drafts"], strict=False):
        watch.run(pilot, f"autopilot dream {verb}", draft["id"])


def _as_the_console(pilot: Tendle, name: str) -> None:
    path = f"autopilots/{name}"
    with closing(Api(pilot.socket)) as api:
        for read in ("autopilots", path, f"{path}/turns", f"{path}/changes"):
            api.get(read)
        draft = api.get(f"{path}/dreams")["items"][0]["drafts"][-1]
        api.post(f"{path}/drafts", id=draft["id"], accept=False)
        pinned = api.post(f"{path}/tasks", text="Later")
        api.delete(f"{path}/tasks?number={pinned['task']['number']}")
