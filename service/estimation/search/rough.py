"""The search along a parameter in which the likelihood has kinks or ends at recorded values."""

from collections.abc import Callable

import numpy as np

from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak, Status
from service.estimation.search.chart import Chart
from service.estimation.search.newton import Objective
from service.numerics.arrays import Array, Theta, some, take

_WIDE_STEPS = np.sinh(np.linspace(-3.5, 3.5, 15))
# Truncation bends ln L upwards between the kinks, so that many of them are local maxima.
_KINKS_AT_ONCE, _KINKS_AT_ONCE_IF_TRUNCATED = 10, 32
_ROUNDS = 70
_SHORT_STEP = 1e-3

# Maximises the other parameters from a start, which may be far off.
Inner = Callable[[Objective, Theta, bool], Peak]


class RoughSearch:
    """Narrows in without derivatives: on a wide grid, among the kinks, and then between two."""

    def __init__(self, objective: Objective, inner: Inner, start: Theta, row: int, dimension: int):
        self.objective, self.inner, self.start, self.row = objective, inner, start, row
        count = start.shape[1]
        status = np.full(count, Status.NOT_CONVERGED, dtype=np.int8)
        self.best = Peak.unmeasured(start.copy(), status, np.full(count, -np.inf), dimension)
        # The nearest values tried on either side of the best.
        self.left, self.right = np.full(count, -np.inf), np.full(count, np.inf)

    def maximise(self, likelihood: Likelihood, owners: Array) -> Peak:
        family, best, row = likelihood.family, self.best, self.row
        low, high = family.bracket(row, likelihood.lowest[owners], likelihood.highest[owners])
        best.theta[row] = np.clip(best.theta[row], low, high)
        steps = np.broadcast_to(_WIDE_STEPS[:, None], (1, len(_WIDE_STEPS), len(owners)))
        wide = np.clip(Chart.around(family, best.theta, [row]).at(steps)[row], low, high)
        kinks = _Kinks(likelihood, owners, low, high)

        grid = np.vstack([wide, kinks.spread(wide[0])])
        # On a plateau the point nearest the data wins, since a peak may rise from that edge.
        middle = likelihood.lowest[owners] / 2 + likelihood.highest[owners] / 2
        nearness = -1e-10 * np.abs(grid - np.nan_to_num(middle)).argsort(axis=0).argsort(axis=0)
        heights = self._try(grid, np.arange(len(owners)), nearness * self.objective.magnitude)
        while some(crowded := kinks.narrow_to(best.theta[row])):
            columns = np.flatnonzero(crowded)
            self._try(kinks.spread(best.theta[row])[:, columns], columns)
        centre = best.theta[row]
        self._bisect((centre == low) | (centre == high) | kinks.include(centre))

        # Two points far out on each side, since rounding may spoil the height of the farthest.
        outer = [0, 1, len(wide) - 2, len(wide) - 1]
        far = np.where((low < grid[outer]) & (grid[outer] < high), heights[outer], -np.inf)
        level = far.max(axis=0) - best.value > -1e-9 * self.objective.size(best.value)
        best.status[level] = Status.RUNS_OFF
        best.axes[row] = np.nan
        return best

    def _try(self, values: Array, columns: Array, favour: Array | float = 0.0) -> Array:
        """The heights at values of shape (points, columns). A clear gain becomes the best."""
        best, count = self.best, len(columns)
        # Where the other parameters have run off, they would not find their way back.
        lost = best.status[columns] != Status.FOUND
        origins = np.tile(
            np.where(lost, self.start[:, columns], best.theta[:, columns]), len(values)
        )
        origins[self.row] = values.ravel()
        peaks = self.inner(self.objective.take(np.tile(columns, len(values))), origins, some(lost))
        heights = np.fmax(peaks.value, -np.inf).reshape(values.shape)
        top, former = (heights + favour).argmax(axis=0), best.theta[self.row, columns]
        gained = np.flatnonzero(heights.max(axis=0) - best.value[columns] > self._noise(columns))
        best.put(columns[gained], peaks.take(top[gained] * count + gained))

        tried = np.vstack([values, former, self.left[columns], self.right[columns]])
        centre = best.theta[self.row, columns]
        self.left[columns] = np.where(tried < centre, tried, -np.inf).max(axis=0)
        self.right[columns] = np.where(tried > centre, tried, np.inf).min(axis=0)
        return heights

    def _bisect(self, at_kink: Array) -> None:
        """From a kink, short steps soon show whether the maximum is that kink."""
        columns, share = np.arange(len(at_kink)), np.where(at_kink, _SHORT_STEP, 0.5)
        for _ in range(_ROUNDS):
            centre, height = self.best.theta[self.row, columns], self.best.value[columns]
            sides = np.array([self.left[columns], self.right[columns]])
            trials = np.where(np.isinf(sides), centre, centre + share * (sides - centre))
            gains = np.where(trials == centre, 0, self._try(trials, columns) - height)
            moved = self.best.theta[self.row, columns] != centre
            going = moved | (np.abs(gains).max(axis=0) > 10 * self._noise(columns))
            columns, share = columns[going], np.where(moved, 0.5, share)[going]
            if not columns.size:
                return

    def _noise(self, columns: Array) -> Array:
        value = self.best.value
        return 2e-15 * self.objective.size(np.where(np.isfinite(value), value, 0))[columns]


class _Kinks:
    """Each column's recorded values in order, and the range of them that is still searched."""

    def __init__(self, likelihood: Likelihood, owners: Array, low: Array, high: Array) -> None:
        self.at_once = _KINKS_AT_ONCE_IF_TRUNCATED if likelihood.is_truncated else _KINKS_AT_ONCE
        ends = [end for t in likelihood.terms for end in (t.values.x, t.upper) if end is not None]
        self.values = take(np.sort(np.hstack(ends), axis=1), owners)
        self.first = (self.values < low[:, None]).sum(axis=1)
        self.stop = (self.values <= high[:, None]).sum(axis=1)

    def spread(self, otherwise: Array) -> Array:
        """Evenly spaced kinks of the range, or all, and a point in each gap: (points, columns)."""
        counts = self.stop - self.first
        shares = np.linspace(0, 1, np.clip(counts.max(), 0, self.at_once))
        positions = self.first[:, None] + np.rint(shares * (counts[:, None] - 1)).astype(np.intp)
        positions = np.clip(positions, 0, self.values.shape[1] - 1)
        kinks = np.where(counts > 0, np.take_along_axis(self.values, positions, 1).T, otherwise)
        return np.vstack([kinks, kinks[:-1] / 2 + kinks[1:] / 2])

    def narrow_to(self, centre: Array) -> Array:
        """Keeps the part of each range around the centre. True where some kinks are untried."""
        counts = self.stop - self.first
        position, reach = (self.values < centre[:, None]).sum(axis=1), counts // 8 + 1
        crowded = counts > self.at_once
        self.first = np.maximum(self.first, position - reach)
        self.stop = np.where(crowded, np.minimum(self.stop, position + reach + 1), self.first)
        return crowded

    def include(self, centre: Array) -> Array:
        return np.asarray((self.values == centre[:, None]).any(axis=1))
