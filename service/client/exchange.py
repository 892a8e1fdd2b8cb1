"""One request, its retries and its errors, as steps that either kind of client carries out."""

import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx
from pydantic import ValidationError

from service.client.steps import Steps
from service.errors import Busy, Fault, Refusal
from service.schemas.base import Schema
from service.schemas.problem import Problem

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 60
PIECE_BYTES = 2**18

_PASSING_STATUSES = (429, 502, 503)
# Not a timeout while the service works: the same work would run out of time again.
_PASSING_ERRORS = (httpx.NetworkError, httpx.ConnectTimeout, httpx.RemoteProtocolError)
_REFUSALS = {
    kind.code: kind for kind in Refusal.__subclasses__() if kind.__module__ == Refusal.__module__
}


class ServiceFailure(Exception):
    """The service could not be reached, failed, or gave an answer that is not the API's."""


class JobCancelled(Exception):
    """The job that was waited for has been cancelled."""


class Pieces(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A body in pieces. Given a whole one, httpx copies all that is left after each write."""

    def __init__(self, body: bytes) -> None:
        self._body = body

    def __iter__(self) -> Iterator[bytes]:
        for start in range(0, len(self._body), PIECE_BYTES):
            yield self._body[start : start + PIECE_BYTES]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self:
            yield piece


def exchange(request: httpx.Request, retries: int) -> Steps[bytes]:
    """The body of the answer. Any call may be repeated: it stores nothing, or it is idempotent."""
    backoff = FIRST_PAUSE_SECONDS
    while True:
        try:
            response: httpx.Response = yield request
        except httpx.RequestError as error:
            if retries <= 0 or not isinstance(error, _PASSING_ERRORS):
                cause = f"{type(error).__name__}: {error}"
                raise ServiceFailure(f"No answer from {_host(request)} ({cause}).") from error
            pause = 0.0
        else:
            if response.is_success:
                return response.content
            pause = _seconds_asked(response.headers.get("retry-after", ""))
            is_passing = response.status_code in _PASSING_STATUSES
            if retries <= 0 or not is_passing or pause > LONGEST_PAUSE_SECONDS:
                raise _error_of_response(response)
        # The random part keeps clients that were refused together from coming back together.
        yield pause + backoff * random.uniform(0.5, 1)
        retries, backoff = retries - 1, min(2 * backoff, LONGEST_PAUSE_SECONDS)


def parsed(schema: type[Schema], body: bytes) -> Schema:
    try:
        return schema.model_validate_json(body)
    except ValidationError as invalid:
        raise ServiceFailure("The answer is not this API's; check the URL.") from invalid


def error_of(problem: Problem) -> Exception:
    """The exception that the service itself raised."""
    if problem.code not in _REFUSALS:
        return ServiceFailure(problem.detail)
    faults = [Fault(fault.pointer, fault.detail) for fault in problem.errors]
    return _REFUSALS[problem.code](problem.detail, faults)


def _error_of_response(response: httpx.Response) -> Exception:
    try:
        error = error_of(Problem.model_validate_json(response.content))
    except ValidationError:  # from a proxy, or from another service
        detail = f"{_host(response.request)} answered {response.status_code}"
        kind = Busy if response.status_code in (429, 503) else ServiceFailure
        error = kind(f"{detail} {response.reason_phrase}.")
    if request_id := response.headers.get("x-request-id"):
        error.add_note(f"X-Request-ID: {request_id}")
    return error


def _seconds_asked(retry_after: str) -> float:
    """Retry-After is a whole number of seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return 0


def _host(request: httpx.Request) -> str:
    return request.url.netloc.decode()
