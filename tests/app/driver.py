"""A person in front of the app."""

import copy
import os
import select
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wcwidth import wcswidth

from harness.tendle import BINARY, SESSION, Tendle
from harness.terminal import Screen, Terminal

EXAMPLES = BINARY.parent / "examples"
AGENT = EXAMPLES / "scripted_agent"

ENTER, TAB, BACKSPACE = "\r", "\t", "\x7f"
# As a terminal with extended keys spells it. A lone escape and the next key would read as Alt.
ESCAPE = "\x1b[27u"
UP, DOWN, RIGHT, LEFT = (f"\x1b[{letter}" for letter in "ABCD")
HOME, END, PAGE_UP, PAGE_DOWN = "\x1b[H", "\x1b[F", "\x1b[5~", "\x1b[6~"
FAINT, BLINK, NORMAL_WEIGHT, STEADY = 2, 5, 22, 25


def ctrl(letter: str) -> str:
    return chr(ord(letter) & 0x1F)


def pasted(text: str) -> str:
    return f"\x1b[200~{text}\x1b[201~"


class FaintScreen(Screen):
    """pyte has no faint text, so it is kept as blinking."""

    @property
    def display(self) -> list[str]:
        """A terminal blanks the other half of a wide character that is written over."""
        rows = []
        for row in range(self.lines):
            cells = [self.buffer[row][column].data for column in range(self.columns)]
            pairs = zip([" ", *cells], cells, strict=False)
            rows.append("".join(it or " " * (wcswidth(before) < 2) for before, it in pairs))
        return rows

    def select_graphic_rendition(self, *attributes: int, **_: Any) -> None:
        stand_ins = {(FAINT,): (BLINK,), (NORMAL_WEIGHT,): (NORMAL_WEIGHT, STEADY)}
        super().select_graphic_rendition(*stand_ins.get(attributes, attributes))  # type: ignore[arg-type]


class App(Terminal):
    screen_kind = FaintScreen

    def __init__(self, tendle: Tendle, *arguments: str, size: tuple[int, int] = (24, 80)) -> None:
        self.tendle = tendle
        super().__init__(tendle, *arguments, size=size)

    def type(self, keys: str) -> None:
        """Reads meanwhile, since the app draws while it is sent more."""
        rest = keys.encode()
        while rest:
            self.drain()
            if select.select([], [self._ours], [], 0.02)[1]:
                rest = rest[os.write(self._ours, rest[:256]) :]

    def shows(self, *texts: str) -> bool:
        screen = "\n".join(self.lines())
        return all(text in screen for text in texts)

    def see(self, *texts: str) -> None:
        self.wait_until(lambda: self.shows(*texts), f"the screen shows {texts}")

    def see_no(self, text: str) -> None:
        self.wait_until(lambda: not self.shows(text), f"{text!r} has left the screen")

    def see_row(self, *texts: str) -> None:
        def is_shown() -> bool:
            return any(all(text in line for text in texts) for line in self.lines())

        self.wait_until(is_shown, f"one row shows {texts}")

    def cell(self, text: str) -> Any:
        """The first of `text`, which is on the screen after no wide character."""
        self.see(text)
        row, line = next(each for each in enumerate(self.lines()) if text in each[1])
        return self.screen.buffer[row][line.index(text)]

    def open(self, name: str) -> None:
        """From the list."""
        self.see(f" {name} ")
        self.type(f"f{name}{ENTER}")
        self.see_row("›", name)
        self.type(ESCAPE + ENTER)
        self.see("Esc back")

    def fill(self, label: str, keys: str) -> None:
        """Goes down to a field of the form."""
        self.see(f" {label} ")
        while not self.shows(f"› {label} "):
            self._next_field()
        self.type(keys)

    def _next_field(self) -> None:
        before = self._focus()
        self.type(TAB)
        self.wait_until(lambda: self._focus() not in (before, ""), "the next field has the keys")

    def _focus(self) -> str:
        return next((line[:16] for line in self.lines() if "│ › " in line), "")

    def command(self, line: str, *texts: str) -> None:
        """Runs a slash command to its end, and closes its pane."""
        self.type(line + ENTER)
        self.see("Esc close", *texts)
        self.type(ESCAPE)
        self.see_no("Esc close")

    def leave(self) -> None:
        self.type("/quit" + ENTER)
        assert self.finish() == 0

    def settle(self) -> None:
        """Returns once the keys so far have been handled. It leaves a `~` in the input line."""
        self.type("~")
        self.see("~")


Opener = Callable[..., App]


def start_agent(tendle: Tendle, name: str = SESSION) -> None:
    flags = ["--name", name, "--isolation", tendle.isolation, "--agent", "acp"]
    tendle.do("run", *flags, "--", str(AGENT))


def start_plain(tendle: Tendle, name: str, script: str, *flags: str) -> None:
    place = ["--name", name, "--isolation", tendle.isolation]
    tendle.do("run", "--detach", *place, *flags, "--", "sh", "-c", script)


def instructions(tendle: Tendle) -> list[str]:
    return [each["text"] for each in tendle.report("queue", "show", SESSION)["instructions"]]


def requests(tendle: Tendle) -> list[str]:
    return [each["summary"] for each in tendle.report("approvals")["approvals"]]


def running(tendle: Tendle, program: Path) -> Tendle:
    """The same home and environment, for another program."""
    other = copy.copy(tendle)
    other.binary = program
    return other
