"""A sample as counts in adjoining cells, which costs the same to simulate at any size."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from service.estimation.checks.records import Records
from service.estimation.checks.window import Window
from service.estimation.sample import Sample
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta

# Smaller samples of counts are quicker to simulate row by row.
FEWEST_TABLED = 60
_MOST_CELLS = 40
# Beside a lighter range, an empty stretch is chance, and says nothing about the cells.
_HEAVY = 5


@dataclass(frozen=True, eq=False)
class Table:
    family: Univariate
    records: Records  # one row for each cell, in ascending order

    @classmethod
    def of(cls, family: Univariate, records: Records) -> "Table | None":
        """None if the observations differ in distribution, or their ranges overlap."""
        if not records.is_alike:
            return None
        low, high, weights = _distinct(records, family.discrete)
        if (low[1:] < high[:-1]).any() or ((low == high)[1:] & (low[1:] == high[:-1])).any():
            return None
        fences = _fences(low, high, weights)
        if family.discrete:
            fences = np.unique(np.floor(fences))
        sizes = None if records.sizes is None else records.sizes[0]
        floor = max(records.below[0], family.support.lower - family.discrete)
        ceiling = min(records.above[0], np.max(family.sized(sizes).ceiling))
        fences = fences[(fences > floor) & (fences < ceiling)]
        cumulative = np.append(0, np.cumsum(weights))[np.searchsorted(high, fences, side="right")]
        if len(fences) >= _MOST_CELLS:
            kept = _thinned(cumulative / records.n, records.n)
            fences, cumulative = fences[kept], cumulative[kept]
        low, high = np.append(-np.inf, fences), np.append(fences, np.inf)
        if family.discrete:
            last = np.minimum(high, ceiling)
            single = last - np.maximum(low, floor) == 1
            low, high = np.where(single, last, low), np.where(single, last, high)
        counts = np.maximum(np.diff(cumulative, prepend=0, append=records.n), 0)
        cells = records.part(np.zeros(len(low), dtype=np.intp))
        return cls(family, replace(cells, low=low, high=high, weights=counts))

    @property
    def sample(self) -> Sample:
        return self._filled(self.records.weights[None])

    def resized(self, n: float) -> "Table":
        """The same cells for a sample of another size."""
        cells = self.records
        return Table(self.family, replace(cells, weights=cells.weights * (n / cells.n)))

    def simulate(self, random: np.random.Generator, theta: Theta, count: int) -> Sample:
        cells = self.records
        family = self.family.sized(None if cells.sizes is None else cells.sizes[0])
        window = Window(cells.below[:1], cells.above[:1])
        cumulative = np.exp(window.log_cdf(family, cells.high[:-1], theta))
        chances = np.maximum(np.diff(cumulative, prepend=0, append=1), 0)
        counts = random.multinomial(max(round(cells.n), 1), chances / chances.sum(), count)
        return self._filled(counts.astype(float))

    def _filled(self, weights: Array) -> Sample:
        """An empty cell becomes padding, which repeats the fullest."""
        cells = np.where(weights > 0, np.arange(weights.shape[1]), weights.argmax(1)[:, None])
        one = self.records.sample
        x, sizes, upper = (c if c is None else c[0, cells] for c in (one.x, one.sizes, one.upper))
        assert x is not None
        return replace(one, x=x, weights=weights, sizes=sizes, upper=upper)


def _distinct(records: Records, discrete: bool) -> tuple[Array, Array, Array]:
    """The distinct values and ranges in ascending order, with their weights."""
    x, counts = records.tally
    if records.exact.all():
        return x - discrete, x, counts
    ranged = records.part(~records.exact)
    pairs = np.empty(len(x) + len(ranged.low), dtype=complex)
    pairs.real, pairs.imag = np.append(x - discrete, ranged.low), np.append(x, ranged.high)
    pairs, positions = np.unique(pairs, return_inverse=True)
    return pairs.real, pairs.imag, np.bincount(positions, np.append(counts, ranged.weights))


def _fences(low: Array, high: Array, weights: Array) -> Array:
    """The ends of heavy or open ranges, and otherwise the points halfway between neighbours."""
    is_firm = (low < high) & ((weights >= _HEAVY) | np.isinf(high - low))
    is_open = np.isinf(high - low)
    keeps_gap = is_firm[:-1] & is_firm[1:]
    halfway = np.where(is_open[1:], low[1:], high[:-1] / 2 + low[1:] / 2)
    halfway = np.where(is_open[:-1], high[:-1], halfway)
    ends = high[:-1][keeps_gap], low[1:][keeps_gap], low[:1][is_firm[:1]], high[-1:][is_firm[-1:]]
    return np.unique(np.concatenate([halfway[~keeps_gap], *ends]))


def _thinned(shares: Array, n: float) -> Array:
    """Which fences to keep: close in the bulk, and far apart out in both tails."""
    reach = np.arcsinh(np.log(n + 1))
    levels = expit(np.sinh(np.linspace(-reach, reach, _MOST_CELLS - 1)))
    return np.unique(np.minimum(np.searchsorted(shares, levels), len(shares) - 1))
