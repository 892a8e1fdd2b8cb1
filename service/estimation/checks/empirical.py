"""The distribution that one sample shows without a family."""

from typing import Literal, NamedTuple

import numpy as np

from service.estimation.checks.records import Records, is_constant
from service.families.univariate import Univariate
from service.numerics.arrays import Array

_MOST_KNOTS = 200
_ITERATIONS = 2000
_LAST_CHANGE = 1e-7
# Cumulative sums may fall this short of a probability that they meet exactly.
_SLACK = 1e-12


class Empirical(NamedTuple):
    """The share at or below each x. Turnbull's may lie anywhere since the x before."""

    method: Literal["empirical", "kaplan-meier", "turnbull"]
    x: Array
    cdf: Array
    is_spread: bool = False  # evenly between the x, rather than in steps

    def share_to(self, x: Array) -> Array:
        if self.is_spread:
            return np.interp(x, self.x, self.cdf)
        return np.append(0, self.cdf)[np.searchsorted(self.x, x, side="right")]

    def quantile(self, probabilities: Array) -> Array:
        """The smallest x that reaches each probability; NaN where censoring hides it."""
        if self.is_spread:
            return np.interp(probabilities, self.cdf, self.x, left=np.nan, right=np.nan)
        return np.append(self.x, np.nan)[np.searchsorted(self.cdf, probabilities - _SLACK)]


def empirical(family: Univariate, records: Records) -> Empirical:
    x, events = records.tally
    if records.exact.all() and is_constant(records.below) and is_constant(records.above):
        return Empirical("empirical", x, np.cumsum(events) / records.n)
    is_right_censored = np.isfinite(records.low) & (records.high == np.inf)
    if not (records.exact | is_right_censored).all() or np.isfinite(records.above).any():
        return _closed(family, records, *_turnbull(records))
    at_risk = at_or_above(records.low, records.weights, x)
    # One who enters at x is at risk only later, unless x is the very value that was recorded.
    late = records.below < records.low
    at_risk -= at_or_above(records.below[late], records.weights[late], x)
    return Empirical("kaplan-meier", x, 1 - np.cumprod(1 - np.minimum(events / at_risk, 1)))


def at_or_above(values: Array, weights: Array, x: Array) -> Array:
    """The weight of the values at or above each x."""
    order = np.argsort(values)
    beyond = np.append(np.cumsum(weights[order][::-1])[::-1], 0)
    return np.asarray(beyond[np.searchsorted(values[order], x)])


def _closed(family: Univariate, records: Records, x: Array, cdf: Array) -> Empirical:
    """Turnbull's estimate, with the ends of the range where an open cell stops at one."""
    floor = max(records.below.min(), family.support.lower - family.discrete)
    ceiling = min(records.above.max(), np.max(family.sized(records.sizes).ceiling))
    if np.isfinite(floor) and np.isinf(records.low).any():
        x, cdf = np.append(floor, x), np.append(0, cdf)
    if np.isfinite(ceiling) and np.isinf(records.high).any() and (x < ceiling).all():
        x, cdf = np.append(x, ceiling), np.append(cdf, 1)
    return Empirical("turnbull", x, cdf, is_spread=not family.discrete and len(x) > 0)


def _turnbull(records: Records) -> tuple[Array, Array]:
    """The knots and the CDF there, by EM. Cell j ends at knot j, and the last cell is open."""
    knots = np.unique([records.low, records.high])
    knots = knots[np.isfinite(knots)]
    if len(knots) > _MOST_KNOTS:
        knots = knots[np.linspace(0, len(knots) - 1, _MOST_KNOTS).astype(np.intp)]
    size = len(knots) + 1

    def spans(low: Array, high: Array) -> tuple[Array, Array, Array]:
        """The distinct runs of cells [first, stop) that ranges touch, and their weights."""
        stop = np.searchsorted(knots, high) + 1
        first = np.minimum(np.searchsorted(knots, low, side="right"), stop - 1)
        totals = np.bincount(first * (size + 1) + stop, records.weights)
        return *np.divmod(np.flatnonzero(totals), size + 1), totals[totals > 0] / records.n

    def pull(masses: Array, first: Array, stop: Array, shares: Array) -> Array:
        """For each cell, Σ share / probability over the runs that hold it."""
        cumulative = np.append(0, np.cumsum(masses))
        ratios = shares / np.maximum(cumulative[stop] - cumulative[first], 1e-15)
        steps = np.bincount(first, ratios, size + 1) - np.bincount(stop, ratios, size + 1)
        return np.maximum(np.cumsum(steps)[:-1], 0)

    seen = spans(np.maximum(records.low, records.below), np.minimum(records.high, records.above))
    windows = spans(np.minimum(records.below, np.nextafter(records.high, -np.inf)), records.above)
    masses = np.full(size, 1 / size)
    for _ in range(_ITERATIONS):
        updated = masses * pull(masses, *seen) / np.maximum(pull(masses, *windows), 1e-12)
        updated /= updated.sum()
        masses, change = updated, np.abs(updated - masses).max()
        if change < _LAST_CHANGE:
            break
    return knots, np.minimum(np.cumsum(masses)[:-1], 1)
