"""The command line of scripts/faults and scripts/soak."""

import argparse
import random
import sys
import traceback
from subprocess import SubprocessError

from faults import enclosure, fleet
from faults.run import run
from faults.soak import soak
from faults.strikes import DECK
from faults.upstream import Upstream
from faults.world import World


def main() -> int:
    parser = argparse.ArgumentParser(prog="faults")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 20))
    parser.add_argument("--sessions", type=int, default=50)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--only", default="", help="only faults with this word, such as disk")
    parser.add_argument("--minutes", type=float, help="soak for so long instead, without faults")
    options = parser.parse_args()
    scratch = enclosure.enter()
    print(f"seed {options.seed}", flush=True)
    with Upstream() as upstream:
        world = World(scratch, upstream, options.seed)
        try:
            fleet.populate(world, options.sessions)
            if options.minutes:
                soak(world, options.minutes, options.sessions)
            else:
                strikes = [each for each in DECK if options.only in each.__name__]
                run(world, options.faults, options.sessions, strikes)
        except (AssertionError, OSError, LookupError, ValueError, SubprocessError) as failure:
            if not isinstance(failure, AssertionError):
                traceback.print_exc()
            _explain(world, str(failure))
            print(f"FAILED with seed {options.seed} at step {world.step}: {failure}")
            return 1
    world.tally["calls that the provider saw"] = len(upstream.turns)
    print(", ".join(f"{what}: {count}" for what, count in sorted(world.tally.items())))
    return 0


def _explain(world: World, failure: str) -> None:
    """A seed fixes the dice but not the timing, so this may be the only record."""
    print("The last steps:", *list(world.diary)[-24:], sep="\n")
    print("The daemon's log:", (world.state / "daemon.log").read_text()[-3000:], sep="\n")
    named = [name for name in world.sessions if any(name + end in failure for end in " _'\"")]
    for name in named[:3]:
        steps = [line for line in world.diary if f"{name} " in line]
        print(f"The steps of {name}:", *steps[-8:], sep="\n")
        for look in (["show"], ["events"], ["logs"]):
            print(*world.tendle.attempt(*look, name).stdout.splitlines()[-15:], sep="\n")


sys.exit(main())
