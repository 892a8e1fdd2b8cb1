"""`POST /likelihood/{family}`."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from service.schemas.base import WHOLE, Caveat, Name, Number, Request, Response, at_most, reject
from service.schemas.limits import MOST_GRID_POINTS
from service.schemas.model import Figure, Fixed
from service.schemas.observations import Constants, Observations

_BOUNDED = at_most(MOST_GRID_POINTS, "points")


class Grid(Request):
    """Evenly spaced values, both ends included."""

    start: Number
    stop: Number
    points: Annotated[int, Field(strict=True, ge=2), WHOLE, _BOUNDED] = 101

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.stop <= self.start:
            reject("`stop` should be above `start`", "stop")
        return self


class LikelihoodRequest(Constants, Observations):
    """Observations, and the parameter along which to trace their likelihood."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"data": [62, 71, 58, 79, 66, 74, 69, 61], "parameter": "mean"}]
        }
    )

    parameter: Name
    fixed: Fixed = Field(default_factory=dict)
    """Parameters held at given values; the rest are profiled out."""
    values: Annotated[list[Number], Field(min_length=1, fail_fast=True), _BOUNDED] | None = None
    grid: Grid | None = None
    """With neither this nor `values`, a grid is chosen around the maximum."""

    @model_validator(mode="after")
    def _check_curve(self) -> Self:
        if self.values is not None and self.grid is not None:
            reject("Send either `values` or `grid`, not both", "grid")
        if self.parameter in self.fixed:
            reject("The parameter that varies cannot also be fixed", "fixed", self.parameter)
        return self


class Maximum(Response):
    value: float
    log_likelihood: float


class LikelihoodResponse(Response):
    family: str
    parameter: str
    values: list[float]
    log_likelihood: list[Figure]
    """Null where the data are impossible, and `likelihood` is 0, or as a warning explains."""
    likelihood: list[Figure]
    relative_likelihood: list[Figure]
    """As a share of the highest on the curve, which never underflows near the peak."""
    maximum: Maximum | None
    """The best of `values`."""
    warnings: list[Caveat]
