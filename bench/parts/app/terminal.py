"""The app in a pty, timed by when the bytes arrive that put a text on the screen."""

import os
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...process import PATIENCE, is_readable, require, spawn
from ...tendle import Tendle, binary

ROWS, COLUMNS = 40, 120
# The emulator is slow, so it runs only after the app has been silent for so long.
PAUSE_SECONDS = 0.03
ENTER, DOWN, HOME, PAGE_DOWN = "\r", "\x1b[B", "\x1b[H", "\x1b[6~"


class Terminal:
    def __init__(self, descriptor: int) -> None:
        # Here, so that the other parts run without it.
        import pyte

        self._descriptor = descriptor
        self.pid, self.began, self._shown_at = 0, 0.0, 0.0
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self._screen)
        self._arrived: list[tuple[float, bytes]] = []

    def _receive(self) -> None:
        while is_readable(self._descriptor, PAUSE_SECONDS):
            data = os.read(self._descriptor, 1 << 16)
            self._arrived.append((time.perf_counter(), data))

    def text(self) -> str:
        """Once the app is silent."""
        self._receive()
        while self._arrived:
            self._feed()
        return self._display()

    def _display(self) -> str:
        return "\n".join(self._screen.display)

    def _feed(self) -> None:
        self._shown_at, data = self._arrived.pop(0)
        self._stream.feed(data)

    def ms_until(self, text: str, since: float) -> float:
        while text not in self._display():
            if not self._arrived:
                has_come = is_readable(self._descriptor, PATIENCE)
                require(has_come, f"{text!r} never came to\n{self._display()}")
                self._receive()
            self._feed()
        return (self._shown_at - since) * 1000

    def time(self, cause: Callable[[], object], text: str) -> float:
        require(text not in self.text(), f"{text!r} is on the screen too early")
        began = time.perf_counter()
        cause()
        return self.ms_until(text, began)

    def type(self, keys: str) -> None:
        os.write(self._descriptor, keys.encode())

    def press(self, keys: str, text: str) -> float:
        return self.time(lambda: self.type(keys), text)


@contextmanager
def opened(daemon: Tendle, *arguments: str) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (ROWS, COLUMNS))
    variables = daemon.variables | {"TERM": "xterm-256color"}
    # A shell that leads a session takes the first terminal that it opens as its own.
    command = ["sh", "-c", 'exec "$@" <>"$0"', os.ttyname(theirs), binary(), *arguments]
    with open(ours, "rb", buffering=0), open(theirs, "wb", buffering=0) as output:
        terminal = Terminal(ours)
        terminal.began = time.perf_counter()
        with spawn(command, variables, output, output) as child:
            terminal.pid = child.pid
            yield terminal
            require(child.poll() is None, "the app has ended")
