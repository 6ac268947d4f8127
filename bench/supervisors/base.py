"""What the benchmark asks of a supervisor."""

from typing import Protocol


class Supervisor(Protocol):
    """Knows some named copies of one program. Methods that return a float time a whole command."""

    name: str

    def start_one(self, name: str) -> float: ...

    def start_all(self) -> float: ...

    def stop_all(self) -> None: ...

    def list_text(self) -> float: ...

    def list_json(self) -> float | None:
        """Returns None if it has no such command."""

    def running(self) -> int: ...

    def processes(self) -> dict[str, set[int]]:
        """Its own pids by role, without those of the programs."""
