"""Strikes, checks, and strikes again."""

from faults import verbs
from faults.checks import check_all
from faults.strikes import Strike, reboot
from faults.world import World

COMMANDS_AT_ONCE = 5
THOROUGH_EVERY = 50
# Seldom, since it takes many steps to start the fleet again.
REBOOT_AT = 40


def run(world: World, faults: int, size: int, strikes: list[Strike]) -> None:
    check_all(world, is_thorough=False)
    deck: list[Strike] = []
    for world.step in range(1, faults + 1):
        deck = deck or world.dice.sample(strikes, len(strikes))
        strike = reboot if world.step % THOROUGH_EVERY == REBOOT_AT else deck.pop()
        world.finish(world.start(verbs.choose(world, COMMANDS_AT_ONCE, size)))
        # Picked afresh, so that they meet the work of the last ones.
        strike(world, verbs.choose(world, COMMANDS_AT_ONCE, size))
        world.tally[f"fault {strike.__name__}"] += 1
        is_thorough = world.step % THOROUGH_EVERY == 0 or world.step == faults
        check_all(world, is_thorough)
        if is_thorough:
            print(f"{world.step} faults, and every rule holds", flush=True)
