from collections.abc import Iterator
from contextlib import ExitStack, closing

import pytest

from app.driver import App, Opener, start_agent
from harness.tendle import SESSION, Tendle


@pytest.fixture
def open_app() -> Iterator[Opener]:
    with ExitStack() as opened:
        yield lambda *arguments, **options: opened.enter_context(
            closing(App(*arguments, **options))
        )


@pytest.fixture
def window(keyless: Tendle, open_app: Opener) -> App:
    """That of a scripted agent on the host."""
    start_agent(keyless)
    app = open_app(keyless)
    app.open(SESSION)
    return app
