"""tendle, with sessions registered from a manifest."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from .. import procfs, tendle
from ..process import require


class Fleet:
    name = "tendle"

    def __init__(self, daemon: tendle.Tendle) -> None:
        self.daemon = daemon

    def start_one(self, name: str) -> float:
        return self.daemon.run("start", name).ms

    def start_all(self) -> float:
        return self.daemon.run("start", "--all").ms

    def stop_all(self) -> None:
        self.daemon.run("stop", "--all")

    def list_text(self) -> float:
        return self.daemon.run("list").ms

    def list_json(self) -> float:
        return self.daemon.run("list", "--json").ms

    def running(self) -> int:
        return sum(each["state"] == "running" for each in self.daemon.json("list")["instances"])

    def processes(self) -> dict[str, set[int]]:
        keepers = {procfs.parent(each["pid"]) for each in self.daemon.json("list")["instances"]}
        names = {procfs.name(pid) for pid in keepers}
        require(names == {"tendle-keeper"}, f"the programs' parents are {names}")
        spawners = {procfs.parent(pid) for pid in keepers}
        require(len(spawners) == 1, f"the keepers have several parents: {spawners}")
        return {"daemon": {self.daemon.daemon_pid()}, "spawner": spawners, "keepers": keepers}


@contextmanager
def start(names: Sequence[str], program: Sequence[str]) -> Iterator[Fleet]:
    with tendle.start() as daemon:
        manifest = daemon.manifest(program)

        def register(name: str) -> None:
            daemon.register(name, manifest, "restart.policy=on-failure")

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(register, names))
        yield Fleet(daemon)
