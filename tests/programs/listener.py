"""An ACP agent that draws every sort of message from its client, and keeps them in a file."""

import json
import os
import sys
from typing import Any

CAPABILITIES = {"load": {"loadSession": True}, "resume": {"sessionCapabilities": {"resume": {}}}}
MODELS = {"id": "model", "category": "model"}
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
QUESTION = {"sessionId": "one", "toolCall": {"toolCallId": "call"}, "options": OPTIONS}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive() -> Any:
    line = sys.stdin.readline() or sys.exit()
    with open("heard.jsonl", "a") as heard:
        heard.write(line)
    return json.loads(line)


def ask(method: str, params: object, withdraws: bool = False) -> None:
    send(id="question", method=method, params=params)
    if withdraws:
        send(method="$/cancel_request", params={"requestId": "question"})
    while receive().get("id") != "question":
        continue


def answer(method: str) -> object:
    if method == "initialize":
        return {"protocolVersion": 1, "agentCapabilities": CAPABILITIES[os.environ["RELOAD"]]}
    if method == "session/prompt":
        ask("fs/read_text_file", {})
        ask("session/request_permission", {})
        ask("session/request_permission", QUESTION, withdraws=True)
        ask("session/request_permission", {**QUESTION, "toolCall": {"title": "last"}})
        return {"stopReason": "end_turn"}
    return {"sessionId": "one", "configOptions": [MODELS]}


while True:
    request = receive()
    if "id" in request and "method" in request:
        send(id=request["id"], result=answer(request["method"]))
