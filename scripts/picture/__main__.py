"""Stages one fleet, and has each front end photographed with it."""

import os
import shutil
import sys

from playwright.sync_api import sync_playwright

from harness import network
from harness.tendle import REPOSITORY

from . import app, console, fleet

PICTURES = {"app": app.take, "console": console.take}
FOLDER = REPOSITORY / "docs/images"


def main() -> None:
    names = sys.argv[1:] or list(PICTURES)
    if unknown := set(names) - set(PICTURES):
        sys.exit(f"error: no picture is called {unknown.pop()}; choose from {', '.join(PICTURES)}")
    network.isolate()
    FOLDER.mkdir(exist_ok=True)
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with fleet.staged() as tendle, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        for name in names:
            PICTURES[name](tendle, browser, FOLDER / f"{name}.png")


main()
