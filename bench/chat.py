"""Chat Completions requests shaped like a coding agent's, and the upstream's fixed answers."""

import json
import random
from typing import Any

MODEL = "gpt-4o-mini"
INPUT_TOKENS = 12_000
OUTPUT_TOKENS = 20
REPLY_TEXT = "The test passes now."

VOCABULARY = (
    "the a of to and in is that it for when because file test function module error request "
    "value cache parser returns should fails reads change before after configuration directory"
)
WORDS = VOCABULARY.split()
RARE_WORDS = ["naïve", "größe", "→", "—", "設定", "ошибка", "✅", "🚀", '"quoted"', "`--flag`"]
CODE = [
    "def {a}_{b}(self, {c}: str) -> dict[str, int]:",
    '    if not re.match(r"^\\s*{a}\\d+\\.{b}$", {c}):',
    '        raise ValueError(f"bad {a}: {{{b}!r}}\\n")',
    '    return {{"{a}": {n}, "{b}": len({c})}}',
    '\tlet {a} = {b}.get("{c}").map(|x| x + {n})?;',
    "src/{a}/{b}.py:{n}: \x1b[31mFAILED\x1b[0m test_{c}",
]
TOOLS = ["read_file", "write_file", "edit_file", "run_shell", "search", "list_files", "plan", "ask"]

Json = dict[str, Any]


def _encode(document: Json) -> bytes:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


def _prose(rng: random.Random, words: int) -> str:
    chosen = (rng.choice(RARE_WORDS if rng.random() < 0.03 else WORDS) for _ in range(words))
    return "".join(word + rng.choices([" ", ". ", ".\n\n"], [40, 3, 1])[0] for word in chosen)


def _code(rng: random.Random, lines: int) -> str:
    def line() -> str:
        a, b, c = rng.sample(WORDS, 3)
        return rng.choice(CODE).format(a=a, b=b, c=c, n=rng.randrange(1000))

    return "\n".join(line() for _ in range(lines))


def _tool(rng: random.Random, name: str, fields: int) -> Json:
    names = rng.sample(WORDS, fields)
    properties = {name: {"type": "string", "description": _prose(rng, 8)} for name in names}
    schema = {"type": "object", "properties": properties, "required": names[:1]}
    function = {"name": name, "description": _prose(rng, 10 * fields), "parameters": schema}
    return {"type": "function", "function": function}


def _turn(rng: random.Random, number: int) -> list[Json]:
    function = {"name": TOOLS[0], "arguments": json.dumps({"path": f"src/{rng.choice(WORDS)}.py"})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": _prose(rng, rng.randint(20, 80)), "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": _code(rng, rng.randint(10, 90))},
    ]


def request(size: int, model: str, stream: bool = False) -> bytes:
    """Exactly `size` bytes with the default model, and the same conversation with any other."""
    rng = random.Random(size)
    tools = [_tool(rng, name, 4) for name in TOOLS] if size > 20_000 else [_tool(rng, TOOLS[0], 1)]
    question = {"role": "user", "content": _code(rng, 2)}
    messages: list[Json] = [
        {"role": "system", "content": _prose(rng, min(size // 50, 1000))},
        {"role": "user", "content": _prose(rng, 12)},
    ]
    body: Json = {"model": MODEL, "messages": messages, "tools": tools, "max_tokens": 4096}
    if stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    messages.append(question)
    room = size - len(_encode(body))
    for number in range(size):
        turn = _turn(rng, number)
        length = sum(len(_encode(message)) + 1 for message in turn)
        if length > room:
            break
        messages[-1:-1] = turn
        room -= length
    question["content"] += " ".join(rng.choices(WORDS, k=room))[:room]
    return _encode(body | {"model": model})


_HEAD = {"id": "chatcmpl-1", "created": 1_700_000_000, "model": MODEL}
_USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}
_MESSAGE = {"role": "assistant", "content": REPLY_TEXT}


def answer() -> bytes:
    choice = {"index": 0, "message": _MESSAGE, "finish_reason": "stop"}
    return _encode(_HEAD | {"object": "chat.completion", "choices": [choice], "usage": _USAGE})


def stream_events() -> list[bytes]:
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": _MESSAGE, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": _USAGE},
    ]
    data = [_encode(_HEAD | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return [b"data: %s\n\n" % line for line in [*data, b"[DONE]"]]
