"""The kinds of session, and the commands that make them."""

from faults.records import Command, Json, Limit, Session
from faults.world import World
from harness.tendle import REPOSITORY

KINDS = ("agent", "command", "service", "adapter", "agent", "caller")
POOLS = {"tokens-pool": "tokens", "dollars-pool": "dollars"}
RATES = ["--set", "cost.rate.input=1", "--set", "cost.rate.output=1"]


def populate(world: World, size: int) -> None:
    for pool, unit in POOLS.items():
        limit = world.limits[pool] = Limit(unit, 1500, 1500)
        world.tendle.do("budget", "set", pool, f"--{unit}", limit.flag(limit.asked))
    manifest = (REPOSITORY / "examples/echo/adapter.toml").read_text()
    start = f'"{world.worker}"\nargs = ["serve"]\nenv = {{ WITNESS = "{world.witness}" }}'
    (world.tools / "adapter.toml").write_text(manifest.replace('"./agent.sh"', start))
    for number in range(size):
        world.finish(world.start([create(world, KINDS[number % len(KINDS)])]))
        assert world.outcomes[-1].exit_code == 0, world.outcomes[-1]
    world.tendle.do("start", "--all")


def enrol(world: World, kind: str, is_sandboxed: bool, payers: list[str]) -> Session:
    name = world.unique(kind)
    world.sessions[name] = Session(name, kind, is_sandboxed, [name, *payers])
    world.touched.add(name)
    return world.sessions[name]


def making(session: Session, arguments: list[str]) -> Command:
    def acknowledge(_: Json) -> None:
        session.is_acknowledged = True

    return Command(arguments, acknowledge)


def create(world: World, kind: str) -> Command:
    dice = world.dice
    session = enrol(world, kind, kind != "adapter" and dice.random() < 0.65, [])
    if kind == "adapter":
        return making(session, ["register", session.name, "--manifest", str(world.tools), *RATES])
    flags = ["--detach", "--name", session.name, "--env", f"WITNESS={world.witness}", *RATES]
    if session.is_sandboxed:
        flags += ["--mount", f"{world.witness}:rw", "--mount", str(world.tools)]
    else:
        flags += ["--isolation", "none"]
    if kind == "caller" or (kind == "agent" and dice.random() < 0.5):
        flags += _budget(world, session)
    if kind == "service":
        flags += ["--set", f"restart.policy={dice.choice(['always', 'on-failure'])}"]
    flags += ["--set", "restart.backoff=0.05", "--set", "restart.backoff_max=0.2"]
    if kind == "agent":
        return making(session, ["run", *flags, "--agent", "acp", "--", str(world.agent)])
    return making(session, ["run", *flags, "--", str(world.worker), "serve"])


def _budget(world: World, session: Session) -> list[str]:
    dice = world.dice
    amount = dice.randrange(300, 1200)
    limit = world.limits[session.name] = Limit(dice.choice(["tokens", "dollars"]), amount, amount)
    action = dice.choice(["pause", "pause", "block", "stop"])
    flags = [f"--budget-{limit.unit}", limit.flag(amount), f"--set=budget.breach_action={action}"]
    if dice.random() < 0.6:
        session.payers.append(dice.choice(list(POOLS)))
        flags += ["--pool", session.payers[-1]]
    return flags
