"""Times by label, and the commands that only look."""

from collections import defaultdict
from statistics import median

from ... import report
from ...process import require
from .agent import Agent


class Timings(defaultdict[str, list[float]]):
    def __init__(self) -> None:
        super().__init__(list)

    def look_at(self, asking: Agent) -> None:
        """Times each command once. `asking` has to be at a `write` step."""
        name, request = asking.name, asking.request()
        for line, expected in [
            ("status", request),
            ("approvals", request),
            ("queue show NAME", "running"),
            ("logs NAME --tail 20", "write"),
        ]:
            shown = asking.tendle.run(*line.replace("NAME", name).split())
            require(expected in shown.output, f"`{line}` lacks {expected!r}: {shown.output[-999:]}")
            self[f"`{line}`"].append(shown.ms)

    def print(self, title: str) -> None:
        report.table(
            [title, "Samples", "Median", "Worst"],
            (
                [label, str(len(ms)), f"{median(ms):.1f} ms", f"{max(ms):.1f} ms"]
                for label, ms in self.items()
            ),
        )
