"""The served OpenAPI document: its operations, requests made from it, and answers held to it."""

import itertools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from jsonschema import Draft202012Validator

# For a field or variable of each name, the values to try. `PARENT.NAME` goes before `NAME`.
Values = Mapping[str, list[Any]]
PLAIN = {"string": "text", "integer": 1, "number": 1, "boolean": False, "array": []}


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    body: str | None
    headers: dict[str, str]


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    facts: Any
    components: Any

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def access(self) -> str:
        return str(self.facts["x-access"])

    def requests(self, values: Values) -> list[Request]:
        """One for each combination of the values, and for each variant of the body."""
        variables = [it["name"] for it in self.parameters("path")]
        paths = [
            self.path.format(**dict(zip(variables, chosen, strict=True)))
            for chosen in itertools.product(*(self.choices(name, values) for name in variables))
        ]
        query = {
            "type": "object",
            "properties": {it["name"]: it["schema"] for it in self.parameters("query")},
            "required": [it["name"] for it in self.parameters("query") if it["required"]],
        }
        content = self.facts.get("requestBody", {}).get("content", {})
        bodies: list[str | None] = [None]
        if "application/json" in content:
            schema = content["application/json"]["schema"]
            bodies = [json.dumps(it) for it in samples(schema, values, self.topic)]
        switches = "101" in self.facts["responses"]
        headers = {"Connection": "upgrade", "Upgrade": "tendle"} if switches else {}
        return [
            Request(self.method, f"{path}?{encode(fields)}", body, headers)
            for path in paths
            for fields in samples(query, values, self.topic)
            for body in bodies
        ]

    @property
    def topic(self) -> str:
        """The first word of the path, as the parent of its variables and fields."""
        return self.path.removeprefix("/v1").split("/")[1]

    def choices(self, name: str, values: Values) -> list[Any]:
        found = values.get(f"{self.topic}.{name}", values.get(name))
        assert found, f"{self} has a new variable; give '{name}' a value"
        return found

    def parameters(self, place: str) -> list[Any]:
        return [it for it in self.facts["parameters"] if it.get("in") == place]

    def check(self, status: int, media: str, text: str) -> None:
        described = self.facts["responses"].get(str(status))
        assert described or status >= 400, f"{self} answers {status}"
        content = (described or self.components["responses"]["failure"]).get("content")
        if content is None:
            return
        assert media in content, f"{self} answers {status} in {media}"
        if schema := content[media].get("schema"):
            validator = Draft202012Validator({"allOf": [schema], "components": self.components})
            for line in text.splitlines():
                validator.validate(json.loads(line))


def operations(document: Any) -> list[Operation]:
    return [
        Operation(method.upper(), path, facts, document["components"])
        for path, methods in document["paths"].items()
        for method, facts in methods.items()
    ]


def encode(fields: dict[str, Any]) -> str:
    spelt = {name: it if isinstance(it, str) else json.dumps(it) for name, it in fields.items()}
    return urlencode(spelt)


def samples(schema: Any, values: Values, parent: str) -> list[Any]:
    """With the fields that are required, and those for which there are values."""
    if "const" in schema or "enum" in schema:
        return [schema["const"] if "const" in schema else schema["enum"][0]]
    options = schema.get("oneOf", schema.get("anyOf", []))
    variants = [it for option in options for it in samples(option, values, parent)]
    kind = schema.get("type", "object")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind != "object":
        return [PLAIN.get(kind)]
    if "properties" not in schema:
        return variants or [{}]
    fields = {}
    for name, field in schema["properties"].items():
        if given := values.get(f"{parent}.{name}", values.get(name)):
            fields[name] = given
        elif name in schema.get("required", []):
            fields[name] = samples(field, values, name)
    own = [dict(zip(fields, it, strict=True)) for it in itertools.product(*fields.values())]
    return [shared | variant for shared in own for variant in variants or [{}]]
