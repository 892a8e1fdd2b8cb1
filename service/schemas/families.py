"""`GET /families`."""

from typing import Literal

from service.schemas.base import Response


class ParameterDescription(Response):
    name: str
    range: str
    """Of each entry."""
    shape: Literal["number", "list", "matrix", "map"]
    limit: str | None
    """The family that remains when this parameter is at its limit."""


class FamilyDescription(Response):
    name: str
    parameters: list[ParameterDescription]
    known: list[str]
    """Request fields for what this family does not estimate, such as `trials`."""
    observation: Literal["number", "row", "label", "tokens"]
    """What one item of `data` is."""
    discrete: bool
    support: str
    smoothing: bool
    """Whether `smoothing` applies."""
    suits: str
    density: str
    estimators: str
    scipy: str
    """The same distribution in `scipy.stats`."""
    r: str
    """The same distribution in R."""


class FamiliesResponse(Response):
    families: list[FamilyDescription]
