"""The mean and the quantiles of distributions whose densities are known on panels."""

import numpy as np

from service.estimation.bayes.axis import Axis
from service.estimation.bayes.quadrature import ANTIDERIVATIVE, GRID, NEGLIGIBLE, WEIGHTS, Panels
from service.numerics.arrays import Array

SIDES = np.array([[-1.0], [1.0]])
# A tail whose logarithm falls more slowly than this, for each unit of place, is level.
_LEAST_DECAY = 5e-4
# What a unit of place must add to the mean, in standard deviations, for a tail to go on.
_LEAST_PULL = 3e-5
_GREATEST_DOUBT = 1e-4  # in the probability past a limit


class Tabulated:
    """One distribution for each line. Past a limit, its tail is exponential in the places."""

    def __init__(self, panels: Panels, limits: Array, axis: Axis) -> None:
        panels, batch = panels.take(np.lexsort((panels.ends[0], panels.line))), len(axis.origin)
        self._panels, self._axis = panels, axis
        self._first = np.searchsorted(panels.line, np.arange(batch))
        self._last = np.append(self._first[1:], len(panels.line)) - 1
        left, right = panels.take(self._first), panels.take(self._last)
        self._ends = np.array([left.ends[0], right.ends[1]])

        totals = panels.log_totals(batch)
        heights, self._decay = np.stack([left.outer_logs(0), right.outer_logs(1)], axis=1)
        heights = np.where(self._ends == limits, np.exp(heights - totals), 0)
        falls = self._decay > _LEAST_DECAY
        self.is_proper = (falls | (heights < NEGLIGIBLE**2)).all(axis=0) & (totals > -np.inf)

        rests = np.where(falls, heights / self._decay, 0)
        whole = 1 + rests.sum(axis=0)
        self._rests = rests / whole
        self._masses = np.nan_to_num(
            np.exp(panels.log_mass - totals[panels.line]) / whole[panels.line]
        )
        running = np.cumsum(self._masses) - self._masses
        self._before = running + (self._rests[0] - running[self._first])[panels.line]

        wider = np.array([left.outer_logs(0, nodes=4)[1], right.outer_logs(1, nodes=4)[1]])
        doubt = self._rests * np.abs(wider / self._decay - 1)
        self.has_steady_tails = ~(doubt > _GREATEST_DOUBT).any(axis=0)

    def quantiles(self, probabilities: Array) -> Array:
        """For a column of probabilities: (probabilities, lines)."""
        begun = np.add.reduceat(self._before < probabilities, self._first, axis=1, dtype=np.intp)
        index = self._first + np.maximum(begun - 1, 0)
        share = (probabilities - self._before[index]) / self._masses[index]
        # Bisection on a Chebyshev series, which is a sum of cosines of the angle.
        series = np.tensordot(ANTIDERIVATIVE, self._panels.shape[:, index], 1)
        angle, degrees = np.full(share.shape, np.pi / 2), np.arange(len(series))[:, None, None]
        for halving in range(2, 32):
            reached = (series * np.cos(degrees * angle)).sum(axis=0)
            angle += np.copysign(np.pi / 2**halving, reached - share)
        low, high = self._panels.ends[:, index]
        places = low + (high - low) * (1 + np.cos(angle)) / 2
        for side, beyond in enumerate((probabilities, 1 - probabilities)):
            distance = SIDES[side] * np.log(self._rests[side] / beyond) / self._decay[side]
            places = np.where(self._rests[side] > beyond, self._ends[side] + distance, places)
        return self._axis.value(places)

    def mean(self, middle: Array, spread: Array) -> Array:
        """±∞ or NaN where a tail falls too slowly. `middle` and `spread` need only be rough."""
        panels, line, places = self._panels, self._panels.line, self._panels.at(GRID)
        masses = WEIGHTS[:, None] * panels.shape * self._masses
        moments = masses * (self._axis.take(line).value(places) - middle[line])

        # A tail ends where it first becomes negligible. Many a scale has an infinite mean only
        # through shapes with a probability like 1e-40, and that would tell nobody anything.
        widths = WEIGHTS[:, None] * (panels.ends[1] - panels.ends[0]) / 2
        faint = np.abs(moments) < _LEAST_PULL * widths * spread[line]
        below = self._before + np.cumsum(masses, axis=0)
        start = np.where(faint & (below < NEGLIGIBLE), places, -np.inf).max(axis=0)
        stop = np.where(faint & (below > 1 - NEGLIGIBLE), places, np.inf).min(axis=0)
        start, stop = (
            np.maximum.reduceat(start, self._first),
            np.minimum.reduceat(stop, self._first),
        )
        moments[(places < start[line]) | (places > stop[line])] = 0
        body = np.add.reduceat(moments.sum(axis=0), self._first)

        # Towards an infinite end, values grow as e^place.
        decay = self._decay - np.isinf([self._axis.lower, self._axis.upper])
        rests = self._rests * (self._axis.value(self._ends) - middle) * self._decay / decay
        rests = np.where(decay > _LEAST_DECAY, rests, SIDES * np.inf)
        goes_on = (self._rests > 0) & np.isinf([start, stop])
        return np.asarray(middle + body + np.where(goes_on, rests, 0).sum(axis=0))
