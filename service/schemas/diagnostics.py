"""How well a fit matches its data: the test and the series to draw."""

from typing import Literal

from service.schemas.base import Response
from service.schemas.model import Figure


class GoodnessOfFit(Response):
    """A test that allows for the parameters having been estimated."""

    test: Literal["anderson-darling", "likelihood-ratio"]
    statistic: float
    p_value: float
    """The share of simulated samples that fit as badly; never below 1 / (refits + 1)."""
    refits: int
    n: float
    """How many observations were tested."""
    grouped: bool
    """Whether they were tested in cells, as histograms, rounded data and large samples are."""


class Histogram(Response):
    edges: list[float]
    density: list[float]
    """Each bin's share over its width, on the scale of the curves. One fewer than `edges`."""


class EmpiricalCdf(Response):
    """Steps: the share at or below each x."""

    method: Literal["empirical", "kaplan-meier", "turnbull"]
    x: list[float]
    cdf: list[float]


class Curve(Response):
    name: str
    """`mle`, `map` or `unbiased`; in a comparison, the family."""
    density: list[Figure]
    """At each of the plot's `x`; a probability if the plot is discrete. Null is infinite."""
    cdf: list[float]


class QuantilePairs(Response):
    """The first curve's quantiles against the data's."""

    theoretical: list[float]
    observed: list[float]


class Plot(Response):
    """Ready-to-draw series of a few hundred points at most."""

    discrete: bool
    """Whether `x` holds whole numbers."""
    x: list[float]
    curves: list[Curve]
    histogram: Histogram
    empirical: EmpiricalCdf
    qq: QuantilePairs
