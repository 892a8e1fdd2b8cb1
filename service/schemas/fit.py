"""`POST /fit/{family}`."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from service.schemas.base import (
    Caveat,
    Name,
    NonNegative,
    Probability,
    Request,
    Response,
    Seed,
    at_most,
    reject,
)
from service.schemas.diagnostics import GoodnessOfFit, Plot
from service.schemas.limits import MOST_PARAMETERS, MOST_QUANTILES
from service.schemas.model import Figure, Figures, Fixed, Interval, Intervals, Model
from service.schemas.observations import Constants, Observations

Quantiles = Annotated[list[Probability], at_most(MOST_QUANTILES, "quantiles")]
Extra = Literal["intervals", "posterior", "goodness_of_fit", "plot"]


class EstimatorOptions(Request):
    """How to estimate. A simulation takes the same options as a fit."""

    fixed: Fixed = Field(default_factory=dict)
    """Parameters held at given values."""
    smoothing: NonNegative | None = None
    """How many observations the MAP imagines; 1 by default, and 0 gives the MLE."""
    prior: Annotated[dict[Name, Model], at_most(MOST_PARAMETERS, "priors")] | None = None
    """A Model for each parameter that has a prior; the others stay flat."""
    confidence: Probability = 0.95
    interval_method: Literal["auto", "profile", "wald"] = "auto"
    quantiles: Quantiles = Field(default_factory=list)
    """Probabilities whose quantiles to estimate."""

    @model_validator(mode="after")
    def _check_one_prior(self) -> Self:
        if self.prior and self.smoothing is not None:
            reject("`smoothing` is itself a prior; send either it or `prior`", "smoothing")
        return self


class FitOptions(EstimatorOptions, Constants):
    """Everything in a fit's request but the observations."""

    include: list[Extra] = Field(default_factory=lambda: ["intervals"], fail_fast=True)  # type: ignore[arg-type]
    """What to work out beside the estimates; `["intervals"]` by default."""
    seed: Seed = 0
    """For anything random, so that equal requests get equal answers."""


class FitRequest(FitOptions, Observations):
    """Observations, and how to fit them."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"data": [62, 71, 58, 79, 66, 74, 69, 61], "quantiles": [0.1, 0.9]}]
        }
    )


class Quantile(Response):
    probability: float
    value: Figure
    interval: Interval | None = None


class Estimate(Model):
    """A Model that was fitted."""

    log_likelihood: Figure
    moments: dict[str, Figures]
    """Of this distribution; null where a moment is infinite or undefined."""
    quantiles: list[Quantile] | None = None


class MaximumLikelihoodEstimate(Estimate):
    standard_errors: dict[str, Figures] | None = None
    """From the observed information."""
    intervals: dict[str, Intervals] | None = None
    """A null end is unbounded."""
    interval_method: str | None = None


class PosteriorModeEstimate(Estimate):
    prior: dict[str, Model] | None = None
    """The prior that was used; a parameter that is not named has a flat one."""


class UnbiasedEstimate(Estimate):
    methods: dict[str, Literal["exact", "corrected", "none"]]


class Posterior(Response):
    means: dict[str, Figures]
    intervals: dict[str, Intervals]
    """Equal-tailed credible intervals."""
    prior: dict[str, Model] | None = None


class FitResponse(Response):
    """Three estimates, each a Model that can be posted back unchanged."""

    family: str
    n: float
    """The sum of the weights."""
    parameter_count: int
    aic: Figure
    aicc: Figure
    bic: Figure
    mle: MaximumLikelihoodEstimate | None
    map: PosteriorModeEstimate | None
    unbiased: UnbiasedEstimate | None
    posterior: Posterior | None = None
    goodness_of_fit: GoodnessOfFit | None = None
    plot: Plot | None = None
    warnings: list[Caveat]
