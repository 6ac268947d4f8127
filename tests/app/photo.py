"""Turns the emulator's screen into a picture."""

from html import escape
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser
from pyte.graphics import FG_BG_256

from harness.terminal import Terminal

NAMES = dict(
    zip(FG_BG_256, ["black", "red", "green", "yellow", "blue", "magenta", "cyan"], strict=False)
)
DARK = "--paper:#16181d;--ink:#d7dae0;--red:#f07178;--green:#8fce72;--yellow:#f0c05a;--cyan:#5cc5d6"
STYLE = """
body { margin: 0 }
main { display: inline-grid; gap: 14px }
section { background: var(--paper); color: var(--ink); padding: 12px 10px; border-radius: 10px;
  font: 16.6px/20px "DejaVu Sans Mono", monospace; white-space: pre }
div { display: flex }
span { width: 10px; height: 20px; flex: none }
"""


def _cell(cell: Any) -> str:
    colour = f"var(--{NAMES.get(cell.fg, 'ink')})"
    styles = [
        f"color:var(--paper);background:{colour}" if cell.reverse else f"color:{colour}",
        "font-weight:bold" * cell.bold,
        "font-style:italic" * cell.italics,
        "text-decoration:underline" * cell.underscore,
        "opacity:.58" * cell.blink,
    ]
    return f'<span style="{";".join(styles)}">{escape(cell.data)}</span>'


def markup(terminal: Terminal) -> str:
    terminal.drain()
    screen = terminal.screen
    rows = (
        "".join(_cell(screen.buffer[row][column]) for column in range(screen.columns))
        for row in range(screen.lines)
    )
    return "<section>" + "".join(f"<div>{row}</div>" for row in rows) + "</section>"


def photograph(browser: Browser, screens: list[str], path: Path) -> None:
    page = browser.new_page(device_scale_factor=1.5)
    page.set_content(f'<style>{STYLE}</style><main style="{DARK}">{"".join(screens)}</main>')
    page.locator("main").screenshot(path=path, omit_background=True)
    page.close()
