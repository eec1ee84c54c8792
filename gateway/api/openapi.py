"""The OpenAPI description, built from the types that validate calls."""

import inspect
import re
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from gateway.api.mounting import REALMS, route_table
from gateway.api.problems import Problem
from gateway.api.routing import Route

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_KEY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": True,
    "description": "A repeat gets the first answer. Another body under the same key is refused.",
    "schema": {"type": "string", "pattern": "^[!-~][ -~]{0,254}$"},
}
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


def _is_json(shape: Any) -> bool:
    if shape in (None, type(None), bytes):
        return False
    return not (inspect.isclass(shape) and issubclass(shape, web.StreamResponse))


def _parameters(route: Route) -> list[Schema]:
    parameters: list[Schema] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    if route.query is not None:
        for field in msgspec.structs.fields(route.query):
            schema = msgspec.json.schema(field.type)
            # A query has no null; leaving the parameter out says the same.
            schema = next(s for s in schema.get("anyOf", [schema]) if s.get("type") != "null")
            parameters.append(
                {"name": field.name, "in": "query", "required": field.required, "schema": schema}
            )
    return [*parameters, _KEY_HEADER] if route.keyed else parameters


def _operation(realm: str, route: Route, schemas: dict[Any, Schema]) -> Schema:
    def content(shape: Any) -> Schema:
        return {"application/json": {"schema": schemas[shape]}} if _is_json(shape) else _FILE

    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    success: Schema = {"description": "Success."}
    if _is_json(route.answer):
        success["content"] = content(route.answer)
    operation: Schema = {
        "operationId": f"{realm}_{route.handler.__name__}",
        "summary": summary,
        "description": description,
        "tags": [realm],
        "security": [{realm: []}] if REALMS[realm] else [],
        "parameters": _parameters(route),
        "responses": {
            str(route.status): success,
            "default": {
                "description": "A refusal.",
                "content": {"application/problem+json": {"schema": schemas[Problem]}},
            },
        },
    }
    if route.body is not None:
        required = route.body is bytes or any(
            field.required for field in msgspec.structs.fields(route.body)
        )
        operation["requestBody"] = {"required": required, "content": content(route.body)}
    return operation


def describe_api(public_url: str) -> Schema:
    table = list(route_table())
    used = (shape for _, route in table for shape in (route.body, route.answer))
    shapes = list(dict.fromkeys([Problem, *filter(_is_json, used)]))
    references, components = msgspec.json.schema_components(shapes, ref_template=_REFERENCE)
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, Schema] = {}
    for realm, route in table:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(realm, route, schemas)
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Dialpay", "version": version("dialpay")},
        "servers": [{"url": public_url}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {realm: bearer for realm, admit in REALMS.items() if admit},
        },
    }


def mount(app: web.Application, public_url: str) -> None:
    document = msgspec.json.encode(describe_api(public_url))

    async def serve(request: web.Request) -> web.Response:
        return web.Response(body=document, content_type="application/json")

    app.router.add_get("/openapi.json", serve)
