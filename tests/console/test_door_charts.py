"""Charts of spend, from the real ledger and as Chromium lays them out."""

import itertools
import json
import sqlite3
from contextlib import closing
from typing import Any

import pytest
from playwright.sync_api import Page

from harness.console import Console
from harness.tendle import Tendle

LONG = "a-model-of-<b>unknown</b>-price-whose-name-is-much-too-long-for-the-screen-of-a-phone"
BUILD = """tree => {
    const build = ({tag, attributes, text, children = []}) => {
        const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
        for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
        element.append(text ?? "", ...children.map(build));
        return element;
    };
    document.body.replaceChildren(build(tree));
    const box = it => ({...it.getBoundingClientRect().toJSON(), text: it.textContent});
    return [...document.querySelectorAll("svg, text")].map(box);
}"""


def spend(tendle: Tendle, name: str, model: str, tokens: int) -> None:
    line = {"sequence": 0, "input_tokens": tokens, "output_tokens": 0, "model": model}
    tendle.do(
        "run", "--name", name, "--isolation=none", "--", "echo", f"KTESIO_USAGE {json.dumps(line)}"
    )


class Charts:
    def __init__(self, tendle: Tendle) -> None:
        self.console = Console(tendle)
        self.token = self.console.token()

    def get(self, query: str) -> Any:
        status, chart = self.console.api(self.token, "GET", f"/v1/usage/chart?{query}")
        assert status == 200, chart
        return chart


@pytest.fixture
def charts(keyless: Tendle) -> Charts:
    """One session has spent ten days ago, and two since."""
    spend(keyless, "old", "gpt-4o", 4_000_000)
    keyless.do("daemon", "stop")
    with closing(sqlite3.connect(keyless.scratch / "state/tendle.db")) as ledger, ledger:
        ledger.execute("UPDATE spend SET day = day - 10")
    spend(keyless, "new", "gpt-4o-mini", 2_000_000)
    spend(keyless, "odd", LONG, 1000)
    return Charts(keyless)


def test_the_figures_are_those_of_usage_within_the_days(charts: Charts, keyless: Tendle) -> None:
    totals = keyless.report("usage")["totals"]
    for by in ("day", "model", "session"):
        chart = charts.get(f"by={by}")
        used = sorted((it for it in chart["rows"] if it["calls"]), key=lambda it: it["group"])
        assert used == keyless.report("usage", "--by", by)["rows"]
        assert chart["total"]["dollars"] == totals["total_dollars"]
        assert charts.get(f"by={by}&days=5")["total"]["input_tokens"] == 2_001_000
    days = charts.get("days=30")
    assert (len(days["rows"]), days["rows"][-1]["group"]) == (30, days["to"])
    recent = charts.get("by=session&days=5")["rows"]
    assert [(it["group"], "dollars" in it) for it in recent] == [("new", True), ("odd", False)]
    for query in ("days=0", "days=367", "by=colour", "width=-1"):
        assert charts.console.api(charts.token, "GET", f"/v1/usage/chart?{query}")[0] == 400


def test_no_label_is_cut_off_or_on_top_of_another(charts: Charts, page: Page) -> None:
    page.set_content("<style>text { font: 12px sans-serif }</style><body>")
    for by, unit, width, days in itertools.product(
        ("day", "model"), ("dollars", "tokens"), (240, 358, 1100), (1, 7, 30, 366)
    ):
        query = f"by={by}&unit={unit}&width={width}&days={days}"
        frame, *labels = page.evaluate(BUILD, charts.get(query)["svg"])
        assert frame["width"] == width and len(labels) >= 3, (query, labels)
        for it in labels:
            assert frame["left"] <= it["left"] and it["right"] <= frame["right"], (query, it)
            assert frame["top"] <= it["top"] and it["bottom"] <= frame["bottom"], (query, it)
        for one, other in itertools.combinations(labels, 2):
            assert any(
                one[end] <= other[start] or other[end] <= one[start]
                for start, end in (("left", "right"), ("top", "bottom"))
            ), (query, one, other)
