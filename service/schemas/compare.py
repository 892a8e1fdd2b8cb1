"""`POST /compare`."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from service.schemas.base import DISTINCT, Caveat, Name, Response, Seed, at_most
from service.schemas.diagnostics import GoodnessOfFit, Plot
from service.schemas.fit import Quantile, Quantiles
from service.schemas.limits import MOST_FAMILIES
from service.schemas.model import Figure, Model
from service.schemas.observations import Constants, Observations

FamilyNames = Annotated[
    list[Name], Field(min_length=1), DISTINCT, at_most(MOST_FAMILIES, "families")
]


class CompareRequest(Constants, Observations):
    """Observations, and the families to rank on them."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "data": [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487],
                    "families": ["exponential", "gamma", "weibull", "lognormal"],
                }
            ]
        }
    )

    families: FamilyNames | None = None
    """Every suitable family by default."""
    criterion: Literal["aicc", "aic", "bic"] = "aicc"
    quantiles: Quantiles = Field(default_factory=list)
    include: list[Literal["goodness_of_fit", "plot"]] = Field(
        default_factory=lambda: ["goodness_of_fit"],  # type: ignore[arg-type]
        fail_fast=True,
    )
    """Add `plot` to draw the candidates. The winner is tested unless this list is empty."""
    seed: Seed = 0


class Candidate(Model):
    parameter_count: int
    log_likelihood: float
    aic: float
    aicc: Figure
    bic: float
    weight: float
    """The Akaike weight under the criterion; the weights sum to 1."""
    quantiles: list[Quantile] | None = None


class SkippedFamily(Response):
    family: str
    code: str
    detail: str


class CompareResponse(Response):
    n: float
    criterion: str
    rounded: bool
    """Whether continuous families were fitted on cells (x − ½, x + ½], to rank beside counts."""
    ranking: list[Candidate]
    """Best first."""
    skipped: list[SkippedFamily]
    empirical_quantiles: list[Quantile] | None = None
    """The data's own; null where censoring hides one."""
    goodness_of_fit: GoodnessOfFit | None = None
    """Of the winner."""
    plot: Plot | None = None
    """With a curve for each candidate, in the order of the ranking."""
    warnings: list[Caveat]
