"""`GET /families`."""

from pydantic import ConfigDict

from service.schemas.base import Response


class ParameterDescription(Response):
    name: str
    range: str


class FamilyDescription(Response):
    model_config = ConfigDict(extra="allow")

    name: str
    parameters: list[ParameterDescription]
    support: str
    density: str
    suits: str
    scipy: str | None
    """The same distribution in `scipy.stats`."""
    r: str | None
    """The same distribution in R."""


class FamiliesResponse(Response):
    families: list[FamilyDescription]
