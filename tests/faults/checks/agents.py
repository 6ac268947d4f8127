"""Instructions and approvals. The witness is the marks that an agent leaves as it works."""

from faults.records import Session
from faults.verbs import instruction_in
from faults.world import World

# The queue forgets instructions that have ended, beyond so many.
REMEMBERED = 200


def _agents(world: World) -> list[Session]:
    names = sorted(world.touched & world.instances().keys())
    return [world.sessions[name] for name in names if world.sessions[name].kind == "agent"]


def no_instruction_is_lost(world: World) -> None:
    for agent in _agents(world):
        instance = world.get(f"sessions/{agent.name}")["instance"]
        queue = world.get(f"sessions/{agent.name}/queue")
        states = [(instruction_in(world, it["text"]), it["state"]) for it in queue["instructions"]]
        listed = [instruction.tag for instruction, _ in states]
        assert len(listed) == len(set(listed)), f"{agent.name} has one twice: {queue}"
        for tag, instruction in list(agent.instructions.items())[-REMEMBERED // 2 :]:
            assert tag in listed or not instruction.is_acknowledged, f"{tag} is not in {queue}"
        for instruction, state in states:
            if state == "succeeded":
                assert "ended" in world.marks(instruction.tag), f"{instruction.tag} never ended"
                instruction.has_succeeded |= instruction.tag in agent.instructions
        if instance["state"] == "running" and instance["activity"] != "waiting_approval":
            due = ("running",) if queue["held"] else ("running", "queued")
            waiting = [instruction.tag for instruction, state in states if state in due]
            assert not waiting, f"{agent.name} is {instance['activity']}, and leaves {waiting}"


def the_transcript_has_every_instruction(world: World) -> None:
    for agent in _agents(world):
        begun = [tag for tag in agent.instructions if world.marks(tag)]
        log = world.tendle.do("logs", agent.name) if begun else ""
        for tag in begun:
            shown, runs = log.count(f"mark began {tag}"), world.marks(tag).count("began")
            # A fork may have run its copy.
            least = int(agent.instructions[tag].has_succeeded) if agent.may_repeat else runs
            assert shown >= least, f"{tag} ran {runs} times, and is shown {shown} times"
            assert shown <= agent.instructions[tag].runs_allowed, f"{tag} is shown {shown} times"


def no_instruction_runs_twice_without_a_decision(world: World) -> None:
    for agent in world.sessions.values():
        for tag, instruction in agent.instructions.items():
            runs = world.marks(tag).count("began")
            assert runs <= instruction.runs_allowed, f"{instruction} ran {runs} times"


def an_approval_is_used_once(world: World) -> None:
    for agent in world.sessions.values():
        for tag, instruction in agent.instructions.items():
            acts = world.marks(tag).count("approved")
            assert acts <= len(instruction.approvals), f"{instruction} acted {acts} times"
    waiting = {request["id"] for request in world.get("approvals")["approvals"]}
    assert not waiting & world.used_approvals, f"{waiting & world.used_approvals} wait again"
    for outcome in world.outcomes:
        if outcome.arguments[0] in ("approve", "deny") and outcome.exit_code == 0:
            again = world.tendle.attempt("approve", outcome.arguments[1])
            assert again.returncode != 0, f"{outcome.arguments} was decided twice"
