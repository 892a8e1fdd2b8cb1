"""`POST /drift/{family}`."""

from pydantic import ConfigDict, Field

from service.schemas.base import Caveat, Response, Seed
from service.schemas.model import Figure, Fixed, Model
from service.schemas.observations import Constants, Observations


class DriftRequest(Constants):
    """Old and new observations, to test for a common distribution."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "reference": {"data": [62, 71, 58, 79, 66, 74, 69, 61]},
                    "current": {"data": [82, 91, 78, 99, 86, 94, 89, 81]},
                }
            ]
        }
    )

    reference: Observations
    current: Observations
    fixed: Fixed = Field(default_factory=dict)
    """Parameters held at given values in both."""
    seed: Seed = 0


class DriftResponse(Response):
    reference: Model
    current: Model
    statistic: Figure
    """Twice the log-likelihood ratio."""
    p_value: float
    warnings: list[Caveat]
