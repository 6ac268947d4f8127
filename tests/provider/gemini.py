"""Gemini's content generation and embeddings."""

import json

from provider.turn import TEXT, WORDS, Api, Ask, Counts, Json, Turn


def read(path: str, body: Json) -> Ask:
    model, _, action = path.rpartition("/")[2].partition(":")
    limit = body.get("generationConfig", {}).get("maxOutputTokens")
    return Ask(model, action == "streamGenerateContent", limit)


def usage(counts: Counts) -> Json:
    return {
        "promptTokenCount": counts.input,
        "cachedContentTokenCount": counts.cache_read,
        "candidatesTokenCount": counts.output - counts.reasoning,
        "thoughtsTokenCount": counts.reasoning,
        "totalTokenCount": counts.input + counts.output,
    }


def chunk(turn: Turn, text: str, counts: Counts, ending: Json) -> Json:
    parts: list[Json] = [{"text": text}]
    if turn.call:
        parts = [{"functionCall": {"name": turn.call.tool, "args": turn.call.arguments}}]
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **ending}
    return {"candidates": [candidate], "modelVersion": turn.model, "usageMetadata": usage(counts)}


def last_chunk(turn: Turn, text: str) -> Json:
    reason = "MAX_TOKENS" if turn.is_cut_short else "STOP"
    return chunk(turn, text, turn.counts, {"finishReason": reason})


def example(field: Json) -> object:
    return field.get("enum", [TEXT])[0] if field["type"].lower() == "string" else 1


def whole(body: Json, turn: Turn) -> Json:
    # Gemini CLI has a model pick the model, and tries again for long unless it gets JSON.
    if schema := body.get("generationConfig", {}).get("responseJsonSchema"):
        fields = {name: example(field) for name, field in schema["properties"].items()}
        return last_chunk(turn, json.dumps(fields))
    return last_chunk(turn, TEXT)


def stream(body: Json, turn: Turn) -> list[Json | str]:
    if turn.call:
        return [whole(body, turn)]
    first, last = WORDS
    return [chunk(turn, first, Counts(turn.counts.input, output=1), {}), last_chunk(turn, last)]


def embedding(body: Json, turn: Turn) -> Json:
    return {
        "embeddings": [{"values": [0.5, -0.5]}],
        "usageMetadata": {"promptTokenCount": turn.counts.input},
    }


GENERATION = Api("gemini", read, whole, stream)
EMBEDDING = Api("gemini", read, embedding)
