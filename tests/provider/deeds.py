"""What a reply can tell an agent to do, spelt for whichever tools the agent offers."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from provider.turn import Call


@dataclass(frozen=True)
class Write:
    path: Path
    content: str


@dataclass(frozen=True)
class Command:
    text: str


Deed = Write | Command
# Each tool's parameters, by its name.
Tools = dict[str, set[str]]

SHELLS = ("Bash", "bash", "run_shell_command", "terminal", "exec_command")
WRITERS = ("Write", "write", "write_file")
PATHS = {"file_path", "filePath", "path"}


def offered(offer: Any) -> Tools:
    """Every API nests them in its own way."""
    if isinstance(offer, list):
        return {name: keys for each in offer for name, keys in offered(each).items()}
    if not isinstance(offer, dict):
        return {}
    if inner := next(
        filter(None, map(offer.get, ("tools", "function", "functionDeclarations"))), 0
    ):
        return offered(inner)
    schemas = map(offer.get, ("input_schema", "parameters", "parametersJsonSchema"))
    schema: dict[str, Any] = next(filter(None, schemas), {})
    return {offer["name"]: set(schema.get("properties", {}))} if "name" in offer else {}


def can_act(tools: Tools) -> bool:
    """A side call, as for a title, cannot."""
    return any(name in tools for name in (*SHELLS, "exec"))


def spell(deed: Deed, tools: Tools) -> Call:
    call = _spell_directly(deed, tools)
    # Codex's newer models reach their tools from JavaScript.
    if "exec" in tools:
        return Call("exec", f"text(await tools.{call.tool}({json.dumps(call.arguments)}))")
    return call


def _spell_directly(deed: Deed, tools: Tools) -> Call:
    if isinstance(deed, Command):
        name = next((name for name in SHELLS if name in tools), "exec_command")
        if name != "exec_command":
            about = {"description": "Runs it"} if "description" in tools[name] else {}
            return Call(name, {"command": deed.text, **about})
        # Codex runs any other command in a read-only sandbox of its own, without asking.
        rights = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
        return Call(name, {"cmd": deed.text, **rights})
    if name := next((name for name in WRITERS if name in tools), ""):
        return Call(name, {min(PATHS & tools[name]): str(deed.path), "content": deed.content})
    lines = "".join(f"+{line}\n" for line in deed.content.splitlines())
    patch = f"*** Begin Patch\n*** Add File: {deed.path}\n{lines}*** End Patch"
    if "patchText" in tools.get("apply_patch", ()):
        return Call("apply_patch", {"patchText": patch})
    if "exec" in tools or "apply_patch" in tools:
        return Call("apply_patch", patch)
    return Call("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"})


def spell_plainly(deed: Write, tools: Tools) -> Call:
    """For an agent that has been told not to ask."""
    if "Write" in tools:
        return spell(deed, tools)
    command = f"printf %s {shlex.quote(deed.content)} > {shlex.quote(str(deed.path))}"
    return Call("exec_command", {"cmd": command})
