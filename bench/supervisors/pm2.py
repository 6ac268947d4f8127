"""pm2, with its programs in an ecosystem file."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..process import Finished, command, scratch

ECOSYSTEM = "ecosystem.json"


def version() -> str:
    package = Path(os.environ["PM2_BIN"]).parent.parent / "package.json"
    return str(json.loads(package.read_text())["version"])


class Pm2:
    name = "pm2"

    def __init__(self, home: Path) -> None:
        self.state = home / "pm2"
        self.variables = {
            "HOME": str(home),
            "PM2_HOME": str(self.state),
            # Without these it asks its makers for the latest version.
            "PM2_DISABLE_VERSION_CHECK": "true",
            "PM2_DISCRETE_MODE": "true",
        }

    def run(self, *arguments: str) -> Finished:
        return command(["node", os.environ["PM2_BIN"], *arguments], self.variables)

    def start_one(self, name: str) -> float:
        return self.run("start", ECOSYSTEM, "--only", name).ms

    def start_all(self) -> float:
        return self.run("start", ECOSYSTEM).ms

    def stop_all(self) -> None:
        # After `stop`, the next `start` would be a restart.
        self.run("delete", "all")

    def list_text(self) -> float:
        return self.run("list").ms

    def list_json(self) -> float:
        return self.run("jlist").ms

    def running(self) -> int:
        apps = json.loads(self.run("jlist").output)
        return sum(app["pm2_env"]["status"] == "online" for app in apps)

    def processes(self) -> dict[str, set[int]]:
        return {"daemon": {int((self.state / "pm2.pid").read_text())}}


@contextmanager
def start(names: Sequence[str], program: Sequence[str]) -> Iterator[Pm2]:
    with scratch() as home:
        app = {"script": program[0], "args": program[1:], "interpreter": "none"}
        (home / ECOSYSTEM).write_text(json.dumps({"apps": [{"name": n, **app} for n in names]}))
        pm2 = Pm2(home)
        try:
            pm2.run("ping")
            yield pm2
        finally:
            pm2.run("kill")
