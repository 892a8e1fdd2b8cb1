"""Simulated samples, recorded row by row in the way that a real one was."""

from dataclasses import dataclass, replace

import numpy as np

from service.estimation.checks.empirical import at_or_above
from service.estimation.checks.records import Records
from service.estimation.checks.window import Window
from service.estimation.sample import Sample
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Mask, Theta
from service.numerics.inversion import smallest_float, smallest_whole

_REDRAWS = 60


@dataclass(frozen=True, eq=False)
class Replica:
    """Each row keeps its size, its truncation, its censoring limit and the width of its interval.

    What a row does not show of these is drawn from the other rows, and from `pool`.
    """

    family: Univariate
    records: Records  # each of weight 1
    pool: Records

    @property
    def sample(self) -> Sample:
        return self.records.sample

    def simulate(self, random: np.random.Generator, theta: Theta, count: int) -> Sample:
        one, records = self.sample, self.records
        x = self._draw(random, theta, (count, len(records.low)))
        sizes = None if one.sizes is None else np.broadcast_to(one.sizes, x.shape)
        if self.pool.exact.all():
            return replace(one, x=x, sizes=sizes)
        low, high = self._intervals(random, x)
        left, right = self._limits(random, count)
        exact = low == high
        low, high = np.maximum(low, left), np.minimum(high, right)
        low = np.where(x > right, right, np.where(x <= left, -np.inf, np.where(exact, x, low)))
        high = np.where(x > right, np.inf, np.where(x <= left, left, np.where(exact, x, high)))
        return replace(one, x=low, upper=high, sizes=sizes)

    def _draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, int]) -> Array:
        """Values inside each row's window: by drawing again, and at last by inversion."""
        family, records = self.family, self.records
        x = family.sized(records.sizes).draw(random, theta, shape)
        outside = np.flatnonzero((x <= records.below) | (x > records.above))
        for attempt in range(_REDRAWS + 1):
            if not outside.size:
                break
            rows = records.part(outside % shape[1])
            if attempt < _REDRAWS:
                again = family.sized(rows.sizes).draw(random, theta, outside.shape)
            else:
                again = _inverted(
                    family.sized(rows.sizes), theta, rows, random.random(outside.size)
                )
            x.flat[outside] = again
            outside = outside[(again <= rows.below) | (again > rows.above)]
        if family.discrete:
            return x
        # A draw may have underflowed onto an end of the support.
        lower, upper = family.support.lower, family.support.upper
        return np.clip(x, np.nextafter(lower, upper), np.nextafter(upper, lower), out=x)

    def _intervals(self, random: np.random.Generator, x: Array) -> tuple[Array, Array]:
        """A row's interval, repeated along the line, makes the cells in which x is recorded."""
        records, pool = self.records, self.pool
        donors = np.flatnonzero(np.isfinite(pool.high - pool.low))
        if pool.exact[donors].all():
            return x, x
        donor = random.choice(donors, x.shape)
        is_own = np.isfinite(records.high - records.low)
        origin = np.where(is_own, records.low, pool.low[donor])
        width = np.where(is_own, records.high, pool.high[donor]) - origin
        cell = np.ceil((x - origin) / width)
        low, high = origin + (cell - 1) * width, origin + cell * width
        return np.where(width > 0, low, x), np.where(width > 0, high, x)

    def _limits(self, random: np.random.Generator, count: int) -> tuple[Array, Array]:
        """For each row of each sample, the limits of left and of right censoring."""
        records, pool = self.records, self.pool
        is_left, is_right = np.isinf(records.low), np.isinf(records.high)
        if _is_current_status(pool):
            limit = np.where(is_left, records.high, records.low)
            return limit, limit
        # An exact x is known to exceed the number before it, which is x − 1 for counts.
        low = np.where(records.exact, np.nextafter(records.low, -np.inf), records.low)
        right = _right_limits(low, records.below, is_right & ~is_left, random, count)
        left = -_right_limits(-records.high, -records.above, is_left & ~is_right, random, count)
        return np.minimum(left, right), np.where(is_left & is_right, -np.inf, right)


def _is_current_status(records: Records) -> bool:
    """Whether each unit was inspected once, and found failed or not."""
    is_left, is_right = np.isinf(records.low), np.isinf(records.high)
    return bool((is_left | is_right).all() and is_left.any() and is_right.any())


def _right_limits(
    passed: Array, entry: Array, censored: Mask, random: np.random.Generator, count: int
) -> Array:
    """A censored row's own limit. Another's lies beyond the value that it is known to have passed,
    and is drawn from the Kaplan–Meier estimate of the limits (the conditional bootstrap).
    """
    if not censored.any():
        return np.array(np.inf)
    limits, ties = np.unique(passed[censored], return_counts=True)
    ones = np.ones(len(passed))
    at_risk = at_or_above(passed, ones, limits) - at_or_above(entry, ones, limits)
    hazard = np.append(0, np.cumsum(-np.log1p(-ties / np.maximum(at_risk, ties) * (1 - 1e-15))))
    spent = hazard[np.searchsorted(limits, passed, side="right")]
    reached = np.searchsorted(hazard, spent + random.standard_exponential((count, len(passed))))
    return np.where(censored, passed, np.append(limits, np.inf)[reached - 1])


def _inverted(family: Univariate, theta: Theta, rows: Records, levels: Array) -> Array:
    window, logs = Window(rows.below, rows.above), np.log(levels)

    def reached(x: Array) -> Mask:
        return window.log_cdf(family, x, theta) >= logs

    if family.discrete:
        return smallest_whole(reached, levels.shape, family.ceiling)
    return smallest_float(reached, levels.shape, family.support.lower, family.support.upper)
