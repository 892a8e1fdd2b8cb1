"""One sample as flat columns, with a single spelling for each way of recording a value."""

from dataclasses import dataclass, fields, replace

import numpy as np

from service.estimation.sample import Sample
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Mask
from service.numerics.lazy import lazy


@dataclass(eq=False)
class Records:
    """A value is `low` where `high` equals it, and otherwise lies in (low, high].

    An end or a truncation bound that rules nothing out is infinite, and a count's are whole.
    """

    low: Array
    high: Array
    weights: Array
    below: Array
    above: Array
    sizes: Array | None

    @classmethod
    def of(cls, family: Univariate, sample: Sample) -> "Records":
        low, high = sample.x[0], (sample.x if sample.upper is None else sample.upper)[0]
        sizes = None if sample.sizes is None else sample.sizes[0]
        below, above = (bound[0] for bound in sample.window)
        if not sample.is_plain:
            exact, ceiling = low == high, family.sized(sizes).ceiling
            if family.discrete:
                low, high, below, above = map(np.floor, (low, high, below, above))
            floor = family.support.lower - family.discrete
            low = np.where(exact | (low > np.maximum(below, floor)), low, -np.inf)
            high = np.where(exact | (high < np.minimum(above, ceiling)), high, np.inf)
            below = np.where(below > floor, below, -np.inf)
            above = np.where(above < np.max(ceiling), above, np.inf)
        weights = 1.0 if sample.weights is None else sample.weights[0]
        weights, below, above = (np.broadcast_to(c, low.shape) for c in (weights, below, above))
        records = cls(low, high, weights, below, above, sizes)
        return records if weights.all() else records.part(weights > 0)

    @property
    def sample(self) -> Sample:
        """A batch of one."""
        below, above = (
            None if np.isinf(bound).all() else bound[None, : 1 if is_constant(bound) else None]
            for bound in (self.below, self.above)
        )
        return Sample(
            self.low[None],
            None if (self.weights == 1).all() else self.weights[None],
            None if self.sizes is None else self.sizes[None],
            None if self.exact.all() else self.high[None],
            below,
            above,
        )

    @lazy
    def n(self) -> float:
        return float(self.weights.sum())

    @lazy
    def exact(self) -> Mask:
        return np.asarray(self.low == self.high)

    @lazy
    def tally(self) -> tuple[Array, Array]:
        """The distinct exact values in ascending order, and their weights."""
        x, weights = self.low[self.exact], self.weights[self.exact]
        if (weights == 1).all():
            distinct, counts = np.unique(x, return_counts=True)
            return distinct, counts.astype(float)
        distinct, positions = np.unique(x, return_inverse=True)
        return distinct, np.bincount(positions, weights)

    @property
    def is_alike(self) -> bool:
        """Whether every observation has the same distribution."""
        columns = self.below, self.above, self.sizes
        return all(column is None or is_constant(column) for column in columns)

    def part(self, rows: Array) -> "Records":
        columns = ((field.name, getattr(self, field.name)) for field in fields(self))
        return replace(self, **{name: c if c is None else c[rows] for name, c in columns})

    def units(self, most: int, random: np.random.Generator) -> "Records":
        """One row for each observation, or for a random `most` of them."""
        rows = unit_rows(self.weights, most, random)
        return replace(self.part(rows), weights=np.ones(len(rows)))


def unit_rows(weights: Array, most: int, random: np.random.Generator) -> Array:
    """Each row as often as its weight says, or a random `most` of those, without replacement."""
    cumulative = np.cumsum(weights)
    count = max(round(cumulative[-1]), 1)
    chosen = np.arange(count) if count <= most else random.choice(count, most, replace=False)
    return np.searchsorted(cumulative[:-1], (chosen + 0.5) * (cumulative[-1] / count))


def is_constant(column: Array) -> bool:
    return bool((column == column[0]).all())
