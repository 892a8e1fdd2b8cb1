"""The OpenAPI document: FastAPI's own routes, and the calls that are served outside it."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from service.api.access import is_public
from service.api.endpoints import ENDPOINTS, Endpoint
from service.api.problems import PROBLEMS
from service.families.registry import FAMILIES
from service.operations.dispatch import CSV, FILE_TYPES, JSON, OPERATIONS, UPLOAD
from service.schemas.files import FileLayout
from service.schemas.observations import Observations
from service.schemas.problem import Problem

Node = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_BINARY = {"type": "string", "format": "binary"}
_COLUMN_FIELDS = {*Observations.model_fields, "groups"}


def _reference(schema: type[BaseModel]) -> Node:
    """A reference that carries its definitions along, until `_hoist_definitions` collects them."""
    own = schema.model_json_schema(ref_template=_REFERENCE)
    definitions = {**own.pop("$defs", {}), schema.__name__: own}
    return {"$ref": _REFERENCE.format(model=schema.__name__), "x-definitions": definitions}


def json_body(schema: type[BaseModel]) -> Node:
    """The `openapi_extra` of a route that reads its own JSON body."""
    return {"requestBody": {"required": True, "content": {JSON: {"schema": _reference(schema)}}}}


def _query_parameters(request: type[BaseModel] | None) -> list[Node]:
    """With a file, the request's fields are given as text, beside those on the file's layout."""
    fields = {
        name: {"type": "string", "description": "The column that holds it."}
        if name in _COLUMN_FIELDS
        else {"type": "string", "description": "As in JSON; a list may be comma-separated."}
        for name in (request.model_fields if request else ())
    } | FileLayout.model_json_schema()["properties"]
    parameters = []
    for name, field in fields.items():
        _explain_default(field)
        description = f"For files only. {field.pop('description', '')}".strip()
        schema = field.get("anyOf", [field])[0]  # a query string has no null
        parameters.append(
            {"name": name, "in": "query", "description": description, "schema": schema}
        )
    return parameters


def _describe(endpoint: Endpoint) -> Node:
    operation = OPERATIONS[endpoint.operation]
    parameters: list[Node] = []
    bodies: Node = {}
    answers: Node = {JSON: {"schema": _reference(endpoint.response)}}
    if "{family}" in endpoint.path:
        schema = {"$ref": _REFERENCE.format(model="FamilyName")}
        family = {"name": "family", "in": "path", "required": True, "schema": schema}
        parameters.append(family | {"example": "normal"})
    if operation.request:
        bodies[JSON] = {"schema": _reference(operation.request)}
    if operation.takes_files:
        parameters += _query_parameters(operation.request)
        form = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
        bodies |= {kind: {"schema": _BINARY} for kind in FILE_TYPES} | {UPLOAD: {"schema": form}}
        bodies[CSV]["example"] = "mark\n62\n71\n58\n79\n66\n74\n69\n61\n"
    if operation.csv_writer:
        answers[CSV] = {"schema": {"type": "string"}}
    return {
        "tags": ["Estimation"],
        "summary": endpoint.summary,
        "operationId": endpoint.operation,
        "parameters": parameters,
        "requestBody": {"required": True, "content": bodies},
        "responses": {"200": {"description": "The result.", "content": answers}}
        | {str(status): problem for status, problem in PROBLEMS.items()},
    }


def _hoist_definitions(node: Any, definitions: Node) -> None:
    if isinstance(node, dict):
        definitions.update(node.pop("x-definitions", {}))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _hoist_definitions(child, definitions)


def _explain_default(field: Node) -> None:
    """Put a default in words: client generators take a field that has one as required."""
    field.pop("title", None)
    if (default := field.pop("default", None)) is not None:
        field["description"] = f"{field.get('description', '')} Default: `{default}`.".strip()


def openapi_document(app: FastAPI) -> Node:
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    calls = {endpoint.path: {"post": _describe(endpoint)} for endpoint in ENDPOINTS}
    document["paths"] = calls | document["paths"]
    schemas = document["components"]["schemas"]
    _hoist_definitions([document["paths"], _reference(Problem)], schemas)
    schemas["FamilyName"] = {"type": "string", "enum": list(FAMILIES)}
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            _explain_default(field)
    document["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
    for path, methods in document["paths"].items():
        for operation in methods.values():
            # The empty alternative is a service that has no keys configured.
            operation["security"] = [] if is_public(path) else [{"apiKey": []}, {}]
    return document
