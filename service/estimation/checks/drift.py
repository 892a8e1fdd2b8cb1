"""The likelihood-ratio test of whether two samples stem from the same member of a family."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from scipy.special import chdtrc

from service.errors import TooLarge
from service.estimation.checks import monte_carlo, rounding
from service.estimation.checks.monte_carlo import Significance
from service.estimation.checks.records import Records
from service.estimation.checks.replica import Replica
from service.estimation.checks.table import FEWEST_TABLED, Table
from service.estimation.fit import Fit
from service.estimation.intervals import profile
from service.estimation.outcome import Status
from service.estimation.sample import Sample
from service.families.family import Family
from service.families.univariate import Univariate
from service.families.values import Values
from service.numerics.arrays import Array, Theta, quietly

# From this many informative observations on, the ratio's distribution no longer changes.
_PLENTY = 500
_MOST_ROWS = 20_000
_MOST_CELLS = 3_000_000

Simulator = Callable[[int], Values]


class Pair(NamedTuple):
    """Batches of two samples, fitted apart and together."""

    sides: Sequence[Fit]
    pooled: Fit

    @classmethod
    def of(cls, family: Family, first: Values, second: Values) -> "Pair":
        return cls((Fit(family, first), Fit(family, second)), Fit(family, joined(first, second)))

    @quietly
    def ratio(self) -> Array:
        """Twice the log-likelihood ratio; NaN without a pooled MLE.

        A side with no highest likelihood is fitted with one observation's worth of the pooled ones
        added. That is no true ratio, but a fair statistic, as simulated samples get the same.
        """
        ratio = np.where(self.pooled.mle.found, 0.0, np.nan)
        for side in self.sides:
            height = _highest(side)
            rows = np.flatnonzero(np.isnan(height) & self.pooled.mle.found)
            if rows.size:
                own, every = side.sample.take(rows), self.pooled.sample.take(rows)
                light = replace(every, weights=_weights(every) / every.n[:, None])
                theta = np.full_like(side.mle.theta, np.nan)
                theta[:, rows] = Fit(side.family, joined(own, light)).mle.theta
                height[rows] = side.log_likelihood(theta)[rows]
            ratio += 2 * np.fmax(height - side.log_likelihood(self.pooled.mle.theta), 0)
        return ratio

    @property
    def is_true_ratio(self) -> bool:
        return not any(np.isnan(_highest(side)).any() for side in self.sides)


def _highest(fit: Fit) -> Array:
    """ln L at the MLE. Observations that are all censored on one side can be made certain."""
    height = np.where(fit.mle.found, fit.log_likelihood(fit.mle.theta), np.nan)
    return np.where(fit.mle.status == Status.ONE_SIDED, 0, height)


def _weights(values: Values) -> Array:
    return np.ones(values.x.shape[:2]) if values.weights is None else values.weights


def joined(*parts: Values) -> Values:
    """Each sample of the batch with the observations of all parts."""

    def column(columns: Sequence[Array | None], defaults: Sequence[Array | float]) -> Array | None:
        if all(given is None for given in columns):
            return None
        filled = (d if c is None else c for c, d in zip(columns, defaults, strict=True))
        shapes = (part.x.shape[:2] for part in parts)
        return np.hstack(list(map(np.broadcast_to, filled, shapes)))

    x, ones = np.hstack([part.x for part in parts]), [1.0] * len(parts)
    weights = column([part.weights for part in parts], ones)
    if not isinstance(parts[0], Sample):
        return Values(x, weights)
    samples = cast(Sequence[Sample], parts)
    return Sample(
        x,
        weights,
        column([part.sizes for part in samples], ones),
        column([part.upper for part in samples], [part.x for part in samples]),
        column([part.below for part in samples], [-np.inf] * len(parts)),
        column([part.above for part in samples], [np.inf] * len(parts)),
    )


@quietly
def significance(pair: Pair, observed: float, seed: int) -> Significance | None:
    """By χ² for large samples, and otherwise by simulation under the pooled fit."""
    family, theta = pair.pooled.family, pair.pooled.mle.theta[:, 0]
    if _is_asymptotic(pair):
        return Significance(float(chdtrc(family.parameter_count, observed)), 0)
    random = np.random.default_rng(seed)
    if isinstance(family, Univariate):
        pool = Records.of(family, cast(Sample, pair.pooled.sample))
        theta = _least_favourable(family, pair.pooled)
        sides = [_of_numbers(family, theta, side, pool, random) for side in pair.sides]
    else:
        sides = [_of_rows(side, theta, random) for side in pair.sides]

    def simulate(count: int) -> Array:
        return Pair.of(family, *(side(count) for side in sides)).ratio()

    example = joined(*(side(1) for side in sides))
    # Three fits, which for an unbounded likelihood each search from many starts.
    searches = 8 if isinstance(family, Univariate) and family.unbounded else 2
    effort = searches * monte_carlo.effort(family, example)
    return monte_carlo.significance(observed, simulate, example.x.size, effort)


def _least_favourable(family: Univariate, pooled: Fit) -> Theta:
    """The pooled MLE, with a count's overdispersion raised by about one standard error.

    A small sample understates it, and the ratio is smallest at the limit where there is none.
    """
    theta = pooled.mle.theta[:, 0].copy()
    for row in family.free_rows if family.discrete else ():
        if np.inf in family.row_parameters[row].domain.edges:
            drops = np.full((len(family.free_rows), 1), 0.5)
            lower = profile.parameters(pooled.likelihood, pooled.peak, drops)[row, 0, 0]
            theta[row] = lower if lower > 0 else theta[row]
    return theta


def _is_asymptotic(pair: Pair) -> bool:
    family, theta = pair.pooled.family, pair.pooled.mle.theta
    if not pair.is_true_ratio or any(fit.on_edge.any() for fit in (*pair.sides, pair.pooled)):
        return False
    if not isinstance(family, Univariate):
        return all(side.sample.n[0] >= _PLENTY + 30 * family.parameter_count for side in pair.sides)
    # A mixture's ratio is not χ² where its components overlap.
    is_regular = np.all(family.regular(theta)) and "components" not in family.known
    return bool(is_regular) and all(_informative(side) >= _PLENTY for side in pair.sides)


def _informative(fit: Fit) -> float:
    """The weight that is not censored on the commoner side, nor the commonest count."""
    weight, exact = float(fit.likelihood.informative[0]), fit.likelihood.exact
    if fit.family.discrete and exact is not None:
        positions = np.unique(exact.x[0], return_inverse=True)[1]
        weight -= np.bincount(positions, _weights(exact)[0]).max()
    return weight


def _of_numbers(
    family: Univariate, theta: Theta, side: Fit, pool: Records, random: np.random.Generator
) -> Simulator:
    records = Records.of(family, cast(Sample, side.sample))
    is_tabled = records.n > FEWEST_TABLED and (family.discrete or not records.exact.any())
    if is_tabled and (table := Table.of(family, pool) or Table.of(family, records)):
        return partial(table.resized(records.n).simulate, random, theta)
    most = min(_PLENTY * records.n / max(_informative(side), 1), _MOST_ROWS)
    replica = Replica(family, records.units(int(most), random), pool)
    x, counts = pool.tally
    if family.discrete or len(x) < 2 or counts.max() < 2:
        return partial(replica.simulate, random, theta)
    step = float(rounding.nearest_gaps(x).min())
    return lambda count: _rounded(family, replica.simulate(random, theta, count), x[0], step)


def _rounded(family: Univariate, sample: Sample, origin: float, step: float) -> Sample:
    """Ties shrink a small sample's spread, so simulated samples must have them too."""
    x, (below, above) = origin + step * np.round((sample.x - origin) / step), sample.window
    usable = family.support.contains(x) & (x > below) & (x <= above)
    if sample.upper is None:
        return replace(sample, x=np.where(usable, x, sample.x))
    usable &= sample.x == sample.upper
    return replace(sample, x=np.where(usable, x, sample.x), upper=np.where(usable, x, sample.upper))


def _of_rows(side: Fit, theta: Theta, random: np.random.Generator) -> Simulator:
    family, dimension = side.family, side.sample.x.shape[2]
    n = min(max(round(side.sample.n[0]), 1), _PLENTY + 30 * family.parameter_count)
    if n * dimension > _MOST_CELLS:
        raise TooLarge(
            f"The test would simulate samples of over {_MOST_CELLS:,} numbers. Send fewer columns."
        )
    return lambda count: Values(family.draw(random, theta, (count, n)))
