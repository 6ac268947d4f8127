"""The commands of tour.txt, and the routes that no command asks for."""

import json
import re
import shlex
from contextlib import closing
from pathlib import Path
from typing import Any

from ...api import Api
from ...process import require
from ...tendle import Tendle
from ..app.terminal import opened
from ..memory.routes import tool_call
from .stopwatch import Stopwatch

TOUR = [
    line
    for line in Path(__file__).with_name("tour.txt").read_text().splitlines()
    if line and not line.startswith("#")
]
EXAMPLE = Path(__file__).parents[3] / "examples/echo"
STEP = re.compile(r"(~?)(?:(\w+)=(\S+) )?(.*)")
# A stream is timed until its answer begins, as every route is.
READS = (
    "fleet",
    "sessions/agent/transcript",
    "sessions/box/transcript",
    "sessions/box/progress",
    "usage/chart?by=day",
    "usage/chart?by=session",
    "whoami",
    "limits",
)
RECALL = tool_call("memory_recall", cue="who will merge4 the schema9")


def _part(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document[int(key) if key.isdigit() else key]
    return document


def take(daemon: Tendle, watch: Stopwatch, number: int) -> None:
    known: dict[str, object] = {"n": number, "example": shlex.quote(str(EXAMPLE))}
    for line in TOUR:
        step = STEP.fullmatch(line)
        assert step
        is_aside, name, path, words = step.groups()
        done = daemon.run(*["--json"] * bool(name), *shlex.split(words.format(**known)))
        if name:
            known[name] = _part(json.loads(done.output), path)
        if not is_aside:
            watch.note(words, done.ms)
    for read in READS:
        with closing(Api(daemon.socket)) as api:
            api.request("GET", f"/v1/{read}")
            answer = api.getresponse()
            require(answer.status == 200 and answer.readline(), f"GET {read} failed")
    with closing(Api(daemon.socket)) as api:
        api.post("sessions/box/gates", id=f"g{number}", action="ask", title="May I?", detail="")
        api.delete(f"sessions/box/gates?id=g{number}&expired=false")
    _with_stdin(daemon, watch, number)
    _at_a_terminal(daemon, watch, number)


def _with_stdin(daemon: Tendle, watch: Stopwatch, number: int) -> None:
    recalled = daemon.shell(f"echo '{RECALL}' | \"$0\" mcp")
    require("structuredContent" in recalled.output, f"mcp answered {recalled.output}")
    watch.note("mcp", recalled.ms)
    daemon.shell(f'echo hello | "$0" run --name cat{number} --isolation none -- cat')
    daemon.run("start", f"cat{number}")
    with closing(Api(daemon.socket)) as api:
        api.post(f"sessions/cat{number}/sigint")
    daemon.run("remove", f"cat{number}", "--force", "--delete")
    restored = daemon.shell(f'TENDLE_HOME=../restored "$0" backup restore ../backup{number}.tar')
    watch.note("backup restore", restored.ms)
    daemon.shell("rm -r ../restored")


def _at_a_terminal(daemon: Tendle, watch: Stopwatch, number: int) -> None:
    with opened(daemon, "attach", "shell") as terminal:
        watch.note("attach shell", terminal.ms_until("$", terminal.began))
        terminal.press(f"echo $(({number} + 7000))\r", str(number + 7000))
    with closing(Api(daemon.socket)) as api:
        api.post("sessions/shell/resize", size={"rows": 24, "columns": 80}, redraw=True)
