"""`POST /drift/{family}`."""

from typing import Literal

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
    reference: Model | None
    """The MLE of the old observations; null, with `no_mle`, if they have none."""
    current: Model | None
    pooled: Model
    """The MLE of both together."""
    statistic: Figure
    """Twice the log-likelihood ratio; null if a side's likelihood has no known upper bound."""
    p_value: float
    method: Literal["bootstrap", "permutation", "chi-square"]
    refits: int
    """How many samples were simulated; the p-value is never below 1 / (refits + 1) if any were."""
    warnings: list[Caveat]
