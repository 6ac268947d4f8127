"""What a command answered, and how tendle's answer falls short of Hekma's."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

# Directories, clocks, wording and ways of supervising differ. Every other value must be the same.
FREE_VALUES = {"agent_home", "dir", "at", "text", "failed_cause", "supervision"}


@dataclass(frozen=True)
class Answer:
    code: int
    stdout: str
    stderr: str


def differences(words: list[str], hekma: Answer, tendle: Answer) -> list[str]:
    if hekma.code != tendle.code:
        return [f"exit: {hekma.code} -> {tendle.code}"]
    if hekma.code != 0 or "--json" not in words:
        return []
    theirs, ours = parse(words, hekma.stdout), parse(words, tendle.stdout)
    return list(compare("", theirs, ours, exact=words[0] == "memory"))


def parse(words: list[str], stdout: str) -> object:
    try:
        if words[0] == "logs":
            # One line stands for each stream.
            lines = [json.loads(line) for line in stdout.splitlines()]
            return {line["stream"]: line for line in lines}
        return json.loads(stdout)
    except (ValueError, KeyError):
        return stdout


def by_name(items: list[dict[str, object]]) -> dict[object, object]:
    return {item.get("name", item.get("key")): item for item in items}


def compare(path: str, theirs: object, ours: object, exact: bool) -> Iterator[str]:
    if type(theirs) is not type(ours):
        yield f"{path}: {type(theirs).__name__} -> {type(ours).__name__}"
    elif isinstance(theirs, list) and isinstance(ours, list):
        yield from compare(path, by_name(theirs), by_name(ours), exact)
    elif isinstance(theirs, dict) and isinstance(ours, dict):
        for key in theirs:
            if key in ours:
                yield from compare(f"{path}.{key}", theirs[key], ours[key], exact)
            else:
                yield f"{path}.{key}: missing"
        if exact:
            yield from (f"{path}.{key}: extra" for key in ours if key not in theirs)
    elif theirs != ours and path.rpartition(".")[2] not in FREE_VALUES:
        yield f"{path}: {theirs} -> {ours}"
