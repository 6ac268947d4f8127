"""The web console: the fleet, and what in it needs a person."""

from pathlib import Path

from playwright.sync_api import Browser, expect

from console.tab import watched
from harness.tendle import Tendle

from .fleet import ASKING

WINDOW = {"width": 1280, "height": 720}


def take(tendle: Tendle, browser: Browser, path: Path) -> None:
    with watched(browser, tendle, viewport=WINDOW, device_scale_factor=1.5) as tab:
        expect(tab.request(ASKING).get_by_role("button", name="Approve")).to_be_enabled()
        tab.page.set_viewport_size(
            {"width": WINDOW["width"], "height": tab.main.evaluate("main => main.scrollHeight")}
        )
        tab.page.screenshot(path=path)
