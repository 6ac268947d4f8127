"""How well and how fast long-term memory recalls."""

from ... import report
from ...options import Options
from . import corpus, quality, speed


def run(options: Options) -> None:
    run_quality(options)
    run_speed(options)


def run_quality(options: Options) -> None:
    report.text("## What memory recalls")
    report.targets(*quality.measure(corpus.load(options.data)))


def run_speed(options: Options) -> None:
    report.text("## How fast memory is")
    report.targets(*speed.measure(corpus.load(options.data), options))
