"""What the provider is asked and what it answers, apart from any API's spelling."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

WORDS = ("All ", "done.")
TEXT = "".join(WORDS)


@dataclass(frozen=True)
class Ask:
    model: str
    streamed: bool = False
    output_limit: int | None = None
    # How many tool results the conversation holds, if it offers a tool that writes files.
    step: int | None = None


@dataclass(frozen=True)
class Call:
    tool: str
    # Text for a tool that takes a script.
    arguments: Json | str


@dataclass(frozen=True)
class Counts:
    """`input` includes the cache's share, and `output` includes reasoning."""

    input: int
    output: int = 0
    reasoning: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0


@dataclass(frozen=True)
class Turn:
    number: int
    maker: str
    model: str
    step: int | None
    counts: Counts
    is_cut_short: bool
    # The file that the reply tells the agent to write, and its content.
    write: tuple[Path, str] | None
    call: Call | None
    can_act: bool
    # It holds the maker's prompts, and so stays out of reports.
    request: str = field(repr=False)


@dataclass(frozen=True)
class Api:
    maker: str
    # Takes the request's path and body.
    read: Callable[[str, Json], Ask]
    whole: Callable[[Json, Turn], Json]
    # Gives server-sent events, each an object or literal data. Embeddings have none.
    stream: Callable[[Json, Turn], list[Json | str]] | None = None
    reports_cache_writes: bool = False
    has_hour_cache: bool = False
