"""OpenAI's Chat Completions and embeddings."""

import json

from provider.turn import TEXT, WORDS, Api, Ask, Counts, Json, Turn


def read(path: str, body: Json) -> Ask:
    limit = body.get("max_completion_tokens", body.get("max_tokens"))
    return Ask(body["model"], body.get("stream", False), limit)


def usage(counts: Counts) -> Json:
    return {
        "prompt_tokens": counts.input,
        "completion_tokens": counts.output,
        "total_tokens": counts.input + counts.output,
        "prompt_tokens_details": {
            "cached_tokens": counts.cache_read,
            "cache_write_tokens": counts.cache_write,
        },
        "completion_tokens_details": {"reasoning_tokens": counts.reasoning},
    }


def envelope(turn: Turn, kind: str, choices: list[Json]) -> Json:
    return {
        "id": f"chatcmpl-{turn.number}",
        "object": kind,
        "created": 1,
        "model": turn.model,
        "choices": [{"index": 0, **choice} for choice in choices],
    }


def ending(turn: Turn) -> Json:
    reason = "tool_calls" if turn.call else "length" if turn.is_cut_short else "stop"
    return {"finish_reason": reason}


def content(turn: Turn, words: tuple[str, ...]) -> list[Json]:
    if turn.call is None:
        return [{"content": word} for word in words]
    function = {"name": turn.call.tool, "arguments": json.dumps(turn.call.arguments)}
    call = {"index": 0, "id": f"call_{turn.number}", "type": "function", "function": function}
    return [{"tool_calls": [call]}]


def whole(body: Json, turn: Turn) -> Json:
    choice = {"message": {"role": "assistant", **content(turn, (TEXT,))[0]}, **ending(turn)}
    return {**envelope(turn, "chat.completion", [choice]), "usage": usage(turn.counts)}


def stream(body: Json, turn: Turn) -> list[Json | str]:
    kind = "chat.completion.chunk"
    choices = [{"delta": delta, "finish_reason": None} for delta in content(turn, WORDS)]
    chunks = [envelope(turn, kind, [each]) for each in (*choices, {"delta": {}, **ending(turn)})]
    if body.get("stream_options", {}).get("include_usage"):
        chunks = [{**chunk, "usage": None} for chunk in chunks]
        chunks.append({**envelope(turn, kind, []), "usage": usage(turn.counts)})
    return [*chunks, "[DONE]"]


def embedding(body: Json, turn: Turn) -> Json:
    return {
        "object": "list",
        "model": turn.model,
        "data": [{"object": "embedding", "index": 0, "embedding": [0.5, -0.5]}],
        "usage": {"prompt_tokens": turn.counts.input, "total_tokens": turn.counts.input},
    }


COMPLETION = Api("openai", read, whole, stream, reports_cache_writes=True)
EMBEDDING = Api("openai", read, embedding)
