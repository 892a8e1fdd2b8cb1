"""Errors on the wire (RFC 9457)."""

from typing import Literal

from service.schemas.base import Response

ProblemCode = Literal[
    "invalid_request",
    "outside_support",
    "no_estimate",
    "not_converged",
    "unknown_family",
    "not_found",
    "method_not_allowed",
    "too_large",
    "unsupported_media_type",
    "unauthorized",
    "busy",
    "internal_error",
]


class ProblemFault(Response):
    pointer: str
    """Where in the request, as a JSON pointer such as `/data/3`."""
    detail: str


class Problem(Response):
    """Why a request got no answer."""

    title: str
    status: int
    code: ProblemCode
    detail: str
    """The cause and the remedy."""
    errors: list[ProblemFault]
