"""An ACP agent that plays the scene which its argument has for each instruction."""

import json
import os
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any

BYTES_PER_TOKEN = 4


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind: str, /, **fields: Any) -> None:
    params = {"sessionId": "play", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def call(model: str, tokens: int) -> None:
    messages = [{"role": "user", "content": "x" * BYTES_PER_TOKEN * tokens}]
    body = json.dumps({"model": model, "max_tokens": 500, "messages": messages}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with suppress(OSError):
        urllib.request.urlopen(url, body).read()


def use_tool(name: str, asks: bool, output: str = "", **tool: Any) -> None:
    update("tool_call", toolCallId=name, **tool)
    if asks:
        kinds = ("allow_once", "reject_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        params = {"sessionId": "play", "toolCall": {"toolCallId": name}, "options": options}
        send(id=name, method="session/request_permission", params=params)
        input()
    said = {"content": [{"type": "content", "content": {"type": "text", "text": output}}]}
    update("tool_call_update", toolCallId=name, status="completed", **(said if output else {}))


def play(scene: list[list[Any]]) -> str:
    for number, step in enumerate(scene):
        name = f"call-{number}"
        match step:
            case ["say", text]:
                update("agent_message_chunk", content={"type": "text", "text": text})
            case ["call", model, tokens]:
                call(model, tokens)
            case ["run" | "ask to run" as verb, command, output]:
                tool = {"kind": "execute", "title": "Run", "rawInput": {"command": command}}
                use_tool(name, verb != "run", output, **tool)
            case ["edit" | "ask to edit" as verb, file, old, new]:
                path = Path(file).resolve()
                before = path.read_text()
                after = before.replace(old, new)
                diff = {"type": "diff", "path": str(path), "oldText": before, "newText": after}
                use_tool(name, verb != "edit", kind="edit", title="Edit", content=[diff])
                path.write_text(after)
            case ["think"]:
                input()
                return "cancelled"
            case ["end", reason]:
                return str(reason)
    return "end_turn"


def main() -> None:
    scenes = json.loads(Path(sys.argv[1]).read_text())
    for line in sys.stdin:
        match json.loads(line):
            case {"id": id, "method": "initialize"}:
                send(id=id, result={"protocolVersion": 1})
            case {"id": id, "method": "session/new"}:
                send(id=id, result={"sessionId": "play"})
            case {"id": id, "method": "session/prompt", "params": {"prompt": [{"text": text}]}}:
                send(id=id, result={"stopReason": play(scenes.get(text, [["say", "Done."]]))})


if __name__ == "__main__":
    main()
