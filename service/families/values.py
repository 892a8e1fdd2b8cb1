"""A batch of exactly observed samples, and the summaries that estimators are built from."""

from dataclasses import dataclass

import numpy as np

from service.numerics.arrays import Array, Rows, dot, some, take
from service.numerics.lazy import lazy
from service.numerics.logs import log_ratio


@dataclass(eq=False)
class Values:
    """`x` has the shape (batch, n), followed by the shape of one observation if that is a vector.

    A weight of zero marks padding, which repeats a value of the same sample.
    """

    x: Array
    weights: Array | None = None
    sizes: Array | None = None  # trials or exposure, where they differ between observations

    def take(self, rows: Rows) -> "Values":
        columns = (self.weights, self.sizes)
        return Values(take(self.x, rows), *(c if c is None else take(c, rows) for c in columns))

    def like(self, x: Array) -> "Values":
        """Other values, such as a function of these, under the same weights."""
        return Values(x, self.weights, self.sizes)

    @lazy
    def n(self) -> Array:
        if self.weights is None:
            return np.zeros(len(self.x)) + self.x.shape[1]
        return np.add.reduce(self.weights, axis=-1)

    def total(self, terms: Array) -> Array:
        """Σ weight × term, over the last axis."""
        if self.weights is None:
            return np.add.reduce(terms, axis=-1)
        return dot(terms, self.weights)

    def total_of_logs(self, terms: Array) -> Array:
        """`total` of terms that may be −∞ at padding."""
        total = self.total(terms)
        if self.weights is not None and some(np.isnan(total)):
            return self.total(np.where(self.weights == 0, 0, terms))
        return total

    def average(self, terms: Array) -> Array:
        return self.total(terms) / self.n

    @lazy
    def smallest(self) -> Array:
        return np.minimum.reduce(self.x, axis=1)

    @lazy
    def largest(self) -> Array:
        return np.maximum.reduce(self.x, axis=1)

    @lazy
    def mean(self) -> Array:
        return self.average(self.x)

    @lazy
    def variance(self) -> Array:
        """The mean squared deviation, with the rounding of the mean taken out."""
        deviations = self.x - self.mean[:, None]
        rounding = self.average(deviations)
        weighted = deviations if self.weights is None else deviations * self.weights
        return dot(weighted, deviations) / self.n - rounding * rounding

    @lazy
    def logs(self) -> "Values":
        """ln(x / largest), which keeps every digit of the differences between close values."""
        return self.like(log_ratio(self.x, self.largest[:, None]))

    @lazy
    def ordered(self) -> "Values":
        """The same values in ascending order."""
        if self.weights is None:
            return Values(np.sort(self.x, axis=-1))
        order = np.argsort(self.x, axis=-1)
        return Values(*(np.take_along_axis(c, order, axis=-1) for c in (self.x, self.weights)))

    def quantile(self, probability: float) -> Array:
        """The smallest value with at least that share of the weight at or below it."""
        ordered = self.ordered
        if ordered.weights is None:
            return ordered.x[:, max(int(np.ceil(probability * self.x.shape[1])) - 1, 0)]
        below = np.cumsum(ordered.weights, axis=-1)
        position = np.argmax(below >= probability * below[:, -1:], axis=-1)
        return ordered.x[np.arange(len(position)), position]
