"""A signed-in console, and what a person does in it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, Request, expect

from harness.console import Console
from harness.tendle import BINARY, Tendle
from harness.waiting import PATIENCE_SECONDS, wait_until

AGENT = BINARY.parent / "examples/scripted_agent"
PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}


class Tab:
    def __init__(self, page: Page, tendle: Tendle, url: str) -> None:
        self.page, self.tendle, self.url = page, tendle, url

    def another(self, fragment: str = "#/") -> "Tab":
        page = self.page.context.new_page()
        page.goto(self.url + fragment)
        return Tab(page, self.tendle, self.url)

    def agent(self, name: str, *options: str) -> None:
        """Its instructions are scripts: see crates/tendle/examples."""
        self.tendle.do("run", "--name", name, "--agent", "acp", *options, "--", str(AGENT))

    def send_as(self, name: str, message: dict[str, Any], then: str = "") -> None:
        """Has the agent send what a script cannot hold."""
        params = message["params"] | {"sessionId": "ID"}
        line = json.dumps(message | {"jsonrpc": "2.0", "params": params})
        self.tendle.do("exec", name, "--", "sh", "-c", "cat >/tmp/said", stdin=line + "\n")
        script = 'do sed s/\\"ID\\"/\\"$TENDLE_SESSION_ID\\"/ /tmp/said'
        self.tendle.do("tell", name, *([f"{script} ;; {then}"] if then else ["--wait", script]))

    def ask(self, name: str, call: dict[str, Any]) -> None:
        """Starts an agent that asks leave for a tool call."""
        options = [{"optionId": it, "name": it, "kind": it} for it in ("allow_once", "reject_once")]
        params = {"toolCall": call | {"toolCallId": "call"}, "options": options}
        self.agent(name)
        request = {"id": 99, "method": "session/request_permission", "params": params}
        self.send_as(name, request, then="wait")

    def say(self, name: str, text: str) -> None:
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        self.send_as(name, {"method": "session/update", "params": {"update": update}})

    def go(self, place: str) -> None:
        self.page.bring_to_front()
        self.page.get_by_role("navigation").get_by_role("link", name=place).click()
        expect(self.title).to_have_text(place)

    def open(self, session: str) -> None:
        self.go("Fleet")
        self.row(session).click()
        expect(self.title).to_have_text(session)

    def row(self, session: str) -> Locator:
        named = self.page.locator("strong").get_by_text(session, exact=True)
        return self.page.get_by_role("list", name="Sessions").get_by_role("link").filter(has=named)

    def press(self, label: str, within: Locator | None = None) -> None:
        # A click waits for frames, of which a tab behind another gets one a second.
        self.page.bring_to_front()
        (within or self.page).get_by_role("button", name=label, exact=True).first.click()

    def answer(self, verb: str, fields: dict[str, str] | None = None) -> None:
        for label, value in (fields or {}).items():
            self.dialog.get_by_label(label, exact=True).fill(value)
        self.press(verb, self.dialog)
        expect(self.dialog).to_have_count(0)

    def tell(self, text: str) -> None:
        self.box.fill(text)
        self.box.press("Enter")
        expect(self.box).to_have_value("")

    def part(self, name: str) -> Locator:
        return self.page.get_by_role("region", name=name, exact=True)

    def figure(self, name: str) -> Locator:
        return self.page.get_by_role("group", name=name, exact=True).locator("strong")

    def request(self, session: str) -> Locator:
        return self.page.get_by_role("article", name=f"Request of {session}")

    def waiting(self) -> list[str]:
        return sorted(it["session"] for it in self.tendle.report("approvals")["approvals"])

    def until(self, check: Callable[[], bool], step: str) -> None:
        """Moves the page's clock, which has to be installed, on by `step` until `check` holds."""

        def moved() -> bool:
            if not (holds := check()):
                self.page.clock.fast_forward(step)
            return holds

        wait_until(moved, "the page's timers have run")

    def expect_to_fit(self) -> None:
        """Nothing has to be scrolled sideways."""
        assert self.page.locator("html, main").evaluate_all(
            "all => all.every(it => it.scrollWidth <= it.clientWidth)"
        )

    @property
    def title(self) -> Locator:
        return self.page.get_by_role("heading", level=1)

    @property
    def main(self) -> Locator:
        return self.page.get_by_role("main")

    @property
    def dialog(self) -> Locator:
        return self.page.get_by_role("dialog")

    @property
    def log(self) -> Locator:
        return self.page.get_by_role("log")

    @property
    def box(self) -> Locator:
        return self.page.get_by_role("textbox", name=re.compile("Instruction|Input"))

    @property
    def state(self) -> Locator:
        return self.page.locator(".page-head .status")


TabOpener = Callable[..., Tab]


@contextmanager
def watched(browser: Browser, tendle: Tendle, **options: Any) -> Iterator[Tab]:
    """Fails on a broken content security policy, an exception, or a request to another origin."""
    console = Console(tendle)
    faults: list[str] = []

    def on_message(message: ConsoleMessage) -> None:
        # The API's refusals and a daemon's absence are logged too, and are no fault of the page.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request: Request) -> None:
        if not request.url.startswith(console.url.removesuffix("console/")):
            faults.append(f"a request for {request.url}")

    with closing(browser.new_context(**options)) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.on("console", on_message)
        context.on("request", on_request)
        context.on("weberror", lambda it: faults.append(f"{it.error.stack}"))
        page = context.new_page()
        page.goto(console.link)
        tab = Tab(page, tendle, console.url)
        confirmation = page.get_by_role("button", name="Sign in as")
        expect(tab.title.or_(confirmation)).to_be_visible()
        if confirmation.count():
            confirmation.click()
        expect(tab.title).to_have_text("Fleet")
        yield tab
    assert not faults, faults
