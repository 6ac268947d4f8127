"""Many agents at work at once, against one alone."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from ... import procfs, report
from ...process import require
from .agent import Agent, team, turn
from .latency import ASK, TELL
from .timings import Timings

AGENTS = 200
TURNS = 5
WORDS = [f"word-{number}." for number in range(20)]
WORD_MS = 50
PROBE_PAUSE = 0.1


def measure() -> None:
    with team() as agents:
        workspace = agents.workspace("small")
        alone = agents.start("alone", workspace)
        last = _fill(alone)
        base_ms = alone.heard_after_ms(last, _release(alone))
        _check(alone)

        report.progress(f"starting {AGENTS} agents")
        fleet = [agents.start(f"agent-{number}", workspace) for number in range(AGENTS)]
        idle, asking = agents.start("idle", workspace), agents.start("asking", workspace)
        asking.queue(ASK)
        lasts = [_fill(agent) for agent in fleet]
        _await_saves(fleet)
        roles = _processes(fleet)
        os.sync()

        before, began = _cpu_ms(roles), time.perf_counter()
        starts = [_release(agent) for agent in fleet]
        busy = Timings()
        with ThreadPoolExecutor(1) as pool:
            # It ends with the first agent, so every sample is taken under the full load.
            first = pool.submit(fleet[0].outcome, lasts[0])
            while not first.done():
                busy[TELL].append(idle.tell_by_command())
                busy.look_at(asking)
                time.sleep(PROBE_PAUSE)
            times = list(map(Agent.heard_after_ms, fleet, lasts, starts))
            worked = time.perf_counter() - began
            saving = pool.submit(_await_saves, fleet)
            while not saving.done():
                busy[f"{TELL} afterwards, while their memory is saved"].append(
                    idle.tell_by_command()
                )
                time.sleep(PROBE_PAUSE)
            saving.result()
        saved, after = time.perf_counter() - began, _cpu_ms(roles)
        pss = {role: sum(map(procfs.pss_mib, pids)) for role, pids in roles.items()}
        peak_mib = procfs.peak_rss_mib(agents.tendle.daemon_pid())
        ends = [start + ms * 1e6 for start, ms in zip(starts, times, strict=True)]
        require(max(starts) < min(ends), "one agent had finished before the last began")
        for agent in fleet:
            _check(agent)

    report.text(
        f"{AGENTS} agents take {TURNS} turns each. In a turn an agent streams {len(WORDS)} words, "
        f"{WORD_MS} ms apart, makes a model call of one second and writes to a file. Every turn "
        f"ran once, with all its words and its call on record. All were done after {worked:.1f} s, "
        f"and saved with their memory after {saved:.1f} s."
    )
    report.table(
        ["Task", "Time", "vs one alone"],
        (
            [label, f"{ms / 1000:.2f} s", report.ratio(ms, base_ms)]
            for label, ms in [
                ("One agent alone", base_ms),
                (f"The median of {AGENTS}", median(times)),
                (f"The slowest of {AGENTS}", max(times)),
            ]
        ),
    )
    busy.print("Meanwhile, to two more agents")
    report.table(
        ["", "Processes", "CPU until all were saved, without children", "PSS then"],
        (
            [
                role,
                str(len(pids)),
                f"{(after[role] - before[role]) / 1000:.2f} s",
                f"{pss[role]:.1f} MiB",
            ]
            for role, pids in roles.items()
        ),
    )
    report.text(f"The daemon's peak RSS was {peak_mib:.1f} MiB.")


def _fill(agent: Agent) -> str:
    """Holds the task back. Returns its last instruction, which only reads the clock."""
    agent.steer("hold")
    speech = "".join(f"say {word};; sleep {WORD_MS};; " for word in WORDS)
    for number in range(TURNS):
        agent.queue(speech + turn(number))
    return agent.queue("clock")


def _release(agent: Agent) -> int:
    began_ns = time.time_ns()
    agent.steer("resume")
    return began_ns


def _await_saves(fleet: list[Agent]) -> None:
    for agent in fleet:
        agent.await_memory_checkpoint()


def _check(agent: Agent) -> None:
    agent.check_turns(TURNS)
    speeches = agent.tendle.run("logs", agent.name).output.count("".join(WORDS))
    require(speeches == TURNS, f"the log of {agent.name} has {speeches} whole speeches")


def _processes(fleet: list[Agent]) -> dict[str, set[int]]:
    daemon, names = fleet[0].tendle, {agent.name for agent in fleet}
    programs = {each["pid"] for each in daemon.json("list")["instances"] if each["name"] in names}
    keepers, between = set(), set()
    for pid in programs:
        while procfs.name(pid := procfs.parent(pid)) != "tendle-keeper":
            between.add(pid)
        keepers.add(pid)
    require(len(keepers) == len(fleet), f"{len(fleet)} agents have {len(keepers)} keepers")
    return {
        "Daemon": {daemon.daemon_pid()},
        "Keepers": keepers,
        "The sandboxes' own processes": between,
        "Agents": programs,
    }


def _cpu_ms(roles: dict[str, set[int]]) -> dict[str, float]:
    return {role: sum(map(procfs.cpu_ms, pids)) for role, pids in roles.items()}
