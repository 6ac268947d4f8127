"""How soon the terminal app shows what it should, with few sessions and with very many."""

import re
import statistics
import time
from functools import partial

from ... import crowd, procfs, report
from ...options import Options
from ...process import require
from ...tendle import Tendle
from ..agents.agent import Agent, team
from .terminal import COLUMNS, DOWN, ENTER, HOME, PAGE_DOWN, ROWS, Terminal, opened

TARGET_MS = 50
SAMPLES_IN_A_ROUND = 10
Timings = dict[str, list[float]]


def starts(daemon: Tendle, count: int, sessions: int) -> Timings:
    first, listed = [], []
    for _ in range(count):
        with opened(daemon) as app:
            first.append(app.ms_until("? help", app.began))
            listed.append(app.ms_until(f"1 of {sessions} ", app.began))
    return {f"First frame, {sessions:,} in the fleet": first, "… and with its sessions": listed}


def in_the_list(app: Terminal, agent: Agent, count: int) -> Timings:
    def post(verb: str) -> None:
        agent.api.post(f"sessions/{crowd.name_of(0)}/{verb}")

    events = []
    for _ in range(count // 2):
        events.append(app.time(partial(post, "pause"), "1 needs you"))
        events.append(app.time(partial(post, "resume"), "nothing needs you"))
    app.type(HOME)
    keys = [app.press(DOWN, f" {row + 2} of ") for row in range(count)]
    return {"A pause or resume, from its request to the list": events, "A key in the list": keys}


def first_line(app: Terminal) -> int:
    return int(re.findall(r"Finding (\d+)", app.text())[0])


def in_the_window(app: Terminal, agent: Agent, count: int) -> Timings:
    app.press(f"f{agent.name}{ENTER}", "1 of 1 ")
    opening = app.press(ENTER, crowd.line_of(crowd.LINES - 1))
    # The instruction is on the screen too, with its stars.
    says = [(f"say Word **{number}** is said", f"Word {number} is said") for number in range(count)]
    words = [app.time(partial(agent.queue, script), text) for script, text in says]

    deadline = time.monotonic() + 600
    while crowd.line_of(0) not in app.text():
        require(time.monotonic() < deadline, "the transcript's first line never came")
        app.type(HOME)
    pages = [app.press(PAGE_DOWN, crowd.line_of(first_line(app) + ROWS)) for _ in range(count)]
    letters = [app.press("x", "> " + "x" * (number + 1)) for number in range(min(count, 100))]
    return {
        f"Opening a transcript of {crowd.LINES:,} lines": [opening],
        "An agent's answer, from the instruction's request to the window": words,
        "A page down, with all of it loaded": pages,
        "A typed letter, with all of it loaded": letters,
    }


def idle(app: Terminal, options: Options) -> list[str]:
    app.text()
    before = procfs.cpu_ms(app.pid)
    time.sleep(options.seconds)
    return [f"{procfs.cpu_ms(app.pid) - before:.2f} ms", f"{procfs.rss_mib(app.pid):.0f} MiB"]


def run(options: Options) -> None:
    report.text("## The terminal app")
    count = options.rounds * SAMPLES_IN_A_ROUND
    with team() as agents:
        daemon, agent = agents.tendle, crowd.long_talker(agents)
        timings = list(starts(daemon, count, 1).items())
        crowd.add_sessions(daemon, crowd.SESSIONS - 1)
        timings += starts(daemon, count, crowd.SESSIONS).items()
        with opened(daemon) as app:
            app.ms_until(f"1 of {crowd.SESSIONS} ", app.began)
            rests = [[f"The list of {crowd.SESSIONS:,}", *idle(app, options)]]
            timings += in_the_list(app, agent, count).items()
            timings += in_the_window(app, agent, count).items()
            rests.append([f"{crowd.LINES:,} lines loaded", *idle(app, options)])
    report.text(f"In a pty of {COLUMNS}x{ROWS}, with the daemon running. Each result is a median.")
    report.targets(
        *(
            report.under(
                f"{measure} (n = {len(times)}, at worst {max(times):.1f} ms)",
                statistics.median(times),
                TARGET_MS,
                "ms",
            )
            for measure, times in timings
        )
    )
    report.table(["Idle in", f"CPU in {options.seconds} s", "Resident"], rests)
