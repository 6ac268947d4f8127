"""A user's terminal: a pty with a command on one side and an emulator on the other."""

import copy
import os
import re
import select
import subprocess
import termios
from collections.abc import Callable
from typing import Any

import pyte

from harness.tendle import Tendle
from harness.waiting import wait_until

CTRL_C, CTRL_D, DETACH = "\x03", "\x04", "\x1d"
ALTERNATE_SCREEN = 1049
# Keyboard protocols, which pyte would draw as text or take for a colour.
UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>][0-9;]*[mu]")


class Screen(pyte.Screen):
    """Adds the alternate screen."""

    usual: Any = None

    def set_mode(self, *modes: int, **kind: Any) -> None:
        if ALTERNATE_SCREEN in modes and self.usual is None:
            self.usual = copy.deepcopy(dict(self.buffer)), copy.copy(self.cursor)
            self.buffer.clear()
        super().set_mode(*modes, **kind)

    def reset_mode(self, *modes: int, **kind: Any) -> None:
        if ALTERNATE_SCREEN in modes and self.usual is not None:
            (lines, self.cursor), self.usual = self.usual, None
            self.buffer.clear()
            self.buffer.update(lines)
        super().reset_mode(*modes, **kind)


class Terminal:
    screen_kind = Screen

    def __init__(self, tendle: Tendle, *arguments: str, size: tuple[int, int] = (24, 80)) -> None:
        self._ours, self._theirs = os.openpty()
        termios.tcsetwinsize(self._ours, size)
        self.screen = self.screen_kind(size[1], size[0])
        # All that the command has written.
        self.written = bytearray()
        self._stream = pyte.ByteStream(self.screen)
        self._before = self._modes()
        setting = tendle.setting()
        setting["env"] = tendle.environment | {"TERM": "xterm-256color"}
        self._process = subprocess.Popen(
            ["setsid", "--ctty", tendle.binary, *arguments],
            stdin=self._theirs,
            stdout=self._theirs,
            stderr=self._theirs,
            **setting,
        )

    def _modes(self) -> object:
        screen = self.screen
        return (
            termios.tcgetattr(self._theirs),
            set(screen.mode),
            screen.cursor.attrs,
            screen.margins,
        )

    @property
    def pid(self) -> int:
        return self._process.pid

    def drain(self) -> None:
        while select.select([self._ours], [], [], 0)[0]:
            data = os.read(self._ours, 1 << 16)
            self.written += data
            self._stream.feed(UNKNOWN_TO_PYTE.sub(b"", data))

    def lines(self) -> list[str]:
        self.drain()
        return [line.rstrip() for line in self.screen.display]

    def text(self) -> str:
        """With wrapped lines joined."""
        self.lines()
        return "".join(self.screen.display)

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        try:
            wait_until(condition, what)
        except TimeoutError as error:
            error.add_note("\n".join(self.lines()).rstrip())
            raise

    def expect(self, line: str) -> None:
        self.wait_until(lambda: line in self.lines(), f"a line reads {line!r}")

    def expect_prompt(self, prompt: str = "$") -> None:
        def is_prompted() -> bool:
            return self.lines()[self.screen.cursor.y].endswith(prompt)

        self.wait_until(is_prompted, "the shell prompts")

    def type(self, keys: str) -> None:
        os.write(self._ours, keys.encode())

    def resize(self, rows: int, columns: int) -> None:
        self.lines()
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self._ours, (rows, columns))

    def finish(self) -> int:
        """Returns the command's exit code, and checks that it left the terminal as it found it."""
        self.wait_until(lambda: bool(self.lines()) and self._process.poll() is not None, "it ends")
        self.lines()
        assert self._modes() == self._before
        return self._process.returncode

    def detach(self, key: str = DETACH) -> None:
        self.type(key)
        assert self.finish() == 0

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._ours)
        os.close(self._theirs)


Opener = Callable[..., Terminal]
