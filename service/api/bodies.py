"""Reading request bodies within limits on their size, one by one and all together."""

import asyncio
from typing import NamedTuple

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from service.api.headers import header
from service.api.refusals import BodyTooLarge
from service.errors import Busy, InvalidRequest
from service.operations import wire
from service.operations.dispatch import carries_file
from service.schemas.base import Schema, validate
from service.settings import MEBIBYTE

SHORT_BODY = 2**16  # small enough to parse on the event loop
MOST_INLINE_MB = 2
INLINE_SECONDS = 30


class Body(NamedTuple):
    """Left in the pieces it came in: joining a large one would hold up the event loop."""

    chunks: list[bytes]
    size: int


class BodyBudget:
    """Bounds the bytes that all requests and answers together hold in this process."""

    def __init__(self, megabytes: int, seconds: float) -> None:
        self._free = megabytes * MEBIBYTE
        self._megabytes = megabytes
        self._seconds = seconds

    async def read(self, scope: Scope, receive: Receive, most_mb: int) -> Body:
        """The request's body, which the caller must `release`."""
        most_mb = min(most_mb, self._megabytes)
        declared = int(header(scope, b"content-length") or 0)
        self._admit(declared, declared, most_mb)
        chunks: list[bytes] = []
        size = 0
        try:
            message = await receive()
            deadline = asyncio.get_running_loop().time() + self._seconds
            while message["type"] == "http.request":
                chunk = message.get("body", b"")
                self._admit(size + len(chunk), len(chunk), most_mb)
                chunks.append(chunk)
                size += len(chunk)
                self._free -= len(chunk)
                if not message.get("more_body"):
                    return Body(chunks, size)
                message = await self._receive_by(deadline, receive)
            raise ClientDisconnect
        except BaseException:
            self._free += size
            raise

    def hold(self, body: Body) -> None:
        """Count an answer that is on its way out, until it is released."""
        self._free -= body.size

    def release(self, body: Body) -> None:
        self._free += body.size
        body.chunks.clear()

    def _admit(self, size: int, more: int, most_mb: int) -> None:
        if size > most_mb * MEBIBYTE:
            raise BodyTooLarge(
                f"The body is over the limit of {most_mb} MB. Send less. Observations take less "
                "room as Parquet, or as distinct values with `weights`."
            )
        if size > SHORT_BODY and more > self._free:
            raise Busy("Too many large requests are under way. Try again shortly.")

    async def _receive_by(self, deadline: float, receive: Receive) -> Message:
        try:
            async with asyncio.timeout_at(deadline):
                return await receive()
        except TimeoutError:
            raise InvalidRequest(f"The body did not arrive within {self._seconds:g} s.") from None


async def read_json(request: Request, schema: type[Schema]) -> Schema:
    """The body of a call that carries no observations, parsed on the event loop."""
    carries_file(header(request.scope, b"content-type"))
    budget = BodyBudget(MOST_INLINE_MB, INLINE_SECONDS)
    body = await budget.read(request.scope, request.receive, MOST_INLINE_MB)
    return validate(schema, wire.read_json(b"".join(body.chunks)))
