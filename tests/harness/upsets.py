"""What can happen to a session while nobody is attached."""

from collections.abc import Callable

import pytest

from harness.tendle import Tendle

Upset = Callable[[Tendle], None]


def park_and_wake(tendle: Tendle) -> None:
    tendle.park()
    tendle.wake()


upsets = pytest.mark.parametrize(
    "upset",
    [
        pytest.param(lambda _: None, id="undisturbed"),
        pytest.param(park_and_wake, id="woken"),
        pytest.param(Tendle.kill_daemon, id="daemon-killed"),
    ],
)
