"""`/simulate`: the study that is asked for, and the job that runs it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from service.schemas.base import DISTINCT, WHOLE, Caveat, Number, Request, Response, Seed, at_most
from service.schemas.fit import EstimatorOptions
from service.schemas.limits import (
    MOST_JOBS_LISTED,
    MOST_REPLICATIONS,
    MOST_SAMPLE_SIZES,
    MOST_SAMPLE_VALUES,
)
from service.schemas.model import Figure, Model
from service.schemas.problem import Problem

_Count = Annotated[int, Field(strict=True, ge=1)]
SampleSize = Annotated[_Count, at_most(MOST_SAMPLE_VALUES, "observations in a sample"), WHOLE]
SampleSizes = Annotated[
    list[SampleSize], Field(min_length=1), at_most(MOST_SAMPLE_SIZES, "sample sizes"), DISTINCT
]
Extras = Annotated[list[Literal["intervals", "plot"]], Field(fail_fast=True), DISTINCT]


class SimulationRequest(EstimatorOptions):
    """Draw many samples from a known truth, and fit each as `/fit` would."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "model": {"family": "weibull", "parameters": {"shape": 2, "scale": 100}},
                    "sample_sizes": [10, 30, 100],
                    "quantiles": [0.1],
                }
            ]
        }
    )

    model: Model = Field(
        default_factory=lambda: Model(family="normal", parameters={"mean": 70, "variance": 144})
    )
    """The truth; by default a normal with mean 70 and variance 144."""
    sample_sizes: SampleSizes = Field(default_factory=lambda: [5])
    """`[5]` by default."""
    replications: Annotated[_Count, at_most(MOST_REPLICATIONS, "replications"), WHOLE] = 20_000
    """How many samples to draw of each size."""
    seed: Seed | None = None
    """Drawn if left out, and reported in the job's `request`."""
    censor_at: Number | None = None
    """Values above this are right-censored here."""
    include: Extras = Field(default_factory=list)
    """`intervals` adds coverage, and `plot` adds histograms of the estimates."""
    generator: Literal["default", "lcg"] = "default"
    """`lcg` is the textbook stream, for the normal family only."""


class EstimateHistogram(Response):
    """The estimates of one row. The estimators of a parameter share their edges."""

    edges: list[float]
    counts: list[int]
    """One fewer than `edges`."""
    below: int
    above: int


class StudyRow(Response):
    """One estimator of one quantity at one sample size. Failed replications are left out."""

    sample_size: int
    estimator: Literal["mle", "map", "unbiased"]
    parameter: str
    """A name such as `variance`, `mean[0]`, `covariance[0][1]`, `p[red]` or `quantile[0.99]`."""
    probability: float | None
    """That of a quantile; null for a parameter."""
    truth: Figure
    """Null at an infinite limit, and then so is every figure that is measured from it."""
    mean: Figure
    bias: Figure
    relative_bias: Figure
    """bias / truth; null where the truth is 0."""
    bias_standard_error: Figure
    """The Monte Carlo error of `mean` and `bias`."""
    theoretical_bias: Figure
    """Null where theory does not give it."""
    theoretical_bias_method: Literal["exact", "first_order"] | None
    variance: Figure
    mse: Figure
    """variance + bias²."""
    rmse: Figure
    """The root of `mse`, in the unit of the quantity."""
    cramer_rao_bound: Figure
    """The least variance of an unbiased estimator; null where the bound does not apply."""
    coverage: Figure
    """The share of the MLE's intervals that held the truth, under `include: ["intervals"]`."""
    failures: int
    """Replications with no finite estimate."""
    histogram: EstimateHistogram | None
    """Under `include: ["plot"]`."""


class StudyResult(Response):
    rows: list[StudyRow]
    warnings: list[Caveat]


class Progress(Response):
    """Replications, over all sample sizes."""

    done: int
    total: int


class JobOutline(Response):
    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: Progress
    created_at: datetime
    ended_at: datetime | None
    request: SimulationRequest
    """With its defaults and its seed, so posting it again gives the same rows."""


class Job(JobOutline):
    error: Problem | None
    result: StudyResult | None


class PageQuery(Request):
    model_config = ConfigDict(defer_build=False)

    limit: int = Field(default=20, ge=1, le=MOST_JOBS_LISTED)
    offset: int = Field(default=0, ge=0, lt=2**31)


class JobPage(Response):
    jobs: list[JobOutline]
    """Newest first."""
    next_offset: int | None
    """The `offset` of the next page; null on the last."""
