"""Turns the OpenAPI description into what the reference page shows."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from gateway.api.openapi import Schema

_REALM_ORDER = ("merchant", "public", "payer", "guest", "operator")
_BOUNDS = {
    "minimum": "at least {:,}",
    "maximum": "at most {:,}",
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,} items",
}


@dataclass(frozen=True)
class Field:
    name: str
    # Such as "list of", with `refers_to` after it.
    kind: str
    refers_to: str | None
    required: bool
    notes: str


@dataclass(frozen=True)
class Operation:
    id: str
    method: str
    path: str
    summary: str
    description: str
    # By where they go: path, query, header or body.
    inputs: list[tuple[str, Field]]
    status: str
    # A type's name, or else a sentence.
    answer_type: str | None
    answer: str
    example: str


def _name(reference: Schema) -> str | None:
    return reference["$ref"].rpartition("/")[2] if "$ref" in reference else None


def _proper(schema: Schema) -> Schema:
    """What a field is when it is not null."""
    options = (option for option in schema.get("anyOf", ()) if option.get("type") != "null")
    return schema | next(options, {})


def _kind(schema: Schema) -> tuple[str, str | None]:
    schema = _proper(schema)
    if "enum" in schema:
        return " | ".join(map(str, schema["enum"])), None
    if "items" in schema:
        kind, refers_to = _kind(schema["items"])
        return f"list of {kind}", refers_to
    if name := _name(schema):
        return "", name
    return schema.get("format") or schema.get("type", "any"), None


def _field(name: str, schema: Schema, required: bool) -> Field:
    proper = _proper(schema)
    notes = [proper.get("description", "").rstrip(".")]
    if "minLength" in proper and proper["minLength"] == proper.get("maxLength"):
        notes.append(f"{proper['minLength']} characters")
    else:
        notes += [words.format(proper[key]) for key, words in _BOUNDS.items() if key in proper]
    if proper.get("default") is not None:
        notes.append(f"by default {json.dumps(proper['default'])}")
    elif required and {"type": "null"} in schema.get("anyOf", ()):
        notes.append("may be null")
    return Field(name, *_kind(schema), required, "; ".join(filter(None, notes)))


def fields_of(schema: Schema) -> list[Field]:
    return [
        _field(name, member, name in schema["required"])
        for name, member in schema.get("properties", {}).items()
    ]


def _sample(schema: Schema, types: Schema) -> Any:
    """Only what is required. A value with no example of its own is left to be filled in."""
    schema = types[name] if (name := _name(_proper(schema))) else _proper(schema)
    if choices := schema.get("examples") or schema.get("enum"):
        return choices[0]
    if "items" in schema:
        return [_sample(schema["items"], types)]
    if "properties" in schema:
        return {key: _sample(schema["properties"][key], types) for key in schema["required"]}
    return {"integer": 1, "boolean": True}.get(schema.get("type", ""), "...")


def _example(method: str, url: str, operation: Schema, types: Schema) -> str:
    content = operation.get("requestBody", {}).get("content", {})
    verb = "" if method == "GET" or content else f"-X {method} "
    lines = [f"curl {verb}{url.replace('{', '$').replace('}', '')}"]
    if operation["security"]:
        lines.append('-H "Authorization: Bearer $TOKEN"')
    if any(parameter["in"] == "header" for parameter in operation["parameters"]):
        lines.append('-H "Idempotency-Key: $(uuidgen)"')
    if body := content.get("application/json"):
        lines.append(f"-d {shlex.quote(json.dumps(_sample(body['schema'], types)))}")
    elif content:
        lines.append("--data-binary @file.csv")
    return " \\\n  ".join(lines)


def _operation(method: str, path: str, operation: Schema, document: Schema) -> Operation:
    types = document["components"]["schemas"]
    inputs = [
        (given["in"], _field(given["name"], given | given["schema"], given["required"]))
        for given in operation["parameters"]
    ]
    body = operation.get("requestBody", {})
    if shape := body.get("content", {}).get("application/json"):
        inputs += [("body", field) for field in fields_of(types[_name(shape["schema"])])]
    elif body:
        inputs.append(("body", Field("", "file", None, True, body["description"])))
    status, success = next(iter(operation["responses"].items()))
    answer = success.get("content", {}).get("application/json", {"schema": {}})
    return Operation(
        operation["operationId"],
        method,
        path,
        operation["summary"],
        operation["description"],
        inputs,
        status,
        _name(answer["schema"]),
        success["description"],
        _example(method, document["servers"][0]["url"] + path, operation, types),
    )


def outline(document: Schema) -> dict[str, dict[str, list[Operation]]]:
    """Operations by realm and subject. Requests come first, since every reader starts there."""
    realms: dict[str, dict[str, list[Operation]]] = {realm: {} for realm in _REALM_ORDER}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            realm, _, subject = operation["tags"][0].partition(": ")
            shown = _operation(method.upper(), path, operation, document)
            realms[realm].setdefault(subject, []).append(shown)
    return {
        realm: dict(sorted(subjects.items(), key=lambda item: item[0] != "requests"))
        for realm, subjects in realms.items()
    }
