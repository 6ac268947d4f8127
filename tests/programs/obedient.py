#!/usr/bin/env python3
"""An ACP agent that sends each prompt to a model, and runs the reply as a shell script."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from typing import Any


def reply_to(prompt: str) -> str:
    body = {"model": "gpt-4o", "max_tokens": 100, "messages": [{"role": "user", "content": prompt}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode())
    with urllib.request.urlopen(request) as response:
        return str(json.load(response)["choices"][0]["message"]["content"])


def send(message: dict[str, Any]) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def carry_out(params: Any) -> dict[str, Any]:
    # A script that ends in `# again` goes on with another call, as a real agent does after a tool.
    script = "# again"
    while script.endswith("# again"):
        script = reply_to(params["prompt"][0]["text"])
        done = subprocess.run(
            ["sh", "-c", script], input="", check=False, capture_output=True, text=True
        )
        content = {"type": "text", "text": done.stdout + done.stderr}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        send({"method": "session/update", "params": {"sessionId": "only", "update": update}})
    return {"stopReason": "end_turn"}


for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    try:
        if request["method"] == "session/prompt":
            result = carry_out(request["params"])
        else:
            result = {"protocolVersion": 1, "sessionId": "only"}
        send({"id": request["id"], "result": result})
    except urllib.error.URLError as error:
        send({"id": request["id"], "error": {"code": -32603, "message": str(error)}})
