"""What the front ends are measured with: a thousand sessions, and a very long transcript."""

import json
from concurrent.futures import ThreadPoolExecutor

from .parts.agents.agent import Agent, Team
from .process import require
from .tendle import Tendle

SESSIONS = 1_000
RUNNING = 100
LINES = 100_000
LINES_IN_A_MESSAGE = 20


def name_of(number: int) -> str:
    return f"session-{number:04}"


def add_sessions(daemon: Tendle, count: int = SESSIONS) -> None:
    """Each has a budget, and the first `RUNNING` run."""
    manifest = daemon.manifest(["/bin/sleep", "86400"])
    names = [name_of(number) for number in range(count)]
    budget = "budget.dollars.cumulative=5"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: daemon.register(name, manifest, budget), names))
    daemon.run("start", *names[:RUNNING])


def line_of(number: int) -> str:
    """How that line of the transcript begins on a screen."""
    return f"Finding {number:06}"


def long_talker(team: Team, name: str = "talker") -> Agent:
    """A scripted agent on the host that has said `LINES` lines of Markdown, `line_of(0)` first."""
    workspace = team.workspace(name)
    with (workspace / "speech").open("w") as speech:
        for first in range(0, LINES, LINES_IN_A_MESSAGE):
            text = "".join(
                f"- {line_of(number)}: the **parser** in `src/parse.rs` drops a trailing comma\n"
                for number in range(first, first + LINES_IN_A_MESSAGE)
            )
            content = {"type": "text", "text": text + "\n"}
            update = {"sessionUpdate": "agent_message_chunk", "content": content}
            params = {"sessionId": "ID", "update": update}
            message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
            print(json.dumps(message), file=speech)
    agent = team.start(name, workspace, on_host=True)
    agent.outcome(agent.queue('do sed "s/ID/$TENDLE_SESSION_ID/" speech'))
    said = team.tendle.run("logs", name).output.count("Finding ")
    require(said == LINES, f"the transcript has {said} of {LINES} lines")
    return agent
