"""Request headers, read straight from the ASGI scope."""

from starlette.types import Scope


def header(scope: Scope, name: bytes) -> str:
    """The first header of this lower-case name, or "" when there is none."""
    for key, value in scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return ""
