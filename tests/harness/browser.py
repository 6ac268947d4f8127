"""Fixtures for real Chromium. A page that breaks its content security policy fails its test."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from harness.waiting import PATIENCE_SECONDS

# What a name's owner can do to it: have it lead to this machine.
FOREIGN_NAME = "elsewhere.test"


@contextmanager
def chromium() -> Iterator[Browser]:
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Chromium is missing; run scripts/tools, or set CHROMIUM"
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    names = f"--host-resolver-rules=MAP {FOREIGN_NAME} 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[names])


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    """Not for the whole run, since no other event loop can run beside Playwright's."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    with closing(browser.new_context()) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        messages: list[str] = []
        context.on("console", lambda message: messages.append(message.text))
        yield context.new_page()
    assert [text for text in messages if "Security Policy" in text or "Trusted" in text] == []
