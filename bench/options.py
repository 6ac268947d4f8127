"""How long and how large a run is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    rounds: int
    seconds: int
    calls: int
    entries: int
    data: Path | None

    def interleave(self, contenders: Sequence[T]) -> Iterator[T]:
        """Each round starts one further on, so that drift and order favour nobody."""
        for first in range(self.rounds):
            for turn in range(len(contenders)):
                yield contenders[(first + turn) % len(contenders)]
