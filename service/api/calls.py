"""Serves the calls that compute. FastAPI's work for a request would outlast a small fit."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.bodies import SHORT_BODY, Body, BodyBudget
from service.api.endpoints import ENDPOINTS
from service.api.headers import header
from service.api.pool import Pool, Reply
from service.api.quick import QuickLane
from service.families.registry import family_named
from service.operations.dispatch import Call, is_file
from service.settings import Settings

_ROUTES = [(compile_path(endpoint.path)[0], endpoint.operation) for endpoint in ENDPOINTS]


class Calls:
    """Middleware that answers the paths in ENDPOINTS and passes on the rest."""

    def __init__(self, app: ASGIApp, settings: Settings, pool: Pool) -> None:
        self._app = app
        self._settings = settings
        self._quick, self._pool = QuickLane(), pool
        self._budget = BodyBudget(settings.body_budget_mb, settings.deadline_seconds)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            for pattern, operation in _ROUTES:
                if match := pattern.match(scope["path"]):
                    call = _call_of(scope, operation, match.groupdict().get("family"))
                    return await self._send(await self._reply(call, scope, receive), send)
        return await self._app(scope, receive, send)

    async def _reply(self, call: Call, scope: Scope, receive: Receive) -> Reply:
        file = is_file(call)
        most_mb = self._settings.max_file_mb if file else self._settings.max_json_mb
        body = await self._budget.read(scope, receive, most_mb)
        try:
            if not file and body.size <= SHORT_BODY:
                answer = self._quick.attempt(call, b"".join(body.chunks))
                if answer is not None:
                    return Reply(answer.media_type, Body([answer.body], len(answer.body)))
            return await self._run_while_connected(call, body, receive)
        finally:
            self._budget.release(body)

    async def _run_while_connected(self, call: Call, body: Body, receive: Receive) -> Reply:
        async def expire_on_departure(connection: asyncio.Timeout) -> None:
            await receive()  # with the body read, only the disconnection is left to come
            connection.reschedule(0)

        try:
            async with asyncio.timeout(None) as connection:
                watch = asyncio.create_task(expire_on_departure(connection))
                try:
                    return await self._pool.run(call, body)
                finally:
                    watch.cancel()
        except TimeoutError:
            raise ClientDisconnect from None

    async def _send(self, reply: Reply, send: Send) -> None:
        headers = [
            (b"content-type", reply.media_type.encode()),
            (b"content-length", b"%d" % reply.body.size),
        ]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        if reply.body.size <= SHORT_BODY:
            return await send({"type": "http.response.body", "body": b"".join(reply.body.chunks)})
        self._budget.hold(reply.body)
        try:
            async with asyncio.timeout(self._settings.deadline_seconds):
                for chunk in reply.body.chunks:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                    await asyncio.sleep(0)  # a fast reader would keep the loop to itself
                await send({"type": "http.response.body"})
        except TimeoutError:
            raise ClientDisconnect from None
        finally:
            self._budget.release(reply.body)


def _call_of(scope: Scope, operation: str, family: str | None) -> Call:
    scope["state"]["operation"] = operation
    if scope["method"] != "POST":
        raise HTTPException(405, headers={"Allow": "POST"})
    if family is not None:
        scope["state"]["family"] = family_named(family).name
    query = scope["query_string"].decode(errors="replace")
    return Call(operation, family, header(scope, b"content-type"), query, header(scope, b"accept"))
