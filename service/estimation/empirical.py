"""The distribution that one sample shows without a family."""

from typing import Literal, NamedTuple

import numpy as np

from service.estimation.records import Records, is_constant
from service.families.arrays import Array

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

    def share_to(self, x: Array) -> Array:
        return np.append(0, self.cdf)[np.searchsorted(self.x, x, side="right")]

    def quantile(self, probabilities: Array) -> Array:
        """The smallest x that reaches each probability; NaN where censoring hides it."""
        positions = np.searchsorted(self.cdf, probabilities - _SLACK)
        is_hidden = (positions == 0) & (self.method == "turnbull")
        return np.where(is_hidden, np.nan, np.append(self.x, np.nan)[positions])


def empirical(records: Records) -> Empirical:
    x, events = records.tally
    if records.exact.all() and is_constant(records.below) and is_constant(records.above):
        return Empirical("empirical", x, np.cumsum(events) / records.n)
    is_right_censored = np.isfinite(records.low) & (records.high == np.inf)
    if not (records.exact | is_right_censored).all() or np.isfinite(records.above).any():
        return _turnbull(records)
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


def _turnbull(records: Records) -> Empirical:
    """The self-consistent estimate by EM. Cell j is (knots[j − 1], knots[j]], and the last is open."""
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
    return Empirical("turnbull", knots, np.minimum(np.cumsum(masses)[:-1], 1))
