"""The posterior density over the places of its axes."""

from dataclasses import dataclass

import numpy as np

from service.estimation.bayes.axis import Axis
from service.estimation.likelihood import Likelihood
from service.estimation.priors import Prior, log_prior
from service.estimation.search.chart import search_domain
from service.numerics.arrays import Array, Mask, Theta, stack


@dataclass(eq=False)
class Landscape:
    likelihood: Likelihood
    priors: list[Prior]
    origin: Theta
    axes: dict[int, Axis]  # by free row
    possible: Mask  # false where a prior rules the data out

    @classmethod
    def of(cls, likelihood: Likelihood, priors: list[Prior], guesses: Array) -> "Landscape":
        """Centred on the first of the guesses, (k, guesses, samples), that is inside each range."""
        family, samples = likelihood.family, np.arange(likelihood.batch)
        origin, possible = family.with_fixed(guesses[:, 0].copy()), np.ones(len(samples), bool)
        ranges = {row: _range(likelihood, priors, row) for row in family.free_rows}
        for row, (lower, upper) in ranges.items():
            empty = lower >= upper
            lower[empty], upper[empty], possible[empty] = -np.inf, np.inf, False
            spare = stack(lower / 2 + upper / 2, lower + abs(lower) + 1, upper - abs(upper) - 1, 0)
            choices = np.vstack([guesses[row], spare])
            origin[row] = choices[((choices > lower) & (choices < upper)).argmax(axis=0), samples]
        units = np.abs(stack(*family.step_units(origin), origin[0]))
        units = np.where(units > 0, units, 1)
        axes = {
            row: Axis(low, origin[row], high, units[row]) for row, (low, high) in ranges.items()
        }
        return cls(likelihood, priors, origin, axes, possible)

    def places(self, theta: Theta) -> Array:
        """From (k, ..., samples) to (..., samples, d); not finite outside an axis's range."""
        return np.stack([axis.place(theta[row]) for row, axis in self.axes.items()], axis=-1)

    def log_density(self, places: Array, samples: Array) -> Array:
        """Up to a constant, at places of shape (d, points, columns); a column is of one sample."""
        theta, single = np.empty((len(self.origin), *places.shape[1:])), self.likelihood.batch == 1
        theta[:], density = self.origin[:, None, samples], np.zeros(places.shape[1:])
        for (row, axis), place in zip(self.axes.items(), places, strict=True):
            own = axis if single else axis.take(samples)
            theta[row] = own.value(place)
            density += own.log_slope(place)
        if single:
            density += self.likelihood(theta.reshape(len(theta), -1)).reshape(density.shape)
        else:
            density += self.likelihood.take(samples)(theta)
        density += log_prior(self.priors, theta, samples)
        return np.where(np.isfinite(density), density, -np.inf)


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
