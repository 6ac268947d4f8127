"""The terminal app: its list, above the window of the agent that asks."""

from contextlib import closing
from pathlib import Path

from playwright.sync_api import Browser

from app.driver import ENTER, App
from app.photo import markup, photograph
from harness.tendle import Tendle

COLUMNS = 112


def take(tendle: Tendle, browser: Browser, path: Path) -> None:
    with closing(App(tendle, size=(19, COLUMNS))) as app:
        app.see("write-docs-de")
        screens = [markup(app)]
        app.resize(37, COLUMNS)
        app.type(ENTER)
        app.see("allow once", "with jitter")
        screens.append(markup(app))
        photograph(browser, screens, path)
