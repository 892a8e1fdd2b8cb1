"""Columns of new points, of each kind that a family describes, with some values missing.

A missing value has the log-density 0, which leaves it out of a product, and the tail probability
NaN. Theta is flat: one distribution.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy.special import chdtrc

from service.estimation.prediction.scoring import Scorer, two_sided
from service.families.categorical import Categorical
from service.families.common.covariances import Factors
from service.families.common.mixture import Mixture
from service.families.multivariate_normal import MultivariateNormal
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Rows, Theta
from service.numerics.lazy import lazy

# What a label's look-up and a pattern of missing cells cost, in values.
_LOOKUP_WORK, _PATTERN_WORK = 5, 5000


class Points(Protocol):
    @property
    def work(self) -> int:
        """The cost of a log-density, in values."""

    def log_density(self, family: Any, theta: Theta) -> Array: ...

    def tail_probability(self, family: Any, theta: Theta, chosen: Rows) -> Array | None:
        """The chance of a point at least as extreme; None for a kind that has no such order."""


@dataclass(eq=False)
class NumberPoints:
    x: Array  # NaN where missing
    sizes: Array | None = None

    @property
    def work(self) -> int:
        return len(self.x)

    def log_density(self, family: Univariate, theta: Theta) -> Array:
        logs = Scorer(family, theta, self.sizes).log_density(self.x)
        logs[self._missing] = 0
        return logs

    def tail_probability(self, family: Univariate, theta: Theta, chosen: Rows) -> Array:
        """In a mixture, that of the component which suits the point best, so that gaps count."""
        if isinstance(family, Mixture):
            parts = family.mixed_from(theta)
            return np.max([self.tail_probability(*part, chosen) for _, part in parts], 0)
        x = self.x[chosen]
        scorer = Scorer(family, theta, None if self.sizes is None else self.sizes[chosen])
        log_cdf = scorer.log_cdf(x)
        log_less = scorer.log_cdf(scorer.just_below(x)) if family.discrete else log_cdf
        tails = two_sided(np.exp(log_cdf), -np.expm1(log_less))
        if not family.discrete and (ends := np.flatnonzero(tails == 0)).size:
            # Nothing lies beyond an exponential's 0, but it is the likeliest value of all.
            usual = scorer.log_density(family.quantile(np.array([0.5]), theta))
            tails[ends[scorer.log_density(x[ends]) >= usual]] = np.nan
        tails[np.isnan(x)] = np.nan
        return tails

    @lazy
    def _missing(self) -> Array:
        return np.flatnonzero(np.isnan(self.x))


class Coded(NamedTuple):
    """A column's labels or tokens, end to end and without the missing ones."""

    labels: tuple[str, ...]  # the distinct ones
    codes: Array  # positions in `labels`
    rows: Array  # the point that each code stems from


def positions_in(labels: tuple[str, ...], wanted: tuple[str, ...]) -> Array:
    """Where each wanted label stands among the labels, or −1."""
    index = {label: position for position, label in enumerate(labels)}
    return np.array([index.get(label, -1) for label in wanted], dtype=np.intp)


@dataclass(eq=False)
class TokenPoints:
    coded: Coded
    count: int

    @property
    def work(self) -> int:
        return self.count + len(self.coded.codes) + _LOOKUP_WORK * len(self.coded.labels)

    def known_to(self, models: Sequence[tuple[Any, Theta]]) -> Self:
        """Without the labels that every model calls impossible, which tell none apart."""
        labels, codes, rows = self.coded
        possible = {label for family, p in models for label in compress(family.labels, p.tolist())}
        known = np.array([label in possible for label in labels], dtype=bool)
        kept = known[codes]
        renumbered = (np.cumsum(known) - 1)[codes[kept]]
        return replace(self, coded=Coded(tuple(compress(labels, known)), renumbered, rows[kept]))

    def log_density(self, family: Categorical, theta: Theta) -> Array:
        logs = np.log(self.probabilities(family, theta))[self.coded.codes]
        return np.bincount(self.coded.rows, logs, minlength=self.count).astype(float, copy=False)

    def tail_probability(self, family: Categorical, theta: Theta, chosen: Rows) -> Array | None:
        return None

    def probabilities(self, family: Categorical, theta: Theta) -> Array:
        """Of each distinct label; 0 for one that the family does not list."""
        return np.append(theta, 0)[positions_in(family.labels, self.coded.labels)]


class LabelPoints(TokenPoints):
    def tail_probability(self, family: Categorical, theta: Theta, chosen: Rows) -> Array:
        """The total probability of the labels that are no more probable."""
        ascending = np.sort(theta)
        totals = np.append(0, np.cumsum(ascending))
        rank = np.searchsorted(ascending, self.probabilities(family, theta), side="right")
        tails = np.full(self.count, np.nan)
        tails[self.coded.rows] = (totals[rank] / totals[-1])[self.coded.codes]
        return tails[chosen]


@dataclass(eq=False)
class RowPoints:
    """A row with missing cells is judged by the marginal distribution of its other cells."""

    x: Array  # (points, d)

    @property
    def work(self) -> int:
        count, d = map(int, self.x.shape)
        return count * d + len(self._patterns) * (_PATTERN_WORK + 5 * d * d)

    def log_density(self, family: MultivariateNormal, theta: Theta) -> Array:
        logs = np.zeros(len(self.x))
        for rows, factors, distance in self._squared_distances(family, theta):
            logs[rows] = factors.log_density(distance)
        return logs

    def tail_probability(self, family: MultivariateNormal, theta: Theta, chosen: Rows) -> Array:
        points = RowPoints(self.x[chosen])
        tails = np.full(len(points.x), np.nan)
        for rows, factors, distance in points._squared_distances(family, theta):
            tails[rows] = chdtrc(len(factors.sd), distance)
        return tails

    @lazy
    def _patterns(self) -> list[Rows]:
        """The rows that share each pattern of missing cells."""
        gaps = np.isnan(self.x)
        if not gaps.any():
            return [slice(None)]
        bits = np.packbits(gaps, axis=1)
        order = np.lexsort(bits.T)
        changes = np.flatnonzero(np.diff(bits[order], axis=0).any(axis=1))
        return list(np.split(order, changes + 1))

    def _squared_distances(
        self, family: MultivariateNormal, theta: Theta
    ) -> Iterator[tuple[Rows, Factors, Array]]:
        mean, covariance = family.split(theta)
        for rows in self._patterns:
            deviations = self.x[rows] - mean
            present = ~np.isnan(deviations[0])
            if present.any():
                factors = Factors.of(covariance[np.ix_(present, present)])
                distance = factors.squared_distance(deviations[:, present])
                yield rows, factors, np.where(np.isnan(distance), np.inf, distance)  # ∞ − ∞
