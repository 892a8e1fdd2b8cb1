"""The keywords of each call, for type checkers. `service.schemas` says what they mean."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, Required, TypedDict

from service.schemas.fit import Extra
from service.schemas.model import Model


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


Values = Sequence[Any] | SupportsArray
Column = Values | str  # beside a file, a column's name
File = str | PathLike[str] | bytes  # a path, or the content
AnyModel = Model | Mapping[str, Any]


class Observations(TypedDict, total=False):
    data: Column
    successes: Column | float
    trials: Column | float
    exposure: Column | float
    weights: Column
    right_censored: Column
    left_censored: Column
    event: Column
    upper: Column
    truncated_below: Column | float
    truncated_above: Column | float


class Constants(TypedDict, total=False):
    threshold: float
    components: int
    categories: Values


class Layout(TypedDict, total=False):
    sheet: str
    separator: Literal["comma", "semicolon", "tab", "pipe", "space", "none"]
    decimal: Literal["point", "comma"]
    header_row: int
    skip_rows: Sequence[int]
    totals: Literal["skip", "keep"]


class Estimation(TypedDict, total=False):
    fixed: Mapping[str, Any]
    smoothing: float
    prior: Mapping[str, AnyModel] | None
    confidence: float
    interval_method: Literal["auto", "profile", "wald"]
    quantiles: Values
    seed: int


class Fit(Observations, Constants, Layout, Estimation, total=False):
    include: Sequence[Extra]


class Groups(Observations, Constants, Layout, Estimation, total=False):
    groups: Column
    include: Sequence[Literal["intervals", "posterior"]]


class Compare(Observations, Constants, Layout, total=False):
    families: Sequence[str]
    criterion: Literal["aicc", "aic", "bic"]
    quantiles: Values
    include: Sequence[Literal["goodness_of_fit", "plot"]]
    seed: int


class Likelihood(Observations, Constants, Layout, total=False):
    parameter: Required[str]
    fixed: Mapping[str, Any]
    values: Values
    grid: Mapping[str, float]


class Drift(Constants, total=False):
    fixed: Mapping[str, Any]
    seed: int


class Feature(Constants, total=False):
    family: Required[str]
    data: Required[Values]
    trials: Values | float
    exposure: Values | float
    fixed: Mapping[str, Any]


class Training(TypedDict, total=False):
    estimator: Literal["map", "mle", "unbiased"]
    smoothing: float
    class_prior: Literal["observed", "uniform"]


class Classify(TypedDict, total=False):
    trials: Mapping[str, Values | float]
    exposure: Mapping[str, Values | float]


class Simulation(Estimation, total=False):
    model: AnyModel
    sample_sizes: Values
    replications: int
    censor_at: float
    include: Sequence[Literal["intervals", "plot"]]
    generator: Literal["default", "lcg"]
