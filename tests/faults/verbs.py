"""Picks what a busy person might type next, and records what it entitles tendle to do."""

import re
from collections.abc import Callable

from faults import fleet
from faults.records import Command, Instruction, Json, Session
from faults.world import World


def choose(world: World, count: int, size: int) -> list[Command]:
    """Commands to be run at once, each for a session of its own."""
    instances, dice = world.instances(), world.dice
    commands = []
    for name in dice.sample(sorted(instances), min(count, len(instances))):
        world.touched.add(name)
        commands.append(Chooser(world, instances[name], len(instances) <= size).choose())
    if len(instances) < size - 1:
        commands.append(fleet.create(world, dice.choice(fleet.KINDS)))
    return commands


class Chooser:
    def __init__(self, world: World, instance: Json, has_room: bool) -> None:
        self.world, self.dice, self.instance = world, world.dice, instance
        self.session: Session = world.sessions[instance["name"]]
        self.name, self.has_room = self.session.name, has_room

    def choose(self) -> Command:
        state = self.instance["state"]
        if self.dice.random() < 0.35:
            return self.anything()
        if self.instance.get("breach") and self.dice.random() < 0.6:
            return self.raise_budget()
        if state in ("paused", "parked"):
            return self.plain("resume", *self.dice.choice([[], [], [], ["--files-only"]]))
        if state in ("registered", "stopped", "failed"):
            return self.plain("start")
        return self.work()

    def anything(self) -> Command:
        """Also what the session's state does not allow."""
        names = ("start", "stop", "restart", "pause", "resume", "show")
        choices: list[Callable[[], Command]] = [
            lambda: self.plain(self.dice.choice(names)),
            lambda: self.plain(self.dice.choice(names)),
            self.work,
            self.remove,
        ]
        if self.session.is_sandboxed:
            choices += [self.save, self.restore, lambda: self.plain("park")]
            choices += [self.fork if self.has_room else lambda: Command(["gc"])]
        if self.session.kind == "agent":
            choices += [self.tell, lambda: self.plain("interrupt")]
        return self.dice.choice(choices)()

    def plain(self, verb: str, *rest: str) -> Command:
        if verb in ("start", "restart") or "--files-only" in rest:
            self.allow_carrying_on()
        return Command([verb, self.name, *rest])

    def unfinished(self) -> list[Instruction]:
        if self.session.kind != "agent":
            return []
        queue = self.world.get(f"sessions/{self.name}/queue")["instructions"]
        texts = [each["text"] for each in queue if each["state"] in ("queued", "running", "paused")]
        return [instruction_in(self.world, text) for text in texts]

    def allow_carrying_on(self) -> None:
        """A new process is asked to finish what a budget cut short, and ours begins it again."""
        if self.world.limits.keys() & set(self.session.payers):
            allow_again(self.unfinished())

    def work(self) -> Command:
        if self.session.kind == "agent":
            return self.decide() or self.tell()
        tag = self.world.tag(self.session)
        if self.session.kind == "adapter":
            self.session.usage_lines.add(tag)
            spend = f"use {tag}"
        else:
            spend = f"{self.dice.choice(['call', 'calls'])} {tag} {self.streamed()}"
        others = ["write", "print", f"exit {self.dice.randrange(2)}"]
        return self.plain("send", self.dice.choice([spend] * 6 + others))

    def streamed(self) -> str:
        return self.dice.choice(["true", "false"])

    def tell(self) -> Command:
        tag, worker = self.world.tag(self.session), self.world.worker
        instruction = self.session.instructions[tag] = Instruction(tag)
        possible = [
            f"do {worker} write",
            f"do {worker} call {tag} {self.streamed()} >/dev/null",
            f"run {worker} mark approved {tag}",
            "sleep 50",
        ]
        steps = self.dice.sample(possible, self.dice.randrange(len(possible) + 1))
        ending = self.dice.choice(["say done"] * 12 + ["fail", "exit 1"])
        script = [f"do {worker} mark began {tag}", *steps, f"do {worker} mark ended {tag}", ending]

        def acknowledge(_: Json) -> None:
            instruction.is_acknowledged = True

        def refuse() -> None:
            instruction.runs_allowed = 0

        return Command(["tell", self.name, " ;; ".join(script)], acknowledge, refuse)

    def decide(self) -> Command | None:
        if requests := self.world.get(f"approvals?session={self.name}")["approvals"]:
            request, id = requests[0], requests[0]["id"]
            verb = self.dice.choice(["approve", "approve", "deny"])
            approvals = instruction_in(self.world, request["summary"]).approvals
            if verb == "approve":
                approvals.add(id)
            used = self.world.used_approvals
            return Command([verb, id], lambda _: used.add(id), lambda: approvals.discard(id))
        queue = self.world.get(f"sessions/{self.name}/queue")
        if not queue["held"]:
            return None
        blocker = queue.get("blocker", "")
        if blocker and self.dice.random() < 0.5:
            text = next(each["text"] for each in queue["instructions"] if each["id"] == blocker)
            instruction_in(self.world, text).runs_allowed += 1
            return Command(["queue", "retry", self.name, "--blocker", blocker])
        return Command(["queue", "resume", self.name, "--finding", "seen", "--blocker", blocker])

    def raise_budget(self) -> Command:
        payers = [name for name in self.session.payers if name in self.world.limits]
        payer = self.dice.choice(payers)
        limit, amount = self.world.limits[payer], self.dice.randrange(500, 3000)
        limit.asked += amount

        def acknowledge(_: Json) -> None:
            limit.acknowledged += amount

        def refuse() -> None:
            limit.asked -= amount

        if payer in self.world.sessions and payer not in self.world.instances():
            payer += "-forks"
        raising = ["budget", "raise", payer, f"--{limit.unit}", limit.flag(amount), "--resume"]
        return Command(raising, acknowledge, refuse)

    def save(self) -> Command:
        self.session.saved_unfinished += self.unfinished()
        keep = self.session.checkpoints.add
        return Command(["save", self.name], lambda saved: keep(saved["checkpoint"]["id"]))

    def restore(self) -> Command:
        if not self.session.checkpoints:
            return self.save()
        self.session.may_repeat = True
        self.allow_carrying_on()
        allow_again(self.session.saved_unfinished)
        return self.plain("restore", self.dice.choice(sorted(self.session.checkpoints)))

    def fork(self) -> Command:
        parent = self.session
        parent.may_repeat = True
        child = fleet.enrol(self.world, parent.kind, True, parent.payers)
        # The fork gets a copy of the queue, and runs it once a person has released that.
        allow_again(self.unfinished())
        return fleet.making(child, ["fork", self.name, "--name", child.name])

    def remove(self) -> Command:
        self.session.may_be_removed = True
        return self.plain("remove", "--force", "--delete")


def allow_again(instructions: list[Instruction]) -> None:
    for instruction in instructions:
        instruction.runs_allowed += 1


def instruction_in(world: World, text: str) -> Instruction:
    found = re.search(r"[a-z]+\d+_\d+x", text)
    assert found, f"no tag in {text!r}"
    return world.owner_of(found[0]).instructions[found[0]]
