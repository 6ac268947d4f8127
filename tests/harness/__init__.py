"""What the tests share: a closed network, a scratch tendle, and the programs that it runs."""

import pytest

pytest.register_assert_rewrite(
    "autopilot.project", "harness.agents", "harness.checks", "harness.tendle", "harness.terminal"
)
