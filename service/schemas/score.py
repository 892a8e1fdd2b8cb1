"""`POST /score`."""

from pydantic import ConfigDict

from service.schemas.base import Caveat, Response
from service.schemas.model import Figure, Model
from service.schemas.observations import Observations


class ScoreRequest(Observations):
    """Observations to score under a Model."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "model": {"family": "normal", "parameters": {"mean": 180, "variance": 4}},
                    "data": [176, 172],
                }
            ]
        }
    )

    model: Model


class ScoreResponse(Response):
    log_density: list[Figure]
    """Null where the Model calls the observation impossible."""
    cdf: list[Figure] | None
    """P(X ≤ data); null for labels, tokens and rows, which have no order."""
    survival: list[Figure] | None
    """P(X > data)."""
    tail_probability: list[Figure] | None
    """Two-sided, by Mahalanobis distance for rows, by rarity for labels; null for tokens."""
    log_likelihood: Figure
    """The total, under `weights`."""
    warnings: list[Caveat]
