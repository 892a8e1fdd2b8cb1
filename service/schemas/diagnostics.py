"""How well a fit matches its data: the test and the series to draw."""

from pydantic import ConfigDict

from service.schemas.base import Response
from service.schemas.model import Figure


class GoodnessOfFit(Response):
    """A test that allows for the parameters having been estimated."""

    test: str
    statistic: Figure
    p_value: float


class Plot(Response):
    """Ready-to-draw series of bounded size."""

    model_config = ConfigDict(extra="allow")
