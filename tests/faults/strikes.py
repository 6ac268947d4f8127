"""The faults. Each strikes while the commands that it is given are under way."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from faults.processes import Table, kill
from faults.records import Command, Json
from faults.upstream import BREAKS
from faults.world import World

Strike = Callable[[World, list[Command]], None]


def _amid(world: World, commands: list[Command], what: str, victims: list[int]) -> None:
    started = world.start(commands)
    time.sleep(world.dice.random() ** 2 * 0.15)
    world.note(f"KILL {what} {victims}")
    kill(victims)
    world.finish(started)


def _target(world: World) -> Json | None:
    """Rather a session that a command is about to reach."""
    alive = [each for each in world.instances().values() if "pid" in each]
    busy = [each for each in alive if each["name"] in world.touched]
    target: Json | None = world.dice.choice(busy or alive) if alive else None
    if target:
        world.touched.add(target["name"])
    return target


def kill_daemon(world: World, commands: list[Command]) -> None:
    _amid(world, commands, "the daemon", Table().daemons())


def kill_spawner(world: World, commands: list[Command]) -> None:
    _amid(world, commands, "the spawner", Table().spawners())


def kill_program(world: World, commands: list[Command]) -> None:
    target = _target(world) or {}
    _amid(
        world, commands, f"the program of {target.get('name')}", [target["pid"]] if target else []
    )


def kill_keeper(world: World, commands: list[Command], with_daemon: bool = False) -> None:
    target, table = _target(world), Table()
    victims = table.daemons() if with_daemon else []
    if target and (keeper := table.keeper_of(target["pid"])):
        victims.append(keeper)
        # What was still in its pipe is gone.
        world.sessions[target["name"]].usage_lines.clear()
    _amid(world, commands, f"the keeper of {target and target['name']}", victims)


def kill_daemon_and_keeper(world: World, commands: list[Command]) -> None:
    kill_keeper(world, commands, with_daemon=True)


def kill_sandbox(world: World, commands: list[Command]) -> None:
    """Its warden or its init."""
    target, table = _target(world), Table()
    keeper = target and table.keeper_of(target["pid"])
    ours = [pid for pid, each in table.all.items() if each.command[1:2] == ("keeper",)]
    inside = [pid for pid in ours if keeper and pid != keeper == table.keeper_of(pid)]
    victims = world.dice.sample(inside, min(1, len(inside)))
    _amid(world, commands, f"in the sandbox of {target and target['name']}", victims)


def reboot(world: World, commands: list[Command]) -> None:
    table = Table()
    for session in world.sessions.values():
        session.usage_lines.clear()
    world.touched |= world.instances().keys()
    _amid(world, commands, "everything", table.spawners() + table.daemons() + table.keepers())
    world.tendle.do("daemon", "start")


def fill_disk(world: World, commands: list[Command], with_daemon: bool = False) -> None:
    room = world.dice.choice([0, 0, 4096, 16_384, 200_000])
    world.note(f"FILL the disk but for {room} bytes")
    world.has_filled_disk = True
    early = world.dice.randrange(len(commands) + 1)
    started = world.start(commands[:early])
    world.disk.fill(room)
    started += world.start(commands[early:])
    if with_daemon:
        time.sleep(world.dice.random() * 0.15)
        world.note("KILL the daemon")
        kill(Table().daemons())
    # A command may wait for room.
    deadline = time.monotonic() + 1
    for _, process in started:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
    time.sleep(world.dice.random() * 0.4)
    world.disk.empty()
    world.finish(started)


def fill_disk_and_kill_daemon(world: World, commands: list[Command]) -> None:
    fill_disk(world, commands, with_daemon=True)


def break_upstream(world: World, commands: list[Command]) -> None:
    world.upstream.broken = world.dice.choice(BREAKS)
    world.note(f"BREAK the upstream: {world.upstream.broken}")
    world.finish(world.start(commands))
    time.sleep(0.1)
    world.upstream.broken = None


DECK: list[Strike] = [
    *[kill_daemon] * 3,
    *[kill_program, kill_keeper, fill_disk, break_upstream] * 2,
    kill_spawner,
    kill_sandbox,
    kill_daemon_and_keeper,
    fill_disk_and_kill_daemon,
]
