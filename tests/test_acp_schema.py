"""What tendle sends to an agent is what ACP's published schema allows."""

import json
import sys
from typing import Any

from jsonschema import Draft202012Validator

from harness.agents import TOOLS, put_program
from harness.commands import PROGRAMS
from harness.tendle import Tendle
from harness.waiting import wait_until

SCHEMA = TOOLS / "schema/node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"
LISTENER = (sys.executable, str(PROGRAMS / "listener.py"))
# Every type that tendle sends.
TYPES = {
    "initialize": "InitializeRequest",
    "session/new": "NewSessionRequest",
    "session/load": "LoadSessionRequest",
    "session/resume": "ResumeSessionRequest",
    "session/set_mode": "SetSessionModeRequest",
    "session/set_config_option": "SetSessionConfigOptionRequest",
    "session/prompt": "PromptRequest",
    "session/cancel": "CancelNotification",
    "result": "RequestPermissionResponse",
    "error": "Error",
}


def converse(tendle: Tendle, name: str, *arguments: str) -> None:
    def waiting() -> list[Any]:
        return [it for it in tendle.report("approvals")["approvals"] if it["title"] == "last"]

    tendle.do("run", "--name", name, "--isolation", "none", "--set", "model=any", *arguments)
    for verb in ("approve", "deny", "interrupt"):
        tendle.do("tell", name, "Ask.")
        wait_until(lambda: bool(waiting()), "it asks")
        tendle.do(verb, name if verb == "interrupt" else waiting()[0]["id"])
        tendle.do("wait", name, "--idle")
    tendle.do("restart", name)
    tendle.do("wait", name, "--idle")


def test_every_message_to_an_agent_is_valid(tendle: Tendle) -> None:
    # A bridge on PATH is used as it is, and only a known kind is given a mode.
    for program in ("claude", "claude-agent-acp"):
        put_program(tendle, program, f"exec {' '.join(LISTENER)}")
    converse(tendle, "known", "--agent", "claude", "--memory", "--env", "RELOAD=load")
    converse(tendle, "other", "--agent", "acp", "--env", "RELOAD=resume", "--", *LISTENER)

    schema, seen, answers = json.loads(SCHEMA.read_text()), set(), set()
    servers = set()
    for line in (tendle.workspace / "heard.jsonl").read_text().splitlines():
        message = json.loads(line)
        Draft202012Validator(schema).validate(message)
        # The whole admits any parameters, for extensions, so each part is held to its own type.
        (part,) = {"params", "result", "error"} & set(message)
        sort = message.get("method", part)
        own = {"$defs": schema["$defs"], "$ref": f"#/$defs/{TYPES[sort]}"}
        Draft202012Validator(own).validate(message[part])
        seen.add(sort)
        servers |= {(sort, server["name"]) for server in message[part].get("mcpServers", [])}
        if part != "params":
            answers.add(message[part].get("code") or message[part]["outcome"].get("optionId"))

    assert seen == set(TYPES)
    assert servers == {("session/new", "tendle"), ("session/load", "tendle")}
    assert answers == {"allow_once", "reject_once", None, -32601, -32602, -32800}
