"""The web console in Chromium, with a thousand sessions and a very long transcript."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import TYPE_CHECKING

from .. import crowd, procfs, report
from ..api import Api
from ..options import Options
from ..process import require
from ..report import Target
from ..tendle import Tendle
from .agents.agent import Agent, team

if TYPE_CHECKING:
    from playwright.sync_api import Page

PROBE = Path(__file__).parents[1] / "programs/console_probe.js"
EVENTS = 40
FRAMES = 300
# At 60 frames a second, that is a fast fling.
PIXELS_A_FRAME = 120
# At 60 frames a second, no more than one is dropped.
FLUID_MS = 34
# Chromium collects its garbage in the first idle seconds.
SETTLE_SECONDS, IDLE_SECONDS = 30, 10


def run(options: Options) -> None:
    report.text("## The web console")
    with team() as agents:
        daemon = agents.tendle
        talker = crowd.long_talker(agents)
        crowd.add_sessions(daemon)
        with _signed_in(daemon) as page:
            fleet = [
                _load(page, options, "the fleet", "fleet", f"{crowd.SESSIONS + 1:,} sessions"),
                _state_on_screen(page, daemon),
                _scroll(page, f"{crowd.SESSIONS:,} sessions", "main", PIXELS_A_FRAME),
            ]
            last = crowd.line_of(crowd.LINES - 1)
            transcript = [
                _load(page, options, "the transcript", f"sessions/{talker.name}", last),
                _words_on_screen(page, talker),
                _scroll(page, f"{crowd.LINES:,} lines", ".lines", -PIXELS_A_FRAME),
                _scroll_at_the_top(page),
            ]
            report.targets(*fleet, *transcript, _idle(page, daemon))


@contextmanager
def _signed_in(daemon: Tendle) -> Iterator["Page"]:
    # The other parts run without it.
    from playwright.sync_api import sync_playwright

    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    require(program, "Chromium is missing; run scripts/tools")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.add_init_script(path=PROBE)
        page.goto(daemon.json("console")["link"])
        page.wait_for_selector(".row")
        yield page


def _load(page: "Page", options: Options, what: str, place: str, text: str) -> Target:
    address, times = f"{page.url.partition('#')[0]}#/{place}", []
    for _ in range(options.rounds):
        page.evaluate("text => sessionStorage.setItem('awaited', text)", text)
        page.goto("about:blank")
        page.goto(address)
        times.append(page.evaluate("async () => await probe.seen - performance.timeOrigin"))
    return report.under(f"Loading {what}, median", median(times), 1000, "ms", 0)


def _delay_ms(page: "Page", text: str, cause: Callable[[], object]) -> float:
    """From before the request that causes it, to the end of the frame that shows it."""
    page.evaluate("text => probe.await(text)", text)
    began = time.time() * 1000
    cause()
    return float(page.evaluate("probe.seen")) - began


def _on_screen(what: str, delays: list[float]) -> Target:
    report.text(
        f"{what} is on screen after {median(delays):.0f} ms, and at worst {max(delays):.0f}."
    )
    return report.under(f"{what} on screen, p90", quantiles(delays, n=10)[-1], 50, "ms")


def _state_on_screen(page: "Page", daemon: Tendle) -> Target:
    def delay(verb: str, text: str) -> float:
        with closing(Api(daemon.socket)) as api:
            return _delay_ms(page, text, lambda: api.post(f"sessions/{crowd.name_of(0)}/{verb}"))

    changes = [("pause", "1 waiting"), ("resume", "All is well")] * (EVENTS // 2)
    return _on_screen("A change of state", [delay(*change) for change in changes])


def _words_on_screen(page: "Page", talker: Agent) -> Target:
    def delay(number: int) -> float:
        # Only the agent's answer has them side by side, and not the instruction.
        script = f"say answer{number}- ;; say given"
        measured = _delay_ms(page, f"answer{number}-given", lambda: talker.queue(script))
        talker.outcome(talker.instructions()[-1]["id"])
        return measured

    return _on_screen("An instruction's answer", [delay(number) for number in range(EVENTS)])


def _scroll(page: "Page", what: str, selector: str, pixels: int) -> Target:
    frames = page.evaluate("args => probe.scroll(...args)", [selector, pixels, FRAMES])
    require(frames["moved"] > 0.9 * FRAMES, f"only {frames['moved']} frames scrolled {what}")
    p99 = quantiles(frames["times"], n=100)[-1]
    return report.under(f"Frame while scrolling {what}, p99", p99, FLUID_MS, "ms")


def _scroll_at_the_top(page: "Page") -> Target:
    """With every line fetched."""
    began = time.monotonic()
    elements = page.evaluate("text => probe.climb('.lines', text)", crowd.line_of(0))
    report.text(
        f"Scrolling back through all {crowd.LINES:,} lines takes {time.monotonic() - began:.0f} s, "
        f"and the page never has more than {elements:,} elements."
    )
    return _scroll(page, "them once all are fetched", ".lines", PIXELS_A_FRAME)


def _idle(page: "Page", daemon: Tendle) -> Target:
    page.get_by_role("button", name="Jump to the end").click()
    assert page.context.browser
    time.sleep(SETTLE_SECONDS)
    session = page.context.browser.new_browser_cdp_session()
    processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
    groups = {
        "page": [it["id"] for it in processes if it["type"] == "renderer"],
        "daemon": [daemon.daemon_pid()],
    }
    require(groups["page"], "Chromium names no renderer")

    def used() -> list[float]:
        return [sum(map(procfs.cpu_ms, pids)) for pids in groups.values()]

    before = used()
    time.sleep(IDLE_SECONDS)
    page_ms, daemon_ms = (now - then for now, then in zip(used(), before, strict=True))
    report.text(
        f"In {IDLE_SECONDS} idle seconds Chromium's renderers use {page_ms:.1f} ms of CPU, "
        f"and the daemon {daemon_ms:.1f} ms."
    )
    percent = (page_ms + daemon_ms) / IDLE_SECONDS / 10
    return report.under("CPU while idle, page and daemon", percent, 0.5, "%", 2)
