"""From the start of `tell` or `approve` until the agent has the prompt or the answer."""

import time
from collections import Counter
from statistics import median

from ... import report
from ...options import Options
from ...process import require
from ...report import Target
from .agent import Agent, team
from .timings import Timings

LIMIT_MS = 10
SAMPLES_PER_ROUND = 10
FINISHED = 200
QUEUED = 500
# So that each request finds the daemon asleep, as a person's would.
PAUSE = 0.02
# The engine's own delay, after which it saves an idle agent's memory.
IDLE_DELAY = 0.5
ASK = "write answer.txt yes;; clock"
TELL, APPROVE = "`tell`", "`approve`"


def measure(options: Options) -> list[Target]:
    samples = options.rounds * SAMPLES_PER_ROUND
    fresh, long, looks = Timings(), Timings(), Timings()
    with team() as agents:
        workspace = agents.workspace("small")
        agent = agents.start("fresh", workspace)
        for _ in range(samples):
            _tell(agent, fresh)
            for by_command in (True, False):
                _approve(agent, agent.queue(ASK), by_command, fresh)
        _tell_during_save(agent, options.rounds * 2, fresh)

        agent = agents.start("long", workspace)
        for _ in range(FINISHED):
            agent.tell_by_api()
        for _ in range(samples):
            _tell(agent, long)
        waiting = [agent.queue(ASK) for _ in range(QUEUED + 1)]
        for number in range(2 * samples):
            _approve(agent, waiting.pop(0), number % 2 == 0, long)
            agent.request()
            told = agent.tendle.run("tell", agent.name, ASK)
            waiting.append(told.output.split()[1])
            long[f"The whole of a `tell` behind {QUEUED} others"].append(told.ms)
        states = Counter(each["state"] for each in agent.instructions())
        # The last `tell` has made room by dropping the oldest.
        expected = Counter(succeeded=FINISHED - 1, running=1, queued=QUEUED)
        require(states == expected, f"the queue is not as it was filled: {states}")
        for _ in range(samples):
            looks.look_at(agent)

    report.text("Until the agent has it, by the agent's own reading of the clock.")
    fresh.print("A new agent")
    long.print(f"With {FINISHED} finished, and for `approve` {QUEUED} queued")
    looks.print(f"Whole command, with {FINISHED} finished and {QUEUED} queued")
    return [
        report.under(f"{verb}{when}, {name}", ms, LIMIT_MS, "ms")
        for when, times in [("", fresh), (" with a long queue", long)]
        for verb in (TELL, APPROVE)
        for name, ms in [("median", median(times[verb])), ("worst", max(times[verb]))]
    ]


def _tell(agent: Agent, times: Timings) -> None:
    time.sleep(PAUSE)
    times[TELL].append(agent.tell_by_command())
    time.sleep(PAUSE)
    times[f"{TELL} over the API"].append(agent.tell_by_api())


def _approve(agent: Agent, instruction: str, by_command: bool, times: Timings) -> None:
    request = agent.request()
    time.sleep(PAUSE)
    if by_command:
        label, began_ns = APPROVE, agent.tendle.run("approve", request).began_ns
    else:
        label, began_ns = f"{APPROVE} over the API", time.time_ns()
        agent.api.post(f"approvals/{request}", allow=True)
    times[label].append(agent.heard_after_ms(instruction, began_ns))


def _tell_during_save(agent: Agent, samples: int, times: Timings) -> None:
    """The unluckiest moment: just after the save of its memory has begun."""
    for _ in range(samples):
        saved = agent.outcome(agent.queue("say hello"))["checkpoint"]
        time.sleep(IDLE_DELAY + 0.002)
        ms = agent.tell_by_command()
        # On a busy machine the instruction can come first, and then there is no such save.
        if any(each["id"] == saved and each["holds"] == "memory" for each in agent.checkpoints()):
            times[f"{TELL} while its memory is being saved"].append(ms)
