"""The posterior density over the places of its axes, and the humps in which its mass lies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from service.estimation.axis import Axis
from service.estimation.chart import search_domain, stencil
from service.estimation.likelihood import Likelihood
from service.estimation.priors import Prior, log_prior
from service.families.arrays import Array, Theta, stack

_CLIMBS = 60
_STRIDES = np.array([0, 1 / 64, 1 / 16, 1 / 4, 1, 4])[:, None]
_WIDEST = 2.0  # standard deviation of a hump, in places
_FARTHEST = 600.0
_RUNAWAY = 40.0  # places, past which a climb that has not ended never will
_LOWEST_HUMP = 40.0  # in ln of mass, below the largest


class Humps(NamedTuple):
    """Normal approximations, the largest first. A sample with fewer has NaN for the rest."""

    centres: Array  # (humps, samples, d)
    axes: Array  # (humps, samples, d, d); A Aᵀ is the covariance
    height: Array  # the log-density at the first, which is ∞ where it rises without end


@dataclass(eq=False)
class Landscape:
    """One axis for each free row. `origin` has every row."""

    likelihood: Likelihood
    priors: list[Prior]
    origin: Theta
    axes: list[Axis]

    @classmethod
    def of(cls, likelihood: Likelihood, priors: list[Prior], guesses: Array) -> "Landscape":
        """Centred on the first of the guesses, (k, guesses, samples), that is inside each range."""
        family, origin = likelihood.family, guesses[:, 0].copy()
        ranges = [_range(likelihood, priors, row) for row in family.free_rows]
        for row, (lower, upper) in zip(family.free_rows, ranges, strict=True):
            spare = stack(lower / 2 + upper / 2, lower + abs(lower) + 1, upper - abs(upper) - 1, 0)
            choices = np.vstack([guesses[row], spare])
            first = ((choices > lower) & (choices < upper)).argmax(axis=0)
            origin[row] = choices[first, np.arange(likelihood.batch)]
        origin = family.with_fixed(origin)
        units = np.abs(stack(*family.step_units(origin), origin[0]))
        units = np.where(units > 0, units, 1)
        axes = [
            Axis(lower, origin[row], upper, units[row])
            for row, (lower, upper) in zip(family.free_rows, ranges, strict=True)
        ]
        return cls(likelihood, priors, origin, axes)

    def log_density(self, places: Array, samples: Array) -> Array:
        """Up to a constant, at places of shape (d, points, columns); a column is of one sample."""
        theta, total = np.empty((len(self.origin), *places.shape[1:])), 0.0
        theta[:] = self.origin[:, None, samples]
        for row, axis, place in zip(
            self.likelihood.family.free_rows, self.axes, places, strict=True
        ):
            own = axis if self.likelihood.batch == 1 else axis.take(samples)
            theta[row], total = own.value(place), total + own.log_slope(place)
        if self.likelihood.batch == 1:
            fit = self.likelihood(theta.reshape(len(theta), -1)).reshape(theta.shape[1:])
        else:
            fit = self.likelihood.take(samples)(theta)
        density = fit + log_prior(self.priors, theta, samples) + total
        return np.where(np.isfinite(density), density, -np.inf)

    def humps(self, guesses: Array) -> Humps:
        """Those that are reached by climbing from the guesses."""
        rows, (count, batch) = self.likelihood.family.free_rows, guesses.shape[1:]
        starts = stack(
            *(axis.place(guesses[row]) for row, axis in zip(rows, self.axes, strict=True))
        )
        starts = np.nan_to_num(starts, posinf=0, neginf=0).reshape(len(rows), -1).T
        centres, axes, heights = (
            part.reshape(count, batch, *part.shape[1:])
            for part in self._climbed(starts, np.tile(np.arange(batch), count))
        )
        masses = heights + np.linalg.slogdet(axes)[1]
        order = np.argsort(-masses, axis=0), np.arange(batch)
        centres, axes, heights, masses = centres[order], axes[order], heights[order], masses[order]
        distinct = masses > masses[0] - _LOWEST_HUMP
        for index in range(count - 1):
            apart = (
                np.linalg.pinv(axes[index], 0) @ (centres[index + 1 :] - centres[index])[..., None]
            )
            distinct[index + 1 :] &= np.abs(apart).max(axis=(2, 3)) > 3
        distinct[0] = True
        centres[~distinct] = np.nan
        kept = distinct.any(axis=1)
        return Humps(centres[kept], axes[kept], heights[0])

    def _climbed(self, centres: Array, samples: Array) -> tuple[Array, Array, Array]:
        """Newton's method with differences one standard deviation wide.

        These see through kinks, and measure the breadth that an integral needs, not the summit's.
        """
        count, d = centres.shape
        differences, active, heights = stencil(d, 1.0), np.arange(count), np.empty(count)
        axes = np.eye(d) / np.sqrt(1 + self.likelihood.informative[samples])[:, None, None]
        for _ in range(_CLIMBS):
            centre, basis, own = centres[active], axes[active], samples[active]
            around = (centre[..., None] + basis @ differences.offsets).transpose(1, 2, 0)
            values = self.log_density(around, own)
            gradient, hessian = differences.derivatives(values)
            blocked = ~np.isfinite(hessian).all(axis=(1, 2))
            gradient[blocked], hessian[blocked] = 0, -16 * np.eye(d)
            curvature, rotation = np.linalg.eigh(-hessian)
            basis, bend = basis @ rotation, np.maximum(np.abs(curvature), 1e-6)
            lengths = np.abs(basis).max(axis=1)
            distances = (gradient[:, None] @ rotation)[:, 0] / bend
            step = basis @ np.clip(distances, -_WIDEST / lengths, _WIDEST / lengths)[..., None]
            trials = np.clip(
                centre.T[:, None] + step.transpose(1, 2, 0) * _STRIDES, -_FARTHEST, _FARTHEST
            )
            reached = np.vstack([self.log_density(trials, own), values])
            best = reached.argmax(axis=0), np.arange(len(active))
            centres[active], heights[active] = (
                np.hstack([trials, around])[:, *best].T,
                reached[best],
            )
            stretch = np.minimum(np.clip(bend**-0.5, 1 / 30, 4), _WIDEST / lengths)
            alive = values[0] > -np.inf
            axes[active[alive]] = (basis * stretch[:, None])[alive]
            settled = (reached[best] - values[0] < 0.02) & (np.abs(np.log(stretch)) < 0.5).all(
                axis=1
            )
            active = active[~settled & (reached[best] > -np.inf)]
            if not active.size:
                break
        heights[active[np.abs(centres[active]).max(axis=1) > _RUNAWAY]] = np.inf
        return centres, axes, heights


def _range(likelihood: Likelihood, priors: list[Prior], row: int) -> tuple[Array, Array]:
    """Where the parameter, the data and the prior all allow it to be."""
    family, batch = likelihood.family, likelihood.batch
    domain = search_domain(family, row)
    ranges = [np.array([[domain.lower], [domain.upper]]) + np.zeros(batch)]
    if family.row_parameters[row].rough:
        ranges.append(np.array(family.bracket(row, likelihood.lowest, likelihood.highest)))
    for prior in priors:
        if prior.row == row:
            belief, theta = prior.model
            # A corner is an end if no mass lies past it, and otherwise a kink.
            corners = np.array(belief.corners(theta), dtype=float)
            lower, upper = belief.support.lower, belief.support.upper
            if corners.size:
                lower = corners[belief.log_cdf(corners, theta) < -5].max(initial=lower)
                upper = corners[belief.log_survival(corners, theta) < -5].min(initial=upper)
            ranges.append(prior.centred(np.array([lower, upper]), batch))
    ends = np.array(ranges)
    return ends[:, 0].max(axis=0), ends[:, 1].min(axis=0)
