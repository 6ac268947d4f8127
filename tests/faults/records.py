"""What the run has asked for and been promised, kept apart from tendle's own account."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Limit:
    """In tokens, which cost a millionth of a dollar each."""

    unit: str
    acknowledged: int
    # With the raises whose answer was lost.
    asked: int

    def flag(self, amount: int) -> str:
        return str(amount) if self.unit == "tokens" else f"{amount / 1e6:.6f}"


@dataclass
class Instruction:
    tag: str
    is_acknowledged: bool = False
    has_succeeded: bool = False
    # One, and one more for each decision to run it again.
    runs_allowed: int = 1
    # The ids of its requests that were approved, or may have been.
    approvals: set[str] = field(default_factory=set)


@dataclass
class Session:
    name: str
    kind: str
    is_sandboxed: bool
    # The sessions and pools whose limits it spends.
    payers: list[str]
    is_acknowledged: bool = False
    may_be_removed: bool = False
    # Its memory may have been copied or rewound, with an order half done.
    may_repeat: bool = False
    instructions: dict[str, Instruction] = field(default_factory=dict)
    checkpoints: set[str] = field(default_factory=set)
    # An agent's memory in a checkpoint may be about to begin one of these.
    saved_unfinished: list[Instruction] = field(default_factory=list)
    # Tags of usage lines that were ordered since its keeper was last killed.
    usage_lines: set[str] = field(default_factory=set)


@dataclass
class Command:
    arguments: list[str]
    on_success: Callable[[Json], object] = lambda _: None
    # Not for a command whose answer was lost, which may or may not have been carried out.
    on_refusal: Callable[[], object] = lambda: None


@dataclass
class Outcome:
    arguments: list[str]
    exit_code: int
    stderr: str
