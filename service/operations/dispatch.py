"""From a request's bytes to its answer's bytes, with no transport: parse, validate, run, write."""

from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from pydantic import BaseModel

from service.errors import InvalidRequest, UnsupportedMediaType
from service.operations.uploads import uploaded_file
from service.operations.wire import read_json, write_json
from service.schemas.base import validate
from service.schemas.classify import ClassifyRequest, FitClassifierRequest
from service.schemas.compare import CompareRequest
from service.schemas.drift import DriftRequest
from service.schemas.fit import FitRequest
from service.schemas.groups import GroupsRequest
from service.schemas.likelihood import LikelihoodRequest
from service.schemas.score import ScoreRequest

JSON = "application/json"
CSV = "text/csv"
UPLOAD = "multipart/form-data"
FILE_TYPES = (
    CSV,
    "text/tab-separated-values",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.ms-excel",
    "application/vnd.apache.parquet",
    "application/x-parquet",
    "application/vnd.apache.arrow.file",
    "application/vnd.apache.arrow.stream",
    "application/octet-stream",
)


class Operation(NamedTuple):
    """Functions are named, not imported, so that a process loads only those that it runs."""

    function: str
    request: type[BaseModel] | None  # None when it takes nothing but files
    takes_files: bool = False
    csv_writer: str | None = None

    def load(self) -> None:
        """Does now what the first call would: the imports, and building the validator."""
        function_named(self.function)
        if self.request:
            self.request.model_rebuild()


OPERATIONS = {
    "fit": Operation("operations.fit:fit", FitRequest, takes_files=True),
    "groups": Operation(
        "operations.groups:fit_groups",
        GroupsRequest,
        takes_files=True,
        csv_writer="tables.csv_output:groups_csv",
    ),
    "compare": Operation("operations.compare:compare", CompareRequest, takes_files=True),
    "score": Operation("operations.score:score", ScoreRequest),
    "likelihood": Operation(
        "operations.likelihood:likelihood", LikelihoodRequest, takes_files=True
    ),
    "drift": Operation("operations.drift:drift", DriftRequest),
    "fit_classifier": Operation("operations.training:fit_classifier", FitClassifierRequest),
    "classify": Operation("operations.classify:classify", ClassifyRequest),
    "columns": Operation("operations.columns:list_columns", None, takes_files=True),
}


class Call(NamedTuple):
    """Everything about a request but its body."""

    operation: str
    family: str | None = None
    content_type: str = JSON
    query: str = ""
    accept: str = JSON


class Answer(NamedTuple):
    body: bytes
    media_type: str


@cache
def function_named(name: str) -> Callable[..., Any]:
    """The function at `module:name` within this package."""
    function: Callable[..., Any] = resolve_name(f"service.{name}")
    return function


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def carries_file(content_type: str, *, takes_json: bool = True, takes_files: bool = False) -> bool:
    """Whether a body is a file rather than JSON. Refuses a kind that the call does not take."""
    media_type = _media_type(content_type)
    if takes_json and (media_type == JSON or media_type.endswith("+json")):
        return False
    if takes_files and (media_type in FILE_TYPES or media_type == UPLOAD):
        return True
    remedies = [f"for JSON, add -H 'Content-Type: {JSON}' to `curl -d`"] * takes_json
    remedies += [
        f"for a file, use `curl -F file=@NAME` or its own type, such as {CSV}"
    ] * takes_files
    raise UnsupportedMediaType(f"This call cannot read that Content-Type: {'; '.join(remedies)}.")


def is_file(call: Call) -> bool:
    """Whether the call's body is a file."""
    operation = OPERATIONS[call.operation]
    takes_json = operation.request is not None
    return carries_file(call.content_type, takes_json=takes_json, takes_files=operation.takes_files)


def answer(call: Call, body: bytes) -> Answer:
    """The answer to a call, or a Refusal."""
    operation = OPERATIONS[call.operation]
    if is_file(call):
        result = _result_from_file(call, body)
    else:
        result = function_named(operation.function)(*_arguments(call, body))
    if operation.csv_writer and _prefers_csv(call.accept):
        return Answer(function_named(operation.csv_writer)(result), f"{CSV}; charset=utf-8")
    return Answer(write_json(result), JSON)


def _arguments(call: Call, body: bytes) -> tuple[Any, ...]:
    if call.query:
        raise InvalidRequest("The query string is for files; with JSON, put options in the body.")
    schema = OPERATIONS[call.operation].request
    assert schema is not None
    request = validate(schema, read_json(body))
    return (request,) if call.family is None else (call.family, request)


def _result_from_file(call: Call, body: bytes) -> Any:
    if _media_type(call.content_type) == UPLOAD:
        body = uploaded_file(call.content_type, body)
    query = parse_qsl(call.query, keep_blank_values=True)
    operation = OPERATIONS[call.operation]
    if operation.request is None:
        return function_named(operation.function)(body, query)
    from_file = function_named("operations.files:answer_from_file")
    return from_file(call.operation, call.family, body, query)


def _prefers_csv(accept: str) -> bool:
    """Whether the Accept header names CSV ahead of JSON."""
    known = (kind for kind in map(_media_type, accept.split(",")) if kind in (CSV, JSON))
    return next(known, JSON) == CSV
