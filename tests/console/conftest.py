from collections.abc import Iterator
from contextlib import ExitStack

import pytest
from playwright.sync_api import Browser

from console.tab import Tab, TabOpener, watched
from harness.browser import chromium
from harness.tendle import Tendle
from provider.server import Provider


@pytest.fixture(scope="package")
def browser() -> Iterator[Browser]:
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_tab(browser: Browser) -> Iterator[TabOpener]:
    """Signs a browser of its own in. The options are those of its context."""
    with ExitStack() as stack:
        yield lambda tendle, **options: stack.enter_context(watched(browser, tendle, **options))


@pytest.fixture
def tab(open_tab: TabOpener, sandbox: Tendle, provider: Provider) -> Tab:
    sandbox.add_keys(provider.url)
    return open_tab(sandbox)
