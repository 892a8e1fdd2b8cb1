"""Bearer keys, and the identity of the caller that each stands for."""

import hashlib
import hmac
from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Request
from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.headers import header
from service.errors import Unauthorized

_PUBLIC_PATHS = frozenset({"/", "/health", "/ready", "/docs", "/openapi.json"})
_PUBLIC_FOLDERS = ("/static/", "/docs/")


def is_public(path: str) -> bool:
    """Whether a path needs no key: the health checks, the docs and the page's files."""
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS)


def _identity(key: bytes) -> str:
    """Jobs are stored under this. A slow hash keeps a weak key from being guessed from it."""
    return hashlib.pbkdf2_hmac("sha256", key, b"mle-service caller", 50_000, 16).hex()


def requiring_keys(app: ASGIApp, keys: Sequence[SecretStr]) -> ASGIApp:
    """Middleware that refuses a request without one of `keys`, before its body is read."""
    secrets = [key.get_secret_value().encode() for key in keys]
    # Digests are all of one length, so comparing them does not reveal a key's.
    callers = [(hashlib.sha256(secret).digest(), _identity(secret)) for secret in secrets]

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_public(scope["path"]):
            scheme, _, token = header(scope, b"authorization").partition(" ")
            offered = hashlib.sha256(token.strip().encode("latin-1")).digest()
            matches = [caller for known, caller in callers if hmac.compare_digest(known, offered)]
            if not matches or scheme.lower() != "bearer":
                raise Unauthorized("Send a valid API key, as `Authorization: Bearer KEY`.")
            scope["state"]["caller"] = matches[0]
        await app(scope, receive, send)

    return checked


async def _caller(request: Request) -> str:
    return getattr(request.state, "caller", "")


# Who is asking, in a form that is safe to store; "" when no keys are configured.
Caller = Annotated[str, Depends(_caller)]
