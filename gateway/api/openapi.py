"""The OpenAPI description, built from the types that validate calls."""

import inspect
import mimetypes
import re
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from aiohttp import web

from gateway.api.mounting import REALMS, route_table
from gateway.api.problems import Problem
from gateway.api.routing import Route

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_CREDENTIALS = {
    "merchant": "A merchant's API key, from its console or `dialpay merchant create`.",
    "payer": "A payer's token, from `POST /v1/auth/payer-sessions`.",
    "guest": "A guest's token, from `POST /v1/auth/guest-sessions`.",
    "operator": "An operator's key, from `dialpay operator-key issue`.",
}
_KEY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": True,
    "description": "A repeat gets the first answer. Another body under the same key is refused.",
    "schema": {"type": "string", "pattern": "^[!-~][ -~]{0,254}$"},
}
_FILE = {"schema": {"type": "string", "format": "binary"}}
_UPLOAD = {
    "required": True,
    "description": "The bytes of a CSV or xlsx file, not wrapped in a form.",
    "content": {"application/octet-stream": _FILE},
}


def _is_download(shape: Any) -> bool:
    return inspect.isclass(shape) and issubclass(shape, web.StreamResponse)


def _is_json(shape: Any) -> bool:
    return shape not in (None, type(None), bytes) and not _is_download(shape)


class _Types:
    def __init__(self, routes: list[Route]) -> None:
        used = (shape for route in routes for shape in (route.body, route.answer, route.query))
        shapes = list(dict.fromkeys([Problem, *filter(_is_json, used)]))
        generated = msgspec.json.encode(
            msgspec.json.schema_components(shapes, ref_template=_REFERENCE)
        )
        # These names become classes in generated clients: Page_Event_ reads better as EventPage.
        renamed = re.sub(rb'Page[_\[](\w+?)[_\]]"', rb'\1Page"', generated)
        references, self.components = msgspec.json.decode(renamed)
        self.references: dict[Any, Schema] = dict(zip(shapes, references, strict=True))
        self.queries: dict[Any, Schema] = {
            query: self.components.pop(self.references[query]["$ref"].rpartition("/")[2])
            for query in {route.query for route in routes} - {None}
        }

    def json(self, shape: Any) -> Schema:
        return {"application/json": {"schema": self.references[shape]}}


def _without_null(schema: Schema) -> Schema:
    """A query has no null; leaving the parameter out says the same."""
    rest = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
    options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
    return rest | ({"anyOf": options} if len(options) > 1 else next(iter(options), {}))


def _parameters(route: Route, types: _Types) -> list[Schema]:
    parameters: list[Schema] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"{(\w+)}", route.path)
    ]
    query = types.queries.get(route.query, {})
    for name, schema in query.get("properties", {}).items():
        required = name in query["required"]
        parameters.append(
            {"name": name, "in": "query", "required": required, "schema": _without_null(schema)}
        )
    return [*parameters, _KEY_HEADER] if route.keyed else parameters


def _success(route: Route, types: _Types) -> Schema:
    if _is_download(route.answer):
        return {"description": "A file.", "content": {mimetypes.guess_type(route.path)[0]: _FILE}}
    if _is_json(route.answer):
        return {"description": "Success.", "content": types.json(route.answer)}
    return {"description": "Success, with no body."}


def _operation(realm: str, route: Route, types: _Types) -> Schema:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    subject = route.handler.__module__.rpartition(".")[2].replace("_", " ")
    operation: Schema = {
        "operationId": f"{realm}_{route.handler.__name__}",
        "summary": summary,
        "description": description,
        "tags": [f"{realm}: {subject}"],
        "security": [{realm: []}] if REALMS[realm] else [],
        "parameters": _parameters(route, types),
        "responses": {
            str(route.status): _success(route, types),
            "default": {
                "description": "A refusal.",
                "content": {"application/problem+json": {"schema": types.references[Problem]}},
            },
        },
    }
    if route.body is bytes:
        operation["requestBody"] = _UPLOAD
    elif route.body is not None:
        required = any(field.required for field in msgspec.structs.fields(route.body))
        operation["requestBody"] = {"required": required, "content": types.json(route.body)}
    return operation


@cache
def _routes_and_types() -> Schema:
    table = list(route_table())
    types = _Types([route for _, route in table])
    paths: dict[str, Schema] = {}
    for realm, route in table:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(realm, route, types)
    schemes = {
        realm: {"type": "http", "scheme": "bearer", "description": _CREDENTIALS[realm]}
        for realm, admit in REALMS.items()
        if admit
    }
    return {"paths": paths, "components": {"schemas": types.components, "securitySchemes": schemes}}


def describe_api(public_url: str) -> Schema:
    return {
        "openapi": "3.1.0",
        "info": {"title": "Dialpay", "version": version("dialpay")},
        "servers": [{"url": public_url}],
        **_routes_and_types(),
    }


def mount(app: web.Application, public_url: str) -> None:
    document = msgspec.json.encode(describe_api(public_url))

    async def serve(request: web.Request) -> web.Response:
        return web.Response(body=document, content_type="application/json")

    app.router.add_get("/openapi.json", serve)
