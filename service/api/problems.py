"""Refusals and failures as problem responses (RFC 9457)."""

from asyncio import CancelledError
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.refusals import BodyTooLarge, InternalError, MethodNotAllowed
from service.errors import Busy, Fault, InvalidRequest, NotFound, Refusal
from service.logs import trace_of
from service.operations.wire import write_json
from service.schemas.base import pointer_to

PROBLEM_JSON = "application/problem+json"
RETRY_SECONDS = 2
CLIENT_GONE = 499  # nginx's status for it; only logs and metrics ever see this

_STATUS_OF_CODE = {
    "unauthorized": 401,
    "unknown_family": 404,
    "not_found": 404,
    "method_not_allowed": 405,
    "unsupported_media_type": 415,
    "internal_error": 500,
    "busy": 503,
}
_HEADERS_OF_STATUS = {
    401: {"www-authenticate": "Bearer"},
    503: {"retry-after": str(RETRY_SECONDS)},
}
_MEANING_OF_STATUS = {
    401: "Keys are configured and none matches.",
    404: "There is no such family or job.",
    413: "The body is past the size limit.",
    415: "The call cannot read that Content-Type.",
    422: "The request is invalid or too large, or its data determine no estimate.",
    503: "The service is busy; try again after `Retry-After` seconds.",
}

# The `responses` of a route, for the OpenAPI document.
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status, meaning in _MEANING_OF_STATUS.items()
}


def problem_response(scope: Scope, refusal: Refusal, allow: str | None = None) -> Response:
    """The response for a refusal, which is also noted for the request's log line."""
    status = 413 if isinstance(refusal, BodyTooLarge) else _STATUS_OF_CODE.get(refusal.code, 422)
    detail = refusal.detail
    scope["state"]["code"] = refusal.code
    if isinstance(refusal, InternalError):
        scope["state"]["trace"] = detail
        detail = "The service failed. Please report it, with this response's X-Request-ID."
    problem = {
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": refusal.code,
        "detail": detail,
        "errors": [fault._asdict() for fault in refusal.faults],
    }
    headers = {"allow": allow} if allow else _HEADERS_OF_STATUS.get(status)
    return Response(write_json(problem), status, headers, PROBLEM_JSON)


def _as_refusal(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        faults = [Fault(pointer_to(each["loc"][1:]), each["msg"] + ".") for each in error.errors()]
        return InvalidRequest(f"{faults[0].pointer}: {faults[0].detail}", faults)
    if isinstance(error, HTTPException):
        if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            return MethodNotAllowed("This path does not take that method; /docs lists the calls.")
        if error.status_code == HTTPStatus.NOT_FOUND:
            return NotFound("There is nothing at this path; /docs lists the calls.")
        return InvalidRequest(error.detail)
    if isinstance(error, CancelledError):  # by the server, once the time to drain is up
        return Busy("The server shut down before the work was done. Try again.")
    return InternalError(trace_of(error))


async def _handle(request: Request, error: BaseException) -> Response:
    if isinstance(error, ClientDisconnect):
        request.state.code = "disconnected"
        return Response(status_code=CLIENT_GONE)
    allow = (error.headers or {}).get("Allow") if isinstance(error, HTTPException) else None
    return problem_response(request.scope, _as_refusal(error), allow)


def handle_problems(app: FastAPI) -> None:
    """Make FastAPI's own routes answer every error as a problem."""
    for kind in (Refusal, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _handle)


def answering_problems(app: ASGIApp) -> ASGIApp:
    """Middleware that does the same for what is raised outside FastAPI."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except (Exception, CancelledError) as error:
            if scope["type"] != "http":
                raise
            response = await _handle(Request(scope), error)
            if "status" not in scope["state"]:  # else a response has begun, and it is too late
                await response(scope, receive, send)

    return guarded
