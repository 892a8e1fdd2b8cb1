"""One parameter's posterior, with the others integrated out, and its mean and quantiles."""

from dataclasses import dataclass

import numpy as np

from service.estimation.bayes.axis import Axis
from service.estimation.bayes.humps import Humps
from service.estimation.bayes.landscape import Landscape
from service.estimation.bayes.quadrature import Lines, LogFunction
from service.estimation.bayes.tabulated import SIDES, Tabulated
from service.families.univariate import tails
from service.numerics.arrays import Array, Mask
from service.numerics.lazy import lazy

_FIRST_PANEL = 6.5  # standard deviations to each side of a hump
# By the number of axes. The work grows with that power of the nodes on each.
_TOLERANCES = {1: 1e-6, 2: 1e-4, 3: 1e-3}
# Huge weights leave ln L with fewer decimals than that.
_ROUNDING, _GREATEST_ROUNDING = 2e-15, 3e-3
_FAINT = 1e-2  # a line with this share of the greatest mass is allowed the same absolute error
_LINES_AT_ONCE = 2048
# The outermost integral stops well short of the inner ones, which must follow ridges that far.
_REACH, _ENDLESS_REACH = 230.0, 50.0


@dataclass(eq=False)
class Marginal:
    landscape: Landscape
    humps: Humps
    index: int  # among the free rows
    confidence: float
    allowance: Array  # the evaluations of the likelihood that each sample has left

    def summary(self) -> tuple[Array, Array, Mask]:
        """The mean, the interval, and False if improper. An integral that fails gives NaN."""
        axis, batch = self._axes[0], len(self.allowance)
        centre, width = np.clip(self._centres[0, :, 0], *axis.limits()), self._factors[0, :, 0, 0]
        middle = axis.value(centre)
        spread = np.abs(axis.value(centre + width * SIDES) - middle).min(axis=0)

        def importance(places: Array, samples: Array) -> Array:
            """The quantiles lie in the tails, and the mean weighs them by their distance."""
            distance = np.abs(axis.take(samples).value(places) - middle[samples])
            leverage = np.log(distance + spread[samples]) - np.log(spread[samples])
            return np.asarray(np.fmax(leverage, -np.log(1 - self.confidence)))

        reach = np.where(axis.is_endless, _ENDLESS_REACH, _REACH) * SIDES
        limits = np.clip(centre + reach, *axis.limits())
        nothing_held = np.empty((0, batch)), np.arange(batch), np.zeros(batch)
        panels, met = self._lines(*nothing_held, importance, limits).cover()
        met &= self.allowance > 0
        found = Tabulated(panels, limits, axis)
        usable = met & found.is_proper & found.has_steady_tails
        mean, ends = found.mean(middle, spread), found.quantiles(tails(self.confidence))
        mean[~usable] = ends[:, ~usable] = np.nan
        return mean, ends, found.is_proper | ~met

    @lazy
    def _order(self) -> list[int]:
        """From the outermost integral inwards. Shapes come last in a family, and go outside."""
        others = reversed(range(len(self.landscape.axes)))
        return [self.index, *(other for other in others if other != self.index)]

    @lazy
    def _axes(self) -> list[Axis]:
        axes = list(self.landscape.axes.values())
        return [axes[index] for index in self._order]

    @lazy
    def _centres(self) -> Array:
        return self.humps.centres[..., self._order]

    @lazy
    def _factors(self) -> Array:
        """Cholesky factors, which give each place's mean and spread given the outer ones."""
        axes = self.humps.axes[..., self._order, :]
        upper: Array = np.linalg.qr(axes.swapaxes(2, 3), mode="r")
        factors = upper.swapaxes(2, 3)
        return np.asarray(factors * np.sign(np.diagonal(factors, 0, 2, 3))[..., None, :])

    def _lines(
        self,
        held: Array,
        samples: Array,
        gains: Array,
        importance: LogFunction | None = None,
        limits: Array | None = None,
    ) -> Lines:
        """Along the next axis, at outer places (levels, lines) whose importance is e^gains."""
        level = len(held)
        centres, factors = self._centres[:, samples], self._factors[:, samples]
        widths = np.diagonal(factors, 0, 2, 3)
        for outer, place in enumerate(held):
            deviation = (place - centres[..., outer]) / widths[..., outer]
            centres = centres + factors[..., outer] * deviation[..., None]
        if limits is None:
            limits = self._axes[level].limits()[:, samples]
        centre = np.clip(centres[..., level], *limits)
        half = np.maximum(_FIRST_PANEL * widths[..., level], 1e-12 * np.abs(centre))
        breaks = np.vstack([centre - half, centre + half])
        height = self.humps.heights[0, samples]
        rounding = np.minimum(_ROUNDING * np.abs(height), _GREATEST_ROUNDING)
        tolerance = np.maximum(_TOLERANCES[len(self._order)], rounding)
        floor = height + np.log(widths[0, :, level:]).sum(axis=1) + np.log(_FAINT * tolerance)
        floor -= _REACH if importance else gains

        def function(places: Array, line: Array) -> Array:
            outer = np.broadcast_to(held[:, None, line], (level, *places.shape))
            gain = gains[line] + (importance(places, line) if importance else 0 * places)
            return self._log_density(np.vstack([outer, places[None]]), samples[line], gain)

        def abandoned() -> Mask:
            return self.allowance[samples] <= 0

        return Lines(function, breaks, limits, tolerance, floor, abandoned, importance)

    def _log_density(self, places: Array, samples: Array, gains: Array) -> Array:
        """At the outer places (levels, points, columns), with any inner ones integrated out."""
        if len(places) == len(self._order):
            self.allowance -= len(gains) * np.bincount(samples, minlength=len(self.allowance))
            return self.landscape.log_density(places[np.argsort(self._order)], samples)
        held, owners = places.reshape(len(places), -1), np.tile(samples, len(gains))
        parts = (slice(at, at + _LINES_AT_ONCE) for at in range(0, gains.size, _LINES_AT_ONCE))
        lines = (self._lines(held[:, part], owners[part], gains.ravel()[part]) for part in parts)
        return np.concatenate([part.log_integrals() for part in lines]).reshape(gains.shape)
