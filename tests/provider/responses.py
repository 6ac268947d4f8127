"""OpenAI's Responses, with the tool through which Codex runs a command."""

import json

from provider.turn import TEXT, WORDS, Api, Ask, Counts, Json, Turn

TOOL = "exec_command"


def read(path: str, body: Json) -> Ask:
    items = body["input"] if isinstance(body["input"], list) else []
    offers = [body, *(item for item in items if item.get("type") == "additional_tools")]
    has_tool = any(TOOL in json.dumps(offer.get("tools")) for offer in offers)
    results = sum(item.get("type") == "function_call_output" for item in items)
    streamed, limit = body.get("stream", False), body.get("max_output_tokens")
    return Ask(body["model"], streamed, limit, results if has_tool else None)


def usage(counts: Counts) -> Json:
    return {
        "input_tokens": counts.input,
        "output_tokens": counts.output,
        "total_tokens": counts.input + counts.output,
        "input_tokens_details": {
            "cached_tokens": counts.cache_read,
            "cache_write_tokens": counts.cache_write,
        },
        "output_tokens_details": {"reasoning_tokens": counts.reasoning},
    }


def item(turn: Turn) -> Json:
    if turn.call is None:
        return {
            "type": "message",
            "id": f"msg_{turn.number}",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": TEXT, "annotations": []}],
        }
    call = {"id": f"fc_{turn.number}", "call_id": f"call_{turn.number}", "name": turn.call.tool}
    call["status"] = "completed"
    if isinstance(turn.call.arguments, str):
        return {"type": "custom_tool_call", **call, "input": turn.call.arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(turn.call.arguments)}


def whole(body: Json, turn: Turn) -> Json:
    return {
        "id": f"resp_{turn.number}",
        "object": "response",
        "created_at": 1,
        "model": turn.model,
        "status": "incomplete" if turn.is_cut_short else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if turn.is_cut_short else None,
        "output": [item(turn)],
        "usage": usage(turn.counts),
    }


def stream(body: Json, turn: Turn) -> list[Json | str]:
    response, output = whole(body, turn), item(turn)
    begun: Json = {**response, "status": "in_progress", "output": [], "usage": None}
    place = {"item_id": output["id"], "output_index": 0, "content_index": 0}
    words = () if turn.call else WORDS
    done = {"type": "response.function_call_arguments.done", **place}
    events: list[Json] = [
        {"type": "response.created", "response": begun},
        {"type": "response.output_item.added", "output_index": 0, "item": output},
        *({"type": "response.output_text.delta", **place, "delta": word} for word in words),
        *([{**done, "arguments": output["arguments"]}] if "arguments" in output else []),
        {"type": "response.output_item.done", "output_index": 0, "item": output},
        {"type": f"response.{response['status']}", "response": response},
    ]
    return [{**event, "sequence_number": number} for number, event in enumerate(events)]


CREATION = Api("openai", read, whole, stream, reports_cache_writes=True)
