"""How likely numbers are under one distribution. They may lie anywhere, in its support or not."""

from typing import NamedTuple

import numpy as np

from service.estimation.sample import Sample
from service.estimation.terms import log_probability
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Mask, Theta


class Scores(NamedTuple):
    log_density: Array
    cdf: Array | None = None
    survival: Array | None = None
    tail_probability: Array | None = None


class Scorer(NamedTuple):
    """A distribution with a flat theta, whose functions take any x, and `sizes` to match it."""

    family: Univariate
    theta: Theta
    sizes: Array | None = None

    def log_density(self, x: Array) -> Array:
        family = self.family.sized(self.sizes)
        possible = family.support.contains(x)
        if family.discrete:
            possible &= (x == np.floor(x)) & (x <= family.ceiling)
        if possible.all():
            return family.log_density(x, self.theta)
        logs = np.full(x.shape, -np.inf)
        if possible.any():
            logs[possible] = self._at(possible).log_density(x[possible], self.theta)
        return logs

    def log_cdf(self, x: Array) -> Array:
        if not self.family.discrete and self.family.support.contains(x).all():
            return self.family.log_cdf(x, self.theta)
        return self.log_within(-np.inf, x)

    def log_within(self, low: Array | float, high: Array | float) -> Array:
        """ln P(low < X ≤ high)."""
        low, high = np.broadcast_arrays(low, high)
        lowest, highest = self.family.support.lower, self.family.sized(self.sizes).ceiling
        if self.family.discrete:
            low, high, lowest = np.floor(low), np.floor(high), lowest - 1
        meets = np.maximum(low, lowest) < np.minimum(high, highest)
        if meets.all():
            return log_probability(self.family.sized(self.sizes), low, high, self.theta)
        logs = np.full(low.shape, -np.inf)
        logs[meets] = log_probability(self._at(meets), low[meets], high[meets], self.theta)
        return logs

    def just_below(self, x: Array) -> Array:
        """The y for which X > y means X ≥ x."""
        return np.ceil(x) - 1 if self.family.discrete else x

    def _at(self, chosen: Mask) -> Univariate:
        return self.family if self.sizes is None else self.family.sized(self.sizes[chosen])


def two_sided(at_most: Array, at_least: Array) -> Array:
    """Twice the smaller tail. Both include the value itself, so the test holds for counts too."""
    return np.minimum(2 * np.minimum(at_most, at_least), 1)


def score_sample(family: Univariate, theta: Theta, sample: Sample, at: Array) -> Scores:
    """Scores for one sample, each given its truncation window. The CDF is taken `at` those values.

    A censored observation has its range's probability for a density, and the tail probability of
    the least surprising value in that range.
    """
    x, upper = sample.x[0], (sample.x if sample.upper is None else sample.upper)[0]
    below, above = (np.broadcast_to(end[0], x.shape) for end in sample.window)
    scorer = Scorer(family, theta, None if sample.sizes is None else sample.sizes[0])
    log_window = scorer.log_within(below, above)

    def log_chance(low: Array | float, high: Array | float) -> Array:
        joint = scorer.log_within(np.maximum(low, below), np.minimum(high, above))
        return np.minimum(joint - log_window, 0)

    exact = x == upper
    recordable = (x > below if family.discrete else x >= below) & (x <= above)
    log_density = np.where(recordable, scorer.log_density(x) - log_window, -np.inf)
    cdf, survival = np.exp(log_chance(-np.inf, at)), np.exp(log_chance(at, np.inf))
    at_most, at_least = cdf, survival
    if not exact.all():
        log_density = np.where(exact, log_density, log_chance(x, upper))
        at_most = np.exp(log_chance(-np.inf, upper))
    if family.discrete or not exact.all():
        at_least = np.exp(log_chance(np.where(exact, scorer.just_below(x), x), np.inf))
    possible = (log_density > -np.inf) & (log_window > -np.inf)
    tail = np.where(possible, two_sided(at_most, at_least), 0)
    return Scores(np.where(possible, log_density, -np.inf), cdf, survival, tail)
