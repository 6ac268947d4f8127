"""What a turn costs beside its agent and its check, and what an idle poll asks of GitHub."""

import json
import os
import statistics
from collections import Counter
from typing import Any

from .. import report, tendle
from ..options import Options
from ..process import Finished, command, require
from .checkpoints.tree import generate

SIZES = (400, 40_000, 200_000)
TARGET_SIZE = 40_000
OPEN_PULLS = 5
CHANGED = [f"package-0/module-{number}/file-0.txt" for number in range(5)]
EDIT = f"for file in {' '.join(CHANGED)}; do date +%N >>$file; done"
# The least that a loop with a work tree for each turn does, without any sandbox or policy.
WITH_GIT = f"""git worktree add --quiet --detach ../turn main; cd ../turn; {EDIT}
    git add --all; git commit --quiet --message Turn; cd -; git worktree remove ../turn"""


class Project:
    def __init__(self, daemon: tendle.Tendle, files: int, **forge: str) -> None:
        self.daemon, self.top = daemon, daemon.home / "project"
        generate(self.top, files)
        keys = {
            "agent.kind": "acp",
            "agent.command": [os.environ["SCRIPTED_AGENT"]],
            "check.command": "true",
            "gates.actions": [],
            "permissions.strategic_work": False,
            **{f"forge.{key}": value for key, value in forge.items()},
        }
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        (self.top / ".tendle.toml").write_text("".join(lines))
        self.shell("""git config --global user.name Bench; git config --global user.email b@b.invalid
            git config --global gc.autoDetach false
            git init --quiet --initial-branch=main; git add --all; git commit --quiet -m First""")

    def shell(self, script: str) -> Finished:
        return command(["sh", "-ec", f'cd "$0"; {script}', str(self.top)], self.daemon.variables)

    def autopilot(self, *arguments: str) -> Finished:
        return self.daemon.run("--json", "autopilot", "-C", str(self.top), *arguments)

    def turn(self) -> float:
        self.autopilot("task", f"Change five files\ndo {EDIT}")
        done = self.autopilot("start", "--once")
        status: Any = json.loads(done.output)
        require(not status["tasks"] and status["changes"][-1]["stage"] == "open", done.output)
        return done.ms / 1000


def run(options: Options) -> None:
    report.text("## Autopilot")
    rows, targets = [], []
    for files in SIZES:
        with tendle.start(HF_HUB_OFFLINE="1") as daemon:
            project = Project(daemon, files)
            first, ours, gits, idle = project.turn(), [], [], []
            for _ in range(options.rounds):
                # The target moves, so that no turn finds its workspace ready.
                project.shell(
                    "git merge --quiet $(git branch --format='%(refname:short)' --no-merged)"
                )
                os.sync()
                ours.append(project.turn())
                idle.append(project.autopilot("start", "--once").ms / 1000)
                gits.append(project.shell(WITH_GIT).ms / 1000)
        turn, git = statistics.median(ours), statistics.median(gits)
        times = (f"{it:.2f} s" for it in (first, turn, max(ours), statistics.median(idle), git))
        rows.append([f"{files:,}", *times, report.ratio(turn, git)])
        if files == TARGET_SIZE:
            targets.append(report.under(f"A turn with {files:,} files", turn, 1, "s", 2))
    header = ["Files", "First turn", "Later turn", "Slowest", "Nothing to do", "git", "Ratio"]
    report.table(header, rows)
    report.targets(*targets, idle_poll())


def idle_poll() -> report.Target:
    # Only this part needs the stand-in, and what that imports.
    from forges.github import GitHub

    with (
        GitHub(page_size=100) as hub,
        tendle.start(HF_HUB_OFFLINE="1", **hub.environment) as daemon,
    ):
        project = Project(daemon, SIZES[0], kind=hub.kind, url=hub.url)
        project.shell(f"git remote add origin {hub.origin}; git push --quiet {hub.push_url} main")
        for _ in range(OPEN_PULLS):
            project.turn()
        for number in range(150):
            hub.open_issue(f"Issue {number}", by="stranger", labels=["tendle"])
        project.autopilot("start", "--once")
        hub.requests.clear()
        project.autopilot("start", "--once")
        answers = Counter(it.status if it.was_conditional else "plain" for it in hub.requests)
        require(not hub.violations, f"{hub.violations}")
    result = f"{answers[304]} of {answers.total()} answered 304"
    return report.Target("An idle poll of GitHub", result, "all", set(answers) == {304})
