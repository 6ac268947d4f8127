"""Anthropic's Messages, with the tool through which Claude Code writes a file."""

import json

from provider.turn import TEXT, WORDS, Api, Ask, Counts, Json, Turn

TOOL = "Write"


def read(path: str, body: Json) -> Ask:
    has_tool = any(tool.get("name") == TOOL for tool in body.get("tools", []))
    contents = [each["content"] for each in body["messages"] if isinstance(each["content"], list)]
    results = sum(block["type"] == "tool_result" for blocks in contents for block in blocks)
    streamed = body.get("stream", False)
    return Ask(body["model"], streamed, body["max_tokens"], results if has_tool else None)


def usage(counts: Counts) -> Json:
    return {
        "input_tokens": counts.input - counts.cache_read - counts.cache_write,
        "output_tokens": counts.output,
        "cache_read_input_tokens": counts.cache_read,
        "cache_creation_input_tokens": counts.cache_write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": counts.cache_write - counts.cache_write_1h,
            "ephemeral_1h_input_tokens": counts.cache_write_1h,
        },
    }


def block(turn: Turn) -> Json:
    if turn.call is None:
        return {"type": "text", "text": TEXT}
    call = {"name": turn.call.tool, "input": turn.call.arguments}
    return {"type": "tool_use", "id": f"toolu_{turn.number}", **call}


def whole(body: Json, turn: Turn) -> Json:
    reason = "tool_use" if turn.call else "max_tokens" if turn.is_cut_short else "end_turn"
    return {
        "id": f"msg_{turn.number}",
        "type": "message",
        "role": "assistant",
        "model": turn.model,
        "content": [block(turn)],
        "stop_reason": reason,
        "stop_sequence": None,
        "usage": usage(turn.counts),
    }


def stream(body: Json, turn: Turn) -> list[Json | str]:
    message, content = whole(body, turn), block(turn)
    if turn.call:
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(content["input"])}]
        content["input"] = {}
    else:
        deltas = [{"type": "text_delta", "text": word} for word in WORDS]
        content["text"] = ""
    first = {**message["usage"], "output_tokens": 1}
    # Running totals. Only the first event tells the two kinds of cache write apart.
    last = {key: count for key, count in message["usage"].items() if key != "cache_creation"}
    begun: Json = {**message, "content": [], "stop_reason": None, "usage": first}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    return [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": content},
        {"type": "ping"},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": last},
        {"type": "message_stop"},
    ]


CREATION = Api("anthropic", read, whole, stream, reports_cache_writes=True, has_hour_cache=True)
