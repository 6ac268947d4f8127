"""Holds requests and replies against GitHub's published description of its API."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote

from jsonschema import Draft4Validator

from forges.hub import TOOLS

Json = dict[str, Any]
# Any route can answer so, though few of them say it.
GENERAL_ERRORS = (401, 403, 404)
BLANKS: Json = {"integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}
FORMATS = {"date-time": "2020-01-01T00:00:00Z", "uri": "https://example.invalid/"}


class Violation(Exception):
    pass


@cache
def description() -> Any:
    return json.loads((TOOLS / "github/api.github.com.json").read_bytes())


def resolve(node: Json) -> Json:
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = description()["components"][section][name]
    return node


@dataclass(frozen=True)
class Operation:
    method: str
    template: str

    @property
    def facts(self) -> Any:
        return description()["paths"][self.template][self.method.lower()]

    def arguments(self, path: str, query: str, body: bytes) -> Json:
        """Those of the path, the query and the body together."""
        known = {
            (it["in"], it["name"]): it for it in map(resolve, self.facts.get("parameters", []))
        }
        found = pattern(self.template).fullmatch(path)
        assert found
        names = re.findall(r"{(.+?)}", self.template)
        given = [("path", *it) for it in zip(names, map(unquote, found.groups()), strict=True)]
        given += [("query", *it) for it in parse_qsl(query, keep_blank_values=True)]
        arguments: Json = {}
        for where, name, text in given:
            if (where, name) not in known or name in arguments:
                raise Violation(f"unknown or repeated parameter {name}")
            schema = resolve(known[where, name]["schema"])
            is_number = schema.get("type") == "integer" and text.isdigit()
            arguments[name] = int(text) if is_number else text
            validate(schema, arguments[name])
        if missing := [
            n for (_, n), it in known.items() if it.get("required") and n not in arguments
        ]:
            raise Violation(f"missing parameters {missing}")
        wanted = self.facts.get("requestBody", {})
        if body and not wanted:
            raise Violation("unexpected body")
        if body or wanted.get("required"):
            sent = json.loads(body or "null")
            validate(wanted["content"]["application/json"]["schema"], sent)
            arguments |= sent
        return arguments

    def reply_schema(self, status: int) -> Json:
        listed = self.facts["responses"].get(str(status))
        if listed is None and status not in GENERAL_ERRORS:
            raise Violation(f"unknown status {status}")
        content = resolve(listed or {}).get("content", {}).get("application/json", {})
        return dict(content.get("schema", {"$ref": "#/components/schemas/basic-error"}))


def find(method: str, path: str) -> Operation:
    templates = [
        template
        for template, methods in description()["paths"].items()
        if method.lower() in methods and pattern(template).fullmatch(path)
    ]
    if not templates:
        raise Violation("unknown route")
    return Operation(method, min(templates, key=lambda template: template.count("{")))


@cache
def pattern(template: str) -> re.Pattern[str]:
    """Only a git reference may hold slashes."""
    template = template.replace("refs/{ref}", "refs/(.+)")
    return re.compile(re.sub(r"{.+?}", "([^/]+)", template))


def validate(schema: Json, value: object) -> None:
    if error := next(validator(json.dumps(schema)).iter_errors(value), None):
        raise Violation(f"{error.json_path}: {error.message[-300:]}")


@cache
def validator(schema: str) -> Any:
    return Draft4Validator(strict(json.loads(schema)))


def strict(schema: Json, is_part: bool = False) -> Json:
    """As JSON Schema, and refusing fields that are not described, so that none can be made up."""
    schema = dict(resolve(schema))
    if "properties" in schema:
        schema["properties"] = {name: strict(it) for name, it in schema["properties"].items()}
        if schema["properties"] and not is_part:
            schema.setdefault("additionalProperties", False)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = strict(schema[key])
    for key in ("allOf", "anyOf", "oneOf"):
        if key in schema:
            schema[key] = [strict(it, is_part=key == "allOf") for it in schema[key]]
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") else schema


def complete(schema: Json, value: Any) -> Any:
    """Adds the many required fields that no test cares about."""
    schema = resolve(schema)
    if isinstance(value, list):
        return [complete(schema.get("items", {}), item) for item in value]
    if not isinstance(value, dict):
        return value
    for part in schema.get("allOf", []):
        value = complete(part, value)
    for choice in map(resolve, schema.get("oneOf", []) + schema.get("anyOf", [])):
        if choice.get("type") == "object":
            return complete(choice, value)
    fields = schema.get("properties", {})
    missing = {
        name: blank(fields[name]) for name in schema.get("required", []) if name not in value
    }
    return {name: complete(fields.get(name, {}), it) for name, it in (value | missing).items()}


def blank(schema: Json) -> Any:
    schema = resolve(schema)
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return BLANKS.get(schema.get("type", "object"), FORMATS.get(schema.get("format", ""), ""))
