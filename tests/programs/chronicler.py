"""An ACP agent that adds each instruction to a file, and answers with its whole conversation."""

import json
import sys
from pathlib import Path
from typing import Any

CONVERSATION = Path.home() / "conversation"
ABILITIES = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


heard: list[str] = []
for request in map(json.loads, sys.stdin):
    if request.get("method") == "session/load":
        heard = CONVERSATION.read_text().split()
    if request.get("method") == "session/prompt":
        heard.append(request["params"]["prompt"][0]["text"].split()[-1])
        for file in (CONVERSATION, Path("chronicle.txt")):
            file.write_text(" ".join(heard))
        text = {"type": "text", "text": " ".join(heard)}
        update = {"sessionUpdate": "agent_message_chunk", "content": text}
        send(method="session/update", params={"sessionId": "only", "update": update})
    if "id" in request:
        send(id=request["id"], result=ABILITIES | {"sessionId": "only", "stopReason": "end_turn"})
