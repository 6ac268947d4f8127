"""Makes calls with an official SDK, which finds its key and address in the environment.

Prints one line for each reply that it read. An SDK is imported only when it is used, since
importing one takes seconds.
"""

import argparse
from collections.abc import Iterator
from contextlib import closing

OPENAI_MODEL = "gpt-5.6"
ANTHROPIC_MODEL = "claude-sonnet-4-6"
GEMINI_MODEL = "gemini-2.5-flash"
ANTHROPIC_OUTPUT_LIMIT = 16_000


def call_openai(kind: str, prompts: list[str], timeout: float) -> Iterator[object]:
    from openai import OpenAI
    from openai.types.chat import ChatCompletionUserMessageParam

    client = OpenAI(timeout=timeout)
    chat, model = client.chat.completions, OPENAI_MODEL
    for prompt in prompts:
        messages = [ChatCompletionUserMessageParam(role="user", content=prompt)]
        match kind:
            case "chat":
                yield chat.create(model=model, messages=messages).choices[0].message.content
            case "chat-stream":
                # This fails on a usage chunk, which has no choices and was not asked for.
                chunks = chat.create(model=model, messages=messages, stream=True)
                yield "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
            case "chat-stream-usage":
                *parts, last = chat.create(
                    model=model,
                    messages=messages,
                    stream=True,
                    stream_options={"include_usage": True},
                )
                assert last.usage is not None
                yield "".join(part.choices[0].delta.content or "" for part in parts)
            case "responses":
                yield client.responses.create(model=model, input=prompt).output_text
            case "responses-stream":
                events = client.responses.create(model=model, input=prompt, stream=True)
                yield "".join(e.delta for e in events if e.type == "response.output_text.delta")
            case "embed":
                reply = client.embeddings.create(model="text-embedding-3-small", input=prompt)
                yield reply.data[0].embedding


def call_anthropic(kind: str, prompts: list[str], timeout: float) -> Iterator[object]:
    from anthropic import Anthropic
    from anthropic.types import MessageParam

    api, model, limit = Anthropic(timeout=timeout).messages, ANTHROPIC_MODEL, ANTHROPIC_OUTPUT_LIMIT
    for prompt in prompts:
        messages: list[MessageParam] = [{"role": "user", "content": prompt}]
        match kind:
            case "messages":
                reply = api.create(model=model, messages=messages, max_tokens=limit)
                yield "".join(block.text for block in reply.content if block.type == "text")
            case "messages-stream":
                with api.stream(model=model, messages=messages, max_tokens=limit) as stream:
                    yield stream.get_final_text()
            case "count":
                yield api.count_tokens(model=model, messages=messages).input_tokens


def call_gemini(kind: str, prompts: list[str], timeout: float) -> Iterator[object]:
    from google.genai import Client

    with closing(Client(http_options={"timeout": int(timeout * 1000)})) as client:
        api, model = client.models, GEMINI_MODEL
        for prompt in prompts:
            match kind:
                case "generate":
                    yield api.generate_content(model=model, contents=prompt).text
                case "generate-stream":
                    chunks = api.generate_content_stream(model=model, contents=prompt)
                    yield "".join(chunk.text or "" for chunk in chunks)
                case "embed":
                    reply = api.embed_content(model="gemini-embedding-001", contents=prompt)
                    assert reply.embeddings is not None
                    yield reply.embeddings[0].values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("call", help="a provider and a kind of call, such as openai:chat")
    parser.add_argument("--calls", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=600)
    options = parser.parse_args()
    maker, _, kind = options.call.partition(":")
    call = {"openai": call_openai, "anthropic": call_anthropic, "gemini": call_gemini}[maker]
    prompts = ["One more line of a talk. " * 40 * (n + 1) for n in range(options.calls)]
    for reply in call(kind, prompts, options.timeout):
        print(reply, flush=True)


if __name__ == "__main__":
    main()
